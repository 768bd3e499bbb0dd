//! Paths and globs as contracts write them, apart from any file system.

use std::path::Path;

use globset::{Glob, GlobBuilder, GlobSet};

/// One spelling for a path: no `.`, no empty part, and `..` only at the start.
pub(crate) fn normalise(path: &str) -> String {
    let absolute = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if absolute || parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            part => parts.push(part),
        }
    }
    if absolute {
        format!("/{}", parts.join("/"))
    } else if parts.is_empty() {
        ".".into()
    } else {
        parts.join("/")
    }
}

/// A path that starts in a folder, unless it is absolute.
pub(crate) fn join(folder: &str, path: &str) -> String {
    if path.starts_with('/') {
        normalise(path)
    } else {
        normalise(&format!("{folder}/{path}"))
    }
}

/// The way from a folder to a path. Both are normalised, and start at the same place.
pub(crate) fn relative(folder: &str, path: &str) -> String {
    let mut from = folder
        .split_terminator('/')
        .filter(|step| *step != ".")
        .peekable();
    let mut to = path.split('/').peekable();
    while from.next_if(|step| to.peek() == Some(step)).is_some() {
        to.next();
    }
    normalise(&Vec::from_iter(from.map(|_| "..").chain(to)).join("/"))
}

/// Whether a normalised path leaves the contract's folder.
pub(crate) fn is_outside(path: &str) -> bool {
    path.starts_with('/') || path == ".." || path.starts_with("../")
}

/// A glob that matches this text and nothing else.
pub(crate) fn escape(text: &str) -> String {
    let mut glob = String::new();
    for c in text.chars() {
        if r"*?[]{},\!#".contains(c) {
            glob.push('\\');
        }
        glob.push(c);
    }
    glob
}

/// A glob. It also matches the file that it spells out.
#[derive(Debug)]
pub(crate) struct Pattern {
    text: String,
    /// The text with its escapes removed.
    pub literal: String,
    /// The folder before the first wildcard.
    pub base: String,
    /// The parts after `base`.
    rest: Vec<String>,
    matcher: Option<GlobSet>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let text = normalise(text);
        let parts: Vec<&str> = text.split('/').collect();
        let wild = parts.iter().position(|part| unescape(part).is_wild);
        let (base, rest) = parts.split_at(wild.unwrap_or(parts.len() - 1));
        let base = if base == [""] {
            "/".into()
        } else {
            normalise(&unescape(&base.join("/")).text)
        };
        Self {
            literal: unescape(&text).text,
            base,
            rest: rest.iter().map(|&part| part.into()).collect(),
            matcher: wild.map(|_| matcher(&text)),
            text: text.clone(),
        }
    }

    /// One for each choice in its braces, and one for the file that it spells out.
    pub fn alternatives(text: &str) -> Vec<Self> {
        let globs = super::braces::expand(text);
        if globs == [text] {
            return vec![Self::new(text)];
        }
        let spelled = escape(&unescape(text).text);
        globs
            .iter()
            .chain([&spelled])
            .map(|glob| Self::new(glob))
            .collect()
    }

    /// All that lies under its matches.
    pub fn and_below(&self) -> Self {
        Self::new(&format!("{}/**", self.text))
    }

    pub fn is_literal(&self) -> bool {
        self.matcher.is_none()
    }

    /// A wildcard never stands for a step out of `base`.
    pub fn matches(&self, path: &str) -> bool {
        path == self.literal
            || self
                .matcher
                .as_ref()
                .is_some_and(|matcher| self.is_above(path) && matcher.is_match(path))
    }

    /// Whether it matches the path, or a folder that holds it.
    pub fn covers(&self, path: &str) -> bool {
        self.literal == "."
            || self.matches(path)
            || path
                .match_indices('/')
                .any(|(end, _)| self.matches(&path[..end]))
    }

    /// Whether a path is `base`, or lies under it.
    pub fn is_above(&self, path: &str) -> bool {
        let below = match self.base.as_str() {
            "." => Some(path),
            "/" => path.strip_prefix('/'),
            base => path.strip_prefix(base).and_then(|rest| {
                if rest.is_empty() {
                    Some(rest)
                } else {
                    rest.strip_prefix('/')
                }
            }),
        };
        below.is_some_and(|below| !is_outside(below))
    }

    /// Whether a folder is `base`, or on the way to it.
    pub fn spells(&self, folder: &str) -> bool {
        Path::new(&self.base).starts_with(folder) || folder == "." && !is_outside(&self.base)
    }

    /// Whether a match could lie in a folder, or below it.
    pub fn leads_through(&self, folder: &str) -> bool {
        let is_shallow = |depth| relative(&self.base, folder).split('/').count() < depth;
        self.spells(folder) || self.is_above(folder) && self.depth().is_none_or(is_shallow)
    }

    /// How deep below `base` a match can be, unless `**` lifts the bound.
    pub fn depth(&self) -> Option<usize> {
        self.rest
            .iter()
            .all(|part| !part.contains("**"))
            .then_some(self.rest.len())
    }

    /// Whether it asks for a name that starts with a dot.
    pub fn spells_dot(&self) -> bool {
        self.rest.iter().any(|part| {
            part.starts_with('.')
                || part.starts_with('{') && (part.contains("{.") || part.contains(",."))
        })
    }
}

/// Files, folders or globs, less those after a `!`.
pub(crate) struct Patterns {
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

impl Patterns {
    /// The globs start in `folder`.
    pub fn new(folder: &str, globs: &[String]) -> Self {
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        for glob in globs {
            let (list, glob) = match glob.strip_prefix('!') {
                Some(glob) => (&mut excluded, glob),
                None => (&mut included, glob.as_str()),
            };
            list.extend(Pattern::alternatives(&join(&escape(folder), glob)));
        }
        Self { included, excluded }
    }

    pub fn cover(&self, path: &str) -> bool {
        self.included.iter().any(|pattern| pattern.covers(path)) && !self.exclude(path)
    }

    /// Whether some file in a folder could match.
    pub fn reach_into(&self, folder: &str) -> bool {
        self.included.iter().any(|pattern| {
            Path::new(&pattern.base).starts_with(folder)
                || !pattern.is_literal() && pattern.is_above(folder) && pattern.depth() != Some(1)
        })
    }

    pub fn exclude(&self, path: &str) -> bool {
        self.excluded.iter().any(|pattern| pattern.covers(path))
    }
}

pub(crate) fn parse(glob: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(glob)
        .literal_separator(true)
        .backslash_escape(true)
        .empty_alternates(true)
        .build()
}

/// Brackets are a class, and also just brackets, as in `app/[slug]/*.tsx`.
fn matcher(glob: &str) -> GlobSet {
    let plain_brackets = glob.replace(r"\[", "[").replace('[', r"\[");
    let readings = [
        Some(glob),
        Some(plain_brackets.as_str()).filter(|reading| *reading != glob),
    ];
    GlobSet::new(
        readings
            .into_iter()
            .flatten()
            .filter_map(|reading| parse(reading).ok()),
    )
    .unwrap_or_default()
}

struct Unescaped {
    text: String,
    /// Whether it had a wildcard that was not escaped.
    is_wild: bool,
}

fn unescape(text: &str) -> Unescaped {
    let mut plain = String::new();
    let mut wild = false;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        wild |= "*?[{".contains(c);
        plain.push(
            chars
                .next_if(|next| c == '\\' && next.is_ascii_punctuation())
                .unwrap_or(c),
        );
    }
    Unescaped {
        text: plain,
        is_wild: wild,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_never_leaves_its_base() {
        for (pattern, path) in [
            ("**", "../x"),
            ("**", "/etc/passwd"),
            ("*/x", "../x"),
            ("../**", "../../x"),
            ("a/*", "a/b/c"),
        ] {
            assert!(
                !Pattern::new(pattern).matches(path),
                "{pattern} matches {path}"
            );
        }
        for (pattern, path) in [
            ("**", "a/b"),
            ("../*", "../x"),
            ("/*", "/x"),
            ("./a/../b/*.md", "b/c.md"),
            ("app/[id].json", "app/[id].json"),
        ] {
            assert!(
                Pattern::new(pattern).matches(path),
                "{pattern} misses {path}"
            );
        }
    }

    #[test]
    fn escaped_text_matches_only_itself() {
        let pattern = Pattern::new(&format!("*/{}", escape(r"a*{b,c}[d]\?")));
        assert!(pattern.matches(r"x/a*{b,c}[d]\?"));
        assert!(!pattern.matches(r"x/azbd\y"));
    }
}
