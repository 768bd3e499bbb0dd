//! Putting a variable's value into a string so that it stays text, or refusing
//! where it can't.

mod argv;
mod database;
mod path;
#[cfg(test)]
mod tests;
mod url;

use std::path::Path;

use super::{
    format::{ENV_NAME_REFUSAL, Format, SHELL_REFUSAL, SQL_REFUSAL},
    vars::{Piece, TURN_LOG, Var},
};

/// A value in a form that is safe where it goes, or why there is none.
type Quoted = Result<String, &'static str>;

/// Where a string stands in its check.
pub(super) struct Place<'a> {
    pub format: Format,
    pub root: &'a Path,
    /// In an argv list: the arguments before this one.
    pub argv: Option<&'a [String]>,
    pub has_secrets: bool,
}

/// Where a variable stands in its string.
struct Slot<'a> {
    /// The string so far.
    before: &'a str,
    is_last: bool,
    is_whole: bool,
}

pub(super) fn fill(pieces: &[Piece<'_>], place: &Place<'_>) -> Result<String, String> {
    let mut text = String::new();
    let mut spans = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        match piece {
            // `${site}/blog` has one slash, whether or not the site ends in one.
            Piece::Text(literal)
                if place.format.is_url()
                    && index == 1
                    && !spans.is_empty()
                    && text.ends_with('/') =>
            {
                text += literal.strip_prefix('/').unwrap_or(literal);
            }
            Piece::Text(literal) => text += literal,
            Piece::Var(var) => {
                let slot = Slot {
                    before: &text,
                    is_last: index + 1 == pieces.len(),
                    is_whole: pieces.len() == 1,
                };
                let quoted = quote(var, &slot, place).map_err(|why| refuse(var.name, why))?;
                if !is_harness_log(var, &slot, place) {
                    spans.push((var.name, text.len()..text.len() + quoted.len()));
                }
                text += &quoted;
            }
        }
    }
    if let Some((name, _)) = spans.first()
        && place.format == Format::Database
        && database::adds_up_to_server(&text, pieces)
    {
        return Err(refuse(name, database::CHOOSES_SERVER));
    }
    // A `..` can be put together from several pieces, so this looks at the whole.
    match spans
        .iter()
        .find(|(_, span)| path::steps_out(&text, span, place.format))
    {
        Some((name, _)) => Err(refuse(
            name,
            "would step out of the folder; write that part of the path in the contract itself",
        )),
        None => Ok(text),
    }
}

pub(super) fn refuse(variable: &str, why: &str) -> String {
    format!("the variable `{variable}` {why}")
}

fn quote(var: &Var<'_>, slot: &Slot<'_>, place: &Place<'_>) -> Quoted {
    let value = var.value;
    if value.contains('\0') {
        return Err("holds a NUL character");
    }
    if is_harness_log(var, slot, place) {
        return Ok(path::literal(value, place.format));
    }
    match place.format {
        Format::Sql => Err(SQL_REFUSAL),
        Format::Shell => Err(SHELL_REFUSAL),
        Format::EnvName => Err(ENV_NAME_REFUSAL),
        Format::Body => body(value, slot),
        Format::Database => database::quote(var, slot, place),
        Format::Regex => Ok(regex::escape(value)),
        Format::Header => header(value),
        Format::GitName => git_name(value, slot),
        Format::JsonPath | Format::XPath => json_path(value),
        Format::Path | Format::Glob => Ok(path::quote(value, slot, place)),
        Format::Url | Format::UrlGlob => url::quote(var, slot, place),
        Format::Text | Format::Argv | Format::Foreign => match place.argv {
            Some(earlier) => argv::quote(value, slot, earlier),
            None => Ok(value.into()),
        },
    }
}

/// The log that a harness names is the one path that may lie anywhere.
fn is_harness_log(var: &Var<'_>, slot: &Slot<'_>, place: &Place<'_>) -> bool {
    var.name == TURN_LOG && !var.from_caller && slot.is_whole && place.format.is_path()
}

fn header(value: &str) -> Quoted {
    if value.contains(char::is_control) {
        return Err("holds a line break or control character, which would start another header");
    }
    Ok(value.into())
}

fn body(value: &str, slot: &Slot<'_>) -> Quoted {
    if !slot.is_whole {
        return Err("could become part of the body's syntax; send it in `json` or `form`");
    }
    Ok(value.into())
}

fn git_name(value: &str, slot: &Slot<'_>) -> Quoted {
    if slot.before.is_empty() && value.starts_with('-') {
        return Err("starts with `-`, and would become a git option");
    }
    if !slot.is_whole && value.contains([':', '^', '~', '{', '*', '?']) {
        return Err("holds git's own syntax; use a plain name");
    }
    Ok(value.into())
}

fn json_path(value: &str) -> Quoted {
    if !value
        .chars()
        .all(|c| c.is_alphanumeric() || "_- ".contains(c))
    {
        return Err(
            "may hold only letters, digits, spaces, `_` and `-` in a JSONPath or XPath; \
                    compare with it in the matcher instead",
        );
    }
    Ok(value.into())
}
