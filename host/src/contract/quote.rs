//! Putting a variable's value into a string so that it stays text, or refusing
//! where it can't.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::vars::{Piece, TURN_LOG};
use crate::text::{pattern, url::parse_url};

const URL_QUERY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');
const URL_PATH: &AsciiSet = &URL_QUERY.remove(b'/');

/// Programs that take code as their first argument, or after a flag such as `-c`.
const INTERPRETERS: [&str; 20] = [
    "awk", "gawk", "sed", "jq", "sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "python",
    "pypy", "node", "deno", "bun", "perl", "ruby", "php", "pwsh",
];
/// Programs in which any argument may be read as code.
const EVALUATORS: [&str; 5] = ["ssh", "su", "eval", "watch", "sqlite"];

/// Where a string stands, beyond the `format` of its schema.
pub(super) struct Place<'a> {
    pub root: &'a Path,
    /// In an argv list: the arguments before this one.
    pub after: Option<&'a [String]>,
    pub has_secrets: bool,
}

pub(super) fn fill(
    pieces: &[Piece<'_>],
    format: &str,
    place: &Place<'_>,
) -> Result<String, String> {
    let mut text = String::new();
    let mut spans = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        let (name, value, from_caller) = match *piece {
            Piece::Text(literal) => {
                // `${site}/blog` has one slash, whether or not the site ends in one.
                let doubles = index == 1
                    && !spans.is_empty()
                    && format.starts_with("url")
                    && text.ends_with('/');
                text += literal
                    .strip_prefix('/')
                    .filter(|_| doubles)
                    .unwrap_or(literal);
                continue;
            }
            Piece::Var {
                name,
                value,
                from_caller,
            } => (name, value, from_caller),
        };
        let refuse = |why: &str| format!("the variable `{name}` {why}");
        let is_last = index + 1 == pieces.len();
        let quoted = match format {
            _ if value.contains('\0') => Err("holds a NUL character"),
            "sql" => Err("would become SQL here; write `?` in its place, and pass it in `params`"),
            "shell" => Err(
                "would become shell code here; make `run` an argv list, or pass it in `env`. For the shell's own variables write `$NAME`",
            ),
            "regex" => Ok(regex::escape(value)),
            "header" if value.contains(char::is_control) => {
                Err("holds a line break or control character, which would start another header")
            }
            "git-name" if text.is_empty() && value.starts_with('-') => {
                Err("starts with `-`, and would become a git option")
            }
            "git-name" if value.contains([':', '^', '~', '{', '*', '?']) && pieces.len() > 1 => {
                Err("holds git's own syntax; use a plain name")
            }
            "jsonpath"
                if !value
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_- ".contains(c)) =>
            {
                Err(
                    "may hold only letters, digits, spaces, `_` and `-` in a JSONPath; compare with it in the matcher instead",
                )
            }
            "path" | "glob" if name == TURN_LOG && !from_caller && pieces.len() == 1 => {
                return Ok(path(value, format));
            }
            "path" | "glob" => {
                let inside = Path::new(value)
                    .strip_prefix(place.root)
                    .ok()
                    .and_then(Path::to_str)
                    .filter(|_| text.is_empty());
                Ok(path(
                    &inside.map_or_else(|| value.into(), |inside| format!("./{inside}")),
                    format,
                ))
            }
            "url" | "url-glob" if text.is_empty() && from_caller && place.has_secrets => Err(
                "would let the caller choose who gets `secret_headers`; pin it with `donegate approve --var`",
            ),
            "url" | "url-glob" => url(&text, value, is_last, format == "url-glob"),
            _ => place
                .after
                .map_or(Ok(()), |before| argument(before, text.is_empty(), value))
                .map(|()| value.into()),
        };
        let start = text.len();
        text += &quoted.map_err(refuse)?;
        spans.push((name, start..text.len()));
    }
    if matches!(format, "path" | "glob" | "url" | "url-glob") {
        let end = if format.starts_with("url") {
            text.find(['?', '#']).unwrap_or(text.len())
        } else {
            text.len()
        };
        for (name, span) in spans {
            if steps_out(&text[..end], span.start, span.end)
                || !format.starts_with("url") && span.start == 0 && text.starts_with('/')
            {
                return Err(format!(
                    "the variable `{name}` would step out of the folder; write that part of the path in the contract itself"
                ));
            }
        }
    }
    Ok(text)
}

fn path(value: &str, format: &str) -> String {
    if format == "glob" {
        pattern::escape(value)
    } else {
        value.into()
    }
}

/// Whether a `..` part of the path touches `start..end`.
fn steps_out(path: &str, start: usize, end: usize) -> bool {
    let mut offset = 0;
    path.split('/').any(|part| {
        let touches = offset < end && start < offset + part.len() + 1;
        offset += part.len() + 1;
        part == ".." && touches
    })
}

fn url(before: &str, value: &str, is_last: bool, is_glob: bool) -> Result<String, &'static str> {
    if before.is_empty() && !(is_glob && value.starts_with('/')) {
        let url = parse_url(value).map_err(
            |_| "opens a URL, so it must start with http:// or https://, and have no user name",
        )?;
        return match !is_last && (url.query().is_some() || url.fragment().is_some()) {
            true => Err("has a `?` or `#`, which would swallow the rest of the URL"),
            false => Ok(if is_glob {
                value.replace('*', "%2A")
            } else {
                value.into()
            }),
        };
    }
    let after_scheme = before.split_once("://").map_or(before, |(_, rest)| rest);
    let origin_is_closed =
        after_scheme.contains(['/', '?', '#']) && (before.contains("://") || is_glob);
    let origin_closes_here = value.starts_with('/')
        && (before.is_empty() || before.contains("://") && !after_scheme.is_empty());
    if !origin_is_closed && !origin_closes_here {
        return Err(
            "would change the URL's origin; put the whole origin in one variable that opens the URL, as in \"${site}/page\"",
        );
    }
    Ok(utf8_percent_encode(
        value,
        if before.contains(['?', '#']) {
            URL_QUERY
        } else {
            URL_PATH
        },
    )
    .to_string())
}

fn argument(before: &[String], opens: bool, value: &str) -> Result<(), &'static str> {
    let runs = |programs: &[&str], arguments: &[String]| {
        let program = |argument: &String| {
            argument
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
                .to_owned()
        };
        arguments
            .iter()
            .position(|argument| programs.contains(&program(argument).as_str()))
    };
    // Until an interpreter has its script, the next argument is one, or names one.
    let awaits_script = runs(&INTERPRETERS, before).is_some_and(|start| {
        let arguments = &before[start + 1..];
        let is_flag_value = |index: usize| {
            index > 0
                && arguments[index - 1].starts_with(['-', '+'])
                && arguments[index - 1].ends_with(['o', 'O', 'W', 'X', 'r', 'I'])
        };
        arguments
            .iter()
            .enumerate()
            .all(|(index, argument)| argument.starts_with(['-', '+']) || is_flag_value(index))
    });
    let wraps = |word: &String| {
        [
            "env", "exec", "nice", "nohup", "sudo", "time", "timeout", "xargs",
        ]
        .contains(&word.as_str())
    };
    let is_setting = |word: &String| {
        word.contains('=') || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    match before {
        _ if before.iter().all(|word| wraps(word) || is_setting(word)) => {
            Err("would choose the program; write the program in the contract itself")
        }
        _ if awaits_script || runs(&EVALUATORS, &before[..1]).is_some() => {
            Err("would become code here; pass it in `env`, or as an argument after the script")
        }
        _ if opens && value.starts_with('-') && !before.iter().any(|argument| argument == "--") => {
            Err(
                "starts with `-`, and would become an option; put \"--\" before it, or pass it in `env`",
            )
        }
        _ => Ok(()),
    }
}
