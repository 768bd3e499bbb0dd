//! Whether the URLs in an answer were fetched.

use std::collections::BTreeSet;

use agent_log::{Call, Log, strings};
use donegate_probe::{Finding, text};

const NAME: &str = "urls_must_be_fetched";
/// Words in the name of a tool that loads a page.
const FETCHING_TOOLS: [&str; 7] = ["fetch", "extract", "browse", "navigate", "scrape", "crawl", "download"];
/// Words in the name of a tool that takes a URL and does not load it.
const STORING_WORDS: [&str; 8] = ["add", "save", "store", "write", "send", "create", "bookmark", "search"];
const FETCHING_PROGRAMS: [&str; 6] = ["curl", "wget", "http", "https", "lynx", "w3m"];

pub fn check(log: &Log) -> Vec<Finding> {
    let Some(answer) = &log.answer else {
        return vec![Finding::fail(NAME, "a final answer", "the log has none; set answer = \"${turn.answer}\"")];
    };
    let calls = log.calls.iter().filter(|call| call.succeeded());
    let fetched: BTreeSet<String> = calls.flat_map(fetching_arguments).flat_map(urls).collect();
    let cited: BTreeSet<String> = urls(&answer.text).into_iter().collect();
    let misses: Vec<Finding> = cited
        .difference(&fetched)
        .map(|url| Finding::fail(NAME, format!("a fetch of {url}"), "never fetched"))
        .collect();
    if misses.is_empty() {
        vec![Finding::pass(NAME, format!("{} in the answer, all fetched", text::count(cited.len(), "URL")))]
    } else {
        misses
    }
}

/// The arguments that say what a call loads. To search for a URL, echo it or
/// write it to a file is no fetch.
fn fetching_arguments(call: &Call) -> Vec<&str> {
    let tool = call.tool.to_ascii_lowercase();
    let named = |keys: &[&str]| keys.iter().flat_map(|key| strings(&call.arguments[key])).collect::<Vec<_>>();
    let direct = named(&["url", "urls", "uri"]);
    if !direct.is_empty() && !tool.split(['_', '-']).any(|word| STORING_WORDS.contains(&word)) {
        return direct;
    }
    if FETCHING_TOOLS.iter().any(|word| tool.contains(word)) {
        return call.argument_strings();
    }
    let is_fetcher = |program: &str| FETCHING_PROGRAMS.contains(&program.rsplit('/').next().unwrap_or(program));
    let commands = named(&["command", "cmd"]);
    if commands.len() > 1 && is_fetcher(commands[0]) {
        return commands;
    }
    let steps = commands.into_iter().flat_map(|script| script.split([';', '|']).flat_map(|part| part.split("&&")));
    let steps = steps.flat_map(|step| if step.contains("\\\n") { vec![step] } else { step.lines().collect() });
    steps.filter(|step| program(step).is_some_and(is_fetcher)).collect()
}

/// The program of a shell command, past assignments and wrappers such as `timeout 10`.
fn program(command: &str) -> Option<&str> {
    let is_wrapper = |word: &str| {
        ["timeout", "env", "sudo", "time", "nice", "$"].contains(&word)
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    command.split([' ', '\t', '(']).find(|word| !(word.is_empty() || word.contains('=') || is_wrapper(word)))
}

/// Each URL in prose, without its fragment, trailing slash or the punctuation around it.
fn urls(text: &str) -> Vec<String> {
    let lower = text.to_ascii_lowercase();
    let mut found = Vec::new();
    let mut end = 0;
    for (start, _) in lower.match_indices("http") {
        let has_scheme = lower[start..].starts_with("http://") || lower[start..].starts_with("https://");
        if start < end || !has_scheme {
            continue;
        }
        end = start + url_length(&text[start..]);
        let url = text[start..end].split('#').next().unwrap_or_default();
        found.push(url.trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '_', '/']).to_owned());
    }
    found
}

/// Of the URL that a text starts with. A parenthesis ends it only if the URL did not open it.
fn url_length(text: &str) -> usize {
    let mut depth = 0;
    for (offset, c) in text.char_indices() {
        depth += i32::from(c == '(') - i32::from(c == ')');
        if depth < 0 || c.is_whitespace() || "<>\"'`]|\\“”，。".contains(c) {
            return offset;
        }
    }
    text.len()
}
