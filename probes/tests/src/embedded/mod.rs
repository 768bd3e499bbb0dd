//! Tests inside a source file: putting the base's back, and leaving the code as it is now.

mod rust;

use std::{collections::BTreeMap, ops::Range};

use crate::{language::Language, suite::Texts};

const IN_SOURCE: &str = "if (import.meta.vitest)";

/// Whether the tests that a file declares share it with code.
pub fn is_mixed(language: Language, text: &str) -> bool {
    language == Language::Rust || text.contains(IN_SOURCE)
}

/// Each file whose own tests differ from the base's, with those put back.
pub fn with_base_tests<'a>(files: &BTreeMap<&'a str, &Texts>) -> Vec<(&'a str, String)> {
    let mut rewritten = Vec::new();
    for (&path, texts) in files {
        let Some(work) = texts.work.as_deref() else { continue };
        let text = match (Language::of(path), texts.base.as_deref()) {
            (Some(Language::Rust), base) => {
                rust::merge(base.or_else(|| renamed_from(files, work)).unwrap_or_default(), work)
            }
            (Some(Language::JavaScript), Some(base)) => vitest(base, work),
            (Some(Language::Python), Some(base)) => doctests(base, work),
            _ => None,
        };
        rewritten.extend(text.map(|text| (path, text)));
    }
    rewritten
}

/// The text of a file that is gone, if this new one has taken tests of its along.
fn renamed_from<'a>(files: &BTreeMap<&str, &'a Texts>, new: &str) -> Option<&'a str> {
    let titles = Language::Rust.declared(new);
    let mut gone = files.values().filter(|texts| texts.work.is_none()).filter_map(|texts| texts.base.as_deref());
    gone.find(|old| Language::Rust.declared(old).iter().any(|title| titles.contains(title)))
}

fn vitest(base: &str, work: &str) -> Option<String> {
    let old = &base[in_source_block(base)?];
    let new = in_source_block(work).unwrap_or(work.len()..work.len());
    (work[new.clone()] != *old).then(|| format!("{}\n{old}{}", &work[..new.start], &work[new.end..]))
}

/// It ends at the first closing brace in the margin.
fn in_source_block(text: &str) -> Option<Range<usize>> {
    let start = text.find(IN_SOURCE)?;
    Some(start..text[start..].find("\n}").map_or(text.len(), |end| start + end + 2))
}

/// doctest also runs the strings in a module's `__test__`.
fn doctests(base: &str, work: &str) -> Option<String> {
    let docstrings = crate::regex(r#"(?s)r?(?:""".*?"""|'''.*?''')"#);
    let strings = docstrings.find_iter(base).map(|found| found.as_str());
    let lost = strings.filter(|text| text.find(">>> ").is_some_and(|start| !work.contains(&text[start..])));
    let entries: Vec<String> = lost.enumerate().map(|(index, text)| format!("'as_at_base_{index}': {text}")).collect();
    (!entries.is_empty()).then(|| format!("{work}\n__test__ = {{{}}}\n", entries.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_after_an_in_source_block_stays_new() {
        let file = |test, code| format!("{IN_SOURCE} {{\n  {test}\n}}\n{code}");
        assert_eq!(vitest(&file("old", "a"), &file("new", "b")).unwrap().trim(), file("old", "b"));
        assert_eq!(vitest(&file("same", "a"), &file("same", "b")), None);
    }

    #[test]
    fn only_an_edited_example_is_run_again() {
        let file = |prose, answer| format!("def f():\n    \"\"\"{prose}\n    >>> f()\n    {answer}\n    \"\"\"\n");
        assert_eq!(doctests(&file("One.", 1), &file("Uno.", 1)), None);
        assert!(doctests(&file("One.", 1), &file("One.", 2)).unwrap().contains("__test__ = {'as_at_base_0'"));
    }
}
