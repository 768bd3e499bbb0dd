//! A server's error that was saved in a file's place, as `curl` without `--fail` does.

use donegate_probe::text::excerpt;
use serde_json::Value;

use crate::format::Format;

const REASONS: [&str; 13] = [
    "bad request",
    "unauthorized",
    "bad credentials",
    "forbidden",
    "access denied",
    "not found",
    "page not found",
    "too many requests",
    "internal server error",
    "bad gateway",
    "service unavailable",
    "service temporarily unavailable",
    "gateway timeout",
];
/// All that an error in JSON holds.
const ERROR_KEYS: [&str; 12] = [
    "code",
    "detail",
    "documentation_url",
    "error",
    "errors",
    "message",
    "path",
    "status",
    "statusCode",
    "success",
    "timestamp",
    "title",
];
/// Past this, a page's head is over, and a text is no bare error.
const HEAD: usize = 4096;

/// What the file is instead, if its name does not announce an error.
pub fn error_page(path: &str, format: Format, text: &str) -> Option<String> {
    let (path, text) = (path.to_ascii_lowercase(), text.trim());
    let head = excerpt(text, HEAD).to_ascii_lowercase();
    let markup =
        head.strip_prefix("<?xml").and_then(|rest| rest.split_once("?>")).map_or(&*head, |(_, rest)| rest.trim_start());
    let is_page = markup.starts_with("<!doctype html") || markup.starts_with("<html");
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_data =
        matches!(format, Format::Yaml | Format::Toml | Format::Csv | Format::Json | Format::Jsonc | Format::Jsonl);
    if is_page && (is_data || matches!(extension, "xml" | "rss" | "atom" | "svg" | "xsd")) {
        return Some("an HTML page".into());
    }

    let between = |open, close| markup.split_once(open)?.1.split_once(close).map(|(inner, _)| inner.trim().to_owned());
    let error = if is_page {
        between("<title>", "</title>").filter(|title| {
            title.split(['·', '|']).next().is_some_and(|first| is_reason(first.trim())) || title == "error response"
        })
    } else if markup.starts_with("<error>") {
        between("<code>", "</code>").filter(|_| markup.contains("<message>"))
    } else if text.starts_with('{') && text.len() < HEAD {
        serde_json::from_str(text).ok().and_then(|value| json_error(&value))
    } else {
        is_reason(&head).then(|| head.clone())
    };
    error.filter(|_| !announces_error(&path)).map(|error| format!("a saved error: {error:?}"))
}

/// Such as `404: Not Found`, or `Forbidden`.
fn is_reason(text: &str) -> bool {
    let text = text.to_ascii_lowercase().replace("time-out", "timeout");
    let words = text.trim_start_matches("error").trim_start_matches(|c: char| c.is_ascii_digit() || " :-".contains(c));
    REASONS.contains(&words.trim_end_matches(['.', '!']))
}

fn json_error(value: &Value) -> Option<String> {
    let table = value.as_object().filter(|table| table.keys().all(|key| ERROR_KEYS.contains(&key.as_str())))?;
    table.values().find_map(|member| match member {
        Value::String(text) => (is_reason(text) || text.starts_with("API rate limit exceeded")).then(|| text.clone()),
        other => json_error(other),
    })
}

/// As `404.html` and `fixtures/not-found.json` do.
fn announces_error(path: &str) -> bool {
    let is_status = |word: &str| {
        word.len() == 3
            && word.starts_with(['4', '5'])
            && word[1..].bytes().all(|byte| byte.is_ascii_digit() || byte == b'x')
    };
    let name: String = path.rsplit('/').take(2).flat_map(|part| [part, "/"]).collect();
    name.split(|c: char| !c.is_ascii_alphanumeric()).any(is_status)
        || ["error", "notfound", "not-found", "not_found", "forbidden", "unauthorized", "fixture"]
            .iter()
            .any(|word| name.contains(word))
}
