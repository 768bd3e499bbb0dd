//! Putting a variable's value into a string so that it stays text, or refusing
//! where it can't.

mod argv;
mod database;
mod path;
#[cfg(test)]
mod tests;
mod url;

use std::{ops::Range, path::Path};

use super::{
    format::{ENV_NAME_REFUSAL, Format, METHOD_REFUSAL, SHELL_REFUSAL, SQL_REFUSAL},
    scope::{Piece, Provenance, Var},
    vars::TURN_LOG,
};

/// A value in a form that is safe where it goes, or why there is none.
type Quoted = Result<String, &'static str>;

/// A value that is pending is refused if each of these would be.
const STAND_INS: [&str; 3] = ["x", "/x", "https://x.invalid"];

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

/// Where a variable's value stands in the filled string.
struct Span<'a> {
    variable: &'a str,
    range: Range<usize>,
}

/// A variable that is pending is left as it is written.
pub(super) fn fill(pieces: &[Piece<'_>], place: &Place<'_>) -> Result<String, String> {
    let mut text = String::new();
    let mut pending = Vec::new();
    // The values that must stay in their folder.
    let mut bounded = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Text(literal) => {
                let follows_opening_value = index == 1 && !bounded.is_empty();
                // `${site}/blog` has one slash, whether or not the site ends in one.
                if place.format.is_url() && follows_opening_value && text.ends_with('/') {
                    text += literal.strip_prefix('/').unwrap_or(literal);
                } else {
                    text += literal;
                }
            }
            Piece::Var(var) => {
                let slot = Slot {
                    before: &text,
                    is_last: index + 1 == pieces.len(),
                    is_whole: pieces.len() == 1,
                };
                let quoted = match var.value {
                    Some(value) => quote(value, var, &slot, place),
                    None => stand_in(var, &slot, place),
                };
                let quoted = quoted.map_err(|why| refuse(var.name, why))?;
                let mut span = Span {
                    variable: var.name,
                    range: text.len()..text.len() + quoted.len(),
                };
                if var.value.is_none() {
                    // A stand-in's slash stays, since it may be what ends a URL's origin.
                    if quoted.starts_with('/') {
                        span.range.start += 1;
                    }
                    pending.push(span);
                } else if !may_lie_anywhere(var, &slot, place) {
                    bounded.push(span);
                }
                text += &quoted;
            }
        }
    }
    check_whole(&text, pieces, &bounded, place.format)?;
    for Span { variable, range } in pending.into_iter().rev() {
        text.replace_range(range, &format!("${{{variable}}}"));
    }
    Ok(text)
}

/// A server's name or a `..` can be put together from pieces that are each harmless.
fn check_whole(
    text: &str,
    pieces: &[Piece<'_>],
    bounded: &[Span<'_>],
    format: Format,
) -> Result<(), String> {
    if format == Format::Database
        && database::adds_up_to_server(text, pieces)
        && let Some(Piece::Var(first)) = pieces.iter().find(|piece| matches!(piece, Piece::Var(_)))
    {
        return Err(refuse(first.name, database::CHOOSES_SERVER));
    }
    for span in bounded {
        if path::steps_out(text, &span.range, format) {
            let why =
                "would step out of the folder; write that part of the path in the contract itself";
            return Err(refuse(span.variable, why));
        }
    }
    Ok(())
}

fn stand_in(var: &Var<'_>, slot: &Slot<'_>, place: &Place<'_>) -> Quoted {
    let [word, path, url] = STAND_INS.map(|value| quote(value, var, slot, place));
    word.or(path).or(url)
}

pub(super) fn refuse(variable: &str, why: &str) -> String {
    format!("the variable `{variable}` {why}")
}

fn quote(value: &str, var: &Var<'_>, slot: &Slot<'_>, place: &Place<'_>) -> Quoted {
    if value.contains('\0') {
        return Err("holds a NUL character");
    }
    if may_lie_anywhere(var, slot, place) && place.format != Format::Database {
        return Ok(path::literal(value, place.format));
    }
    match place.format {
        Format::Sql => Err(SQL_REFUSAL),
        Format::Shell => Err(SHELL_REFUSAL),
        Format::EnvName => Err(ENV_NAME_REFUSAL),
        Format::AllowedMethod => Err(METHOD_REFUSAL),
        Format::Body => body(value, slot),
        Format::Database => database::quote(value, var.provenance, slot, place),
        Format::Regex => Ok(regex::escape(value)),
        Format::Header => header(value),
        Format::GitName => git_name(value, slot),
        Format::JsonPath | Format::XPath => json_path(value),
        Format::Path | Format::Glob => Ok(path::quote(value, slot, place)),
        Format::Url | Format::UrlGlob | Format::AllowedOrigin | Format::AllowedPath => {
            url::quote(value, var.provenance, slot, place)
        }
        Format::Text | Format::Argv | Format::Foreign => match place.argv {
            Some(earlier) => argv::quote(value, slot, earlier),
            None => Ok(value.into()),
        },
    }
}

/// A path leaves the folder only if a harness names it as its log, or the contract's glob does.
fn may_lie_anywhere(var: &Var<'_>, slot: &Slot<'_>, place: &Place<'_>) -> bool {
    place.format.is_path()
        && match var.provenance {
            Provenance::Owner => var.name == TURN_LOG && slot.is_whole,
            Provenance::Matched => slot.before.is_empty(),
            Provenance::Caller | Provenance::Listed | Provenance::Found => false,
        }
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
