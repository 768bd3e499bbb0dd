//! An option's `format`: the language that its string is in, which decides how a
//! variable may enter it.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use super::origins;
use crate::text::{
    database::{self, Engine},
    pattern,
    secret::has_password,
    url::{origin, parse_url},
};

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Format {
    /// The schema gives no format.
    #[strum(serialize = "")]
    Text,
    Path,
    Glob,
    Url,
    UrlGlob,
    /// The three parts of a grant in `allow.http`.
    AllowedOrigin,
    AllowedMethod,
    AllowedPath,
    Header,
    Regex,
    #[strum(serialize = "jsonpath")]
    JsonPath,
    #[strum(serialize = "xpath")]
    XPath,
    /// Of an HTTP request, in a language that we do not know.
    Body,
    GitName,
    /// A SQLite file's path, or a server's URL.
    Database,
    /// The name of an environment variable that holds a secret.
    EnvName,
    Sql,
    Shell,
    /// Of a list: a program and its arguments.
    Argv,
    /// One that is not ours, such as `email`. It is text to us, and no built-in may have one.
    #[strum(disabled)]
    Foreign,
}

impl Format {
    pub fn is_path(self) -> bool {
        matches!(self, Self::Path | Self::Glob | Self::Database)
    }

    pub fn is_url(self) -> bool {
        matches!(self, Self::Url | Self::AllowedOrigin) || self.is_url_glob()
    }

    pub fn is_url_glob(self) -> bool {
        matches!(self, Self::UrlGlob | Self::AllowedPath)
    }

    /// Why no value at all would be safe in this language.
    pub fn refusal(self) -> Option<&'static str> {
        match self {
            Self::Sql => Some(SQL_REFUSAL),
            Self::Shell => Some(SHELL_REFUSAL),
            Self::EnvName => Some(ENV_NAME_REFUSAL),
            Self::AllowedMethod => Some(METHOD_REFUSAL),
            _ => None,
        }
    }

    pub fn check_for_password(self, text: &str) -> Result<(), &'static str> {
        if self == Self::Database && (has_password(text) || database::has_password(text)) {
            return Err("this has a password, which would be recorded; \
                        put the URL in an environment variable, and name that in `database_env`");
        }
        Ok(())
    }

    /// Finds now, with a line to point at, what the probe would trip over later.
    pub fn check_syntax(self, text: &str) -> Result<(), String> {
        match self {
            Self::Regex => check_regex(text),
            Self::JsonPath => check_json_path(text),
            Self::Glob if text.contains('{') => pattern::parse(text)
                .map(drop)
                .map_err(|error| error.to_string()),
            Self::Url => parse_url(text).map(drop),
            Self::UrlGlob if !text.starts_with(['/', '*']) && glob_origin(text).is_none() => {
                Err(format!(
                    "{text:?} must be a path or a whole URL, \
                     with `*` in its host only as in https://*.example.com"
                ))
            }
            Self::AllowedOrigin => origins::check_origin(text),
            Self::AllowedMethod => origins::check_method(text),
            Self::AllowedPath => origins::check_path(text),
            Self::Header if text.contains(char::is_control) => {
                Err("a header's value is one line".into())
            }
            Self::GitName if text.starts_with('-') => {
                Err("a git name cannot start with `-`".into())
            }
            Self::Database => check_database(text),
            Self::EnvName => check_env_name(text),
            _ => Ok(()),
        }
    }
}

pub(super) const ENV_NAME_REFUSAL: &str =
    "would choose which secret is used; write the name in the contract itself";
pub(super) const METHOD_REFUSAL: &str = "would choose the method; write it in the contract itself";
pub(super) const SQL_REFUSAL: &str =
    "would become SQL here; write `?` in its place, and pass it in `params`";
pub(super) const SHELL_REFUSAL: &str = "would become shell code here; make `run` an argv list, \
    or pass it in `env`. For the shell's own variables write `$NAME`";

fn check_env_name(text: &str) -> Result<(), String> {
    if !text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        let why = "write the name of the environment variable that holds the value, with no `$`";
        return Err(why.into());
    }
    Ok(())
}

fn check_database(text: &str) -> Result<(), String> {
    if let Some(name) = text.strip_prefix(database::FROM_ENV) {
        return check_env_name(name);
    }
    Format::Database.check_for_password(text)?;
    if !text.contains("://") {
        return Ok(());
    }
    match (Engine::of_url(text), Url::parse(text)) {
        (Some(_), Ok(_)) => Ok(()),
        (Some(_), Err(error)) => Err(format!("this is no database's URL: {error}")),
        (None, _) => Err("a database's URL starts with postgres:// or mysql://".into()),
    }
}

fn check_regex(text: &str) -> Result<(), String> {
    let Err(error) = Regex::new(text) else {
        return Ok(());
    };
    // The lines before the last draw the pattern.
    let drawn = error.to_string();
    let cause = drawn
        .lines()
        .last()
        .unwrap_or_default()
        .trim_start_matches("error: ");
    Err(format!("this is no regex: {cause}"))
}

fn check_json_path(text: &str) -> Result<(), String> {
    // The parser panics on a string that ends within an escape.
    if text.contains('\\') && outside_strings(text).any(|c| matches!(c, '\'' | '"')) {
        return Err(format!(
            "{text:?} is no JSONPath: a quote in it never closes"
        ));
    }
    if text.matches(['[', '(']).count() > MAX_NESTING && nesting(text) > MAX_NESTING {
        return Err(format!(
            "this JSONPath nests brackets more than {MAX_NESTING} deep; split it into simpler ones"
        ));
    }
    let Err(error) = serde_json_path::JsonPath::parse(text) else {
        return Ok(());
    };
    Err(format!(
        "{text:?} is no JSONPath ({error}); write one such as \"$.title\" or \"$['a-b'][0]\""
    ))
}

/// The parser recurses on each bracket, and its time doubles with each filter within another.
const MAX_NESTING: usize = 10;

fn outside_strings(path: &str) -> impl Iterator<Item = char> {
    static STRINGS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#).expect("the regex is valid")
    });
    STRINGS.split(path).flat_map(str::chars)
}

fn nesting(path: &str) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    for c in outside_strings(path) {
        match c {
            '[' | '(' => depth += 1,
            ']' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// The origin of a URL in which `*` may stand for subdomains, or for the path.
pub(super) fn glob_origin(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://")?;
    let authority = rest.split(['/', '?', '#']).next()?.trim_end_matches('*');
    let origin = origin(&parse_url(&format!("{scheme}://{authority}")).ok()?);
    // With no domain after it, a `*` would stand for any host that ends in a dot.
    let rest = match origin.split_once("://*.") {
        Some((_, domain)) if domain.starts_with(char::is_alphanumeric) => domain,
        _ => &origin,
    };
    (!rest.contains('*')).then_some(origin)
}
