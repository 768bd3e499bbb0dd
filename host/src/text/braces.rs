//! Spelling out a glob's braces, so that `{src,docs/}` names two folders as a shell would have it.

/// Past this many, the braces are left to the glob's own matcher.
const MAX_ALTERNATIVES: usize = 256;

/// Each glob that the braces stand for, in order.
pub(crate) fn expand(glob: &str) -> Vec<String> {
    let mut done = Vec::new();
    let mut pending = vec![glob.to_owned()];
    while let Some(next) = pending.pop() {
        match first_group(&next) {
            None => done.push(next),
            Some(marks) => {
                let before = &next[..marks[0]];
                let after = &next[marks[marks.len() - 1] + 1..];
                let choices = marks
                    .windows(2)
                    .rev()
                    .map(|pair| &next[pair[0] + 1..pair[1]]);
                pending.extend(choices.map(|choice| format!("{before}{choice}{after}")));
            }
        }
        if done.len() + pending.len() > MAX_ALTERNATIVES {
            return vec![glob.into()];
        }
    }
    done.retain(|glob| !glob.is_empty());
    done
}

/// The offsets of the first group's braces and of its own commas.
fn first_group(glob: &str) -> Option<Vec<usize>> {
    let mut marks = Vec::new();
    let mut depth = 0;
    let mut in_class = false;
    let mut bytes = glob.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => {
                bytes.next();
            }
            b'[' => in_class = true,
            b']' => in_class = false,
            _ if in_class => {}
            b'{' => {
                depth += 1;
                if depth == 1 {
                    marks.push(at);
                }
            }
            b',' if depth == 1 => marks.push(at),
            b'}' if depth == 1 => {
                marks.push(at);
                return Some(marks);
            }
            b'}' if depth > 1 => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{TestRng, TestRunner},
    };

    use super::expand;
    use crate::text::pattern::{Pattern, escape, parse};

    #[test]
    fn groups_nest_and_multiply() {
        assert_eq!(
            expand("{a,b/{c,}}.{x,y}"),
            ["a.x", "a.y", "b/c.x", "b/c.y", "b/.x", "b/.y"]
        );
        for whole in [r"\{a,b\}", "[{]a,b}", "{a,b", &"{a,b}".repeat(60)] {
            assert_eq!(expand(whole), [whole]);
        }
    }

    #[test]
    fn no_glob_panics_and_its_alternatives_match_what_it_does() {
        let cases = (
            r"[ab{},*?/.\\\[\]!é-]{0,14}",
            "[ab/.é]{0,5}",
            "[ab{},]{1,9}",
            "[ab]{1,3}",
        );
        let property = |(wild, path, braces, name): (String, String, String, String)| {
            for pattern in Pattern::alternatives(&wild) {
                prop_assert!(!pattern.matches(&path) || pattern.covers(&path));
            }
            prop_assert!(
                Pattern::alternatives(&escape(&wild))
                    .iter()
                    .all(Pattern::is_literal)
            );
            if let Ok(glob) = parse(&braces) {
                prop_assert_eq!(
                    glob.compile_matcher().is_match(&name),
                    expand(&braces).contains(&name)
                );
            }
            Ok(())
        };
        let config = ProptestConfig {
            cases: 3000,
            failure_persistence: None,
            ..Default::default()
        };
        let rng = TestRng::deterministic_rng(config.rng_algorithm);
        TestRunner::new_with_rng(config, rng)
            .run(&cases, property)
            .unwrap();
    }
}
