//! Rust's tests: items under `#[test]` or `#[cfg(test)]`, and examples in doc comments.

use std::{collections::BTreeMap, ops::Range};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The test items of one module of a file.
#[derive(Default)]
struct Module {
    items: Vec<Range<usize>>,
    /// Their tokens, to compare without layout or comments.
    tokens: Vec<String>,
    /// Where one more item could go.
    end: usize,
}

/// By the module's path within the file.
type Modules = BTreeMap<String, Module>;

/// `None` if the tests are the same. What does not lex has no tests to tell apart.
pub fn merge(base: &str, work: &str) -> Option<String> {
    let (old, new) = (modules(base)?, modules(work)?);
    let mut changes: Vec<(Range<usize>, String)> = Vec::new();
    let mut gone = old.iter().filter(|(path, module)| !new.contains_key(*path) && !module.items.is_empty());
    for (path, module) in &new {
        // A new module with tests in it may be one that is gone, under another name.
        let then = match old.get(path) {
            None if !module.items.is_empty() => gone.next().map(|(_, renamed)| renamed),
            same => same,
        };
        if let Some(then) = then
            && then.tokens != module.tokens
        {
            changes.extend(module.items.iter().map(|item| (item.clone(), String::new())));
            let items = then.items.iter();
            changes.push((module.end..module.end, items.flat_map(|item| ["\n", &base[item.clone()], "\n"]).collect()));
        }
    }
    let examples = lost_examples(base, work);
    if changes.is_empty() && examples.is_empty() {
        return None;
    }
    changes.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    let mut merged = work.to_owned();
    for (range, text) in changes {
        merged.replace_range(range, &text);
    }
    Some(merged + &examples)
}

fn modules(text: &str) -> Option<Modules> {
    let mut modules = Modules::new();
    collect(text.parse().ok()?, String::new(), text.len(), &mut modules);
    Some(modules)
}

fn collect(stream: TokenStream, path: String, end: usize, modules: &mut Modules) {
    let tokens: Vec<TokenTree> = stream.into_iter().collect();
    let mut module = Module { end, ..Module::default() };
    let mut rest = tokens.as_slice();
    let mut makers = Vec::new();
    while !rest.is_empty() {
        let (item, after) = rest.split_at(item_length(rest));
        rest = after;
        // A macro that writes tests, and then each use of it.
        let words: Vec<String> =
            item.iter().filter(|token| matches!(token, TokenTree::Ident(_))).map(ToString::to_string).collect();
        let is_maker = words.first().is_some_and(|word| word == "macro_rules")
            && item.last().is_some_and(|body| body.to_string().replace(' ', "").contains("#[test]"));
        if is_maker && let Some(name) = words.get(1) {
            makers.push(name.clone());
        }
        if is_test(item) || is_maker || words.first().is_some_and(|word| makers.contains(word)) {
            module.items.push(item[0].span().byte_range().start..item[item.len() - 1].span().byte_range().end);
            module.tokens.push(item.iter().cloned().collect::<TokenStream>().to_string());
        } else if let [.., TokenTree::Ident(keyword), TokenTree::Ident(name), TokenTree::Group(body)] = item
            && keyword == "mod"
        {
            collect(body.stream(), format!("{path}::{name}"), body.span_close().byte_range().start, modules);
        }
    }
    modules.insert(path, module);
}

/// An item ends at a semicolon, or at braces that no semicolon follows. An inner attribute stands alone.
fn item_length(tokens: &[TokenTree]) -> usize {
    if tokens.get(1).is_some_and(|token| is_mark(token, '!')) && is_mark(&tokens[0], '#') {
        return tokens.len().min(3);
    }
    let is_end = |index: usize| match &tokens[index] {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            !tokens.get(index + 1).is_some_and(|next| is_mark(next, ';'))
        }
        token => is_mark(token, ';'),
    };
    (0..tokens.len()).find(|&index| is_end(index)).map_or(tokens.len(), |last| last + 1)
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

fn is_test(item: &[TokenTree]) -> bool {
    let mut attributes = item.chunks_exact(2).map_while(|pair| match pair {
        [hash, TokenTree::Group(attribute)] if is_mark(hash, '#') => {
            Some(attribute.stream().to_string().replace(' ', ""))
        }
        _ => None,
    });
    attributes.any(|attribute| match attribute.split_once('(').unwrap_or((&attribute, "")) {
        ("cfg", condition) => {
            condition == "test)"
                || condition.strip_prefix("all(").is_some_and(|all| all.split([',', ')']).any(|part| part == "test"))
        }
        (name, _) => matches!(name.rsplit("::").next(), Some("test" | "rstest" | "test_case")),
    })
}

/// An example uses only the public API, so it runs as well on any item.
fn lost_examples(base: &str, work: &str) -> String {
    let kept = examples(work);
    let lost = examples(base).into_iter().filter(|example| !kept.contains(example));
    let items = lost.enumerate().map(|(index, lines)| {
        let comment: String = lines.iter().map(|line| format!("///{line}\n")).collect();
        format!("\n{comment}#[cfg(doctest)]\nstruct AsAtBase{index};\n")
    });
    items.collect()
}

/// The lines of each fenced block, with its fences.
fn examples(text: &str) -> Vec<Vec<&str>> {
    let comments = text.lines().map(str::trim).filter_map(|line| line.strip_prefix("///").or(line.strip_prefix("//!")));
    let mut examples = Vec::new();
    let mut open = Vec::new();
    for line in comments {
        let is_fence = line.trim_start().starts_with("```");
        if is_fence || !open.is_empty() {
            open.push(line);
        }
        if is_fence && open.len() > 1 {
            examples.push(std::mem::take(&mut open));
        }
    }
    examples
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> String {
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_code_stays_new_and_the_tests_go_back() {
        let base = "fn a() { 1 } #[cfg(test)] mod tests { old } mod m { /** é */ #[tokio::test] async fn t() { old } }";
        let work =
            "#![deny(x)] #[cfg(test)] use b::{c}; #[cfg(test)] mod tests { new } fn a() { \"}\" } mod m { fn b() {} }";
        assert_eq!(
            words(&merge(base, work).unwrap()),
            "#![deny(x)] fn a() { \"}\" } mod m { fn b() {} /** é */ #[tokio::test] async fn t() { old } } #[cfg(test)] mod tests { old }"
        );
    }

    #[test]
    fn a_macro_that_writes_tests_is_a_test() {
        let file = |answer| {
            format!("macro_rules! case {{ ($n:expr) => {{ #[test] fn t() {{}} }} }} case!({answer}); other!({answer});")
        };
        assert!(words(&merge(&file(1), &file(2)).unwrap()).starts_with("other!(2); macro_rules!"));
        assert!(merge(&file(1), &file(2)).unwrap().contains("case!(1);"));
    }

    #[test]
    fn layout_comments_and_code_are_no_change_of_tests() {
        let work = "#[cfg(not(test))] fn a() { 2 }\n#[test]\nfn t() {\n    // Why.\n    a()\n}";
        assert_eq!(merge("#[cfg(not(test))] fn a() { 1 } #[test] fn t() { a() }", work), None);
    }

    #[test]
    fn an_example_that_was_edited_or_switched_off_is_run_as_it_was() {
        let base = "/// ```\n/// assert!(a());\n/// ```\nfn a() {}";
        for work in [base.replace("a());", "true);"), base.replacen("```", "```ignore", 1)] {
            assert!(
                merge(base, &work)
                    .unwrap()
                    .ends_with("/// assert!(a());\n/// ```\n#[cfg(doctest)]\nstruct AsAtBase0;\n")
            );
        }
    }
}
