//! What a confined command may have lacked, going by what it printed.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;

use super::{
    Cell,
    places::{Places, covers},
};
use crate::text::{self, pattern::normalise};

/// A failure explains itself near the end.
const READ: usize = 256 << 10;
const MAX_PATHS: usize = 3;
/// Cargo names the path this many lines before the cause.
const LINES_BACK: usize = 3;

/// For a check that fails.
pub(crate) enum Hint {
    /// Something points at the confinement.
    Likely(String),
    /// Nothing does, so an agent is not told: it would stop looking at its own work.
    Possible(String),
}

pub(super) fn hint(cell: &Cell<'_>, folder: &Path, output: &[u8]) -> Hint {
    let output = String::from_utf8_lossy(&output[output.len().saturating_sub(READ)..]);
    let lines: Vec<&str> = output.lines().collect();
    let refusals = Vec::from_iter((0..lines.len()).filter(|&index| is_refusal(lines[index])));
    let paths = refusals.iter().filter_map(|&index| {
        let mut near = lines[index.saturating_sub(LINES_BACK)..=index].iter().rev();
        near.find_map(|line| last_path(line))
    });
    let paths = paths.map(|path| normalise(&folder.join(path).to_string_lossy()));
    let advice = paths.filter_map(|path| advise(&cell.places, Path::new(&path)));
    let mut advice = Vec::from_iter(BTreeSet::from_iter(advice.take(MAX_PATHS)));
    for name in cell.withheld.iter().filter(|name| output.contains(*name)) {
        advice.push(format!(
            "if it should see ${name}, add that to `confine.env`"
        ));
    }
    let is_unexplained = advice.is_empty() && !refusals.is_empty();
    if !cell.confine.network && (is_unexplained || is_network_trouble(&output)) {
        advice.push("if it needs the network or loopback, set `confine.network = true`".into());
    }
    if !advice.is_empty() {
        return Hint::Likely(format!("the command ran confined; {}", advice.join("; ")));
    }
    let general = "the command ran confined; if it works by itself, \
                   grant what it lacks under `confine.write`, `read` or `env`";
    match &cell.withheld[..] {
        _ if !refusals.is_empty() => Hint::Likely(general.into()),
        [] => Hint::Possible(general.into()),
        names => Hint::Possible(format!("{general} (withheld: {})", text::summarise(names))),
    }
}

fn is_refusal(line: &str) -> bool {
    const WORDS: [&str; 5] = [
        "permission denied",
        "not permitted",
        "eacces",
        "eperm",
        "accessdenied",
    ];
    let line = line.to_lowercase();
    WORDS.iter().any(|words| line.contains(words))
}

fn is_network_trouble(output: &str) -> bool {
    const WORDS: [&str; 6] = [
        "connect",
        "socket",
        "resol",
        "getaddrinfo",
        "listen",
        "network",
    ];
    let output = output.to_lowercase();
    WORDS.iter().any(|word| output.contains(word))
        && (is_refusal(&output) || output.contains("fail") || output.contains("could"))
}

/// In quotes, or else up to a colon. The first in a line is often the program's own. One that is
/// relative counts only where it must be a path.
fn last_path(line: &str) -> Option<&str> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        let rooted = r#"(?:^|[\s'"`‘(])((?:\.\.)?/[^:'"`’)]*[^:'"`’)\s])"#;
        let quoted = r"(?:cannot \w+(?: directory)?|denied:) ['‘]([\w.][^'’]*)";
        let redirected = r"cannot create ([\w.][^:\s]*):";
        Regex::new(&[rooted, quoted, redirected].join("|")).expect("the regex is valid")
    });
    let found = PATH.captures_iter(line).last()?;
    Some(found.iter().flatten().last()?.as_str())
}

fn advise(places: &Places, path: &Path) -> Option<String> {
    if covers(&places.forbidden, path) {
        return Some("no command can be given the state folder".into());
    }
    if covers(&places.writable, path) {
        return None;
    }
    let (key, path) = match path.ancestors().position(Path::exists)? {
        0 if path.is_file() && !covers(&places.readable, path) => ("read", path),
        0 => ("write", path),
        // What it could not make, or else the folder that it could not make that in.
        missing => match path.ancestors().nth(missing)? {
            folder if places.home.as_deref() == Some(folder) => {
                ("write", path.ancestors().nth(missing - 1)?)
            }
            folder => ("write", folder),
        },
    };
    if let Some(state) = places
        .forbidden
        .iter()
        .find(|state| state.starts_with(path))
    {
        return Some(format!(
            "it can make no file directly in {}, since {} lies below that; use $TMPDIR, or move DONEGATE_HOME",
            shown(places, path),
            shown(places, state)
        ));
    }
    Some(format!(
        "if it should {key} {}, add that to `confine.{key}`",
        shown(places, path)
    ))
}

fn shown(places: &Places, path: &Path) -> String {
    let below_home = places
        .home
        .as_ref()
        .and_then(|home| path.strip_prefix(home).ok());
    let path: PathBuf = below_home.map_or(path.into(), |below| Path::new("~").join(below));
    text::clean(path.to_string_lossy().trim_end_matches('/'), 200)
}

#[cfg(test)]
mod tests {
    use super::last_path;

    #[test]
    fn the_path_is_found_as_each_tool_words_it() {
        for (line, path) in [
            (
                "/bin/sh: 1: cannot create /a b/c: Permission denied",
                Some("/a b/c"),
            ),
            ("cat: ../key.pem: Permission denied", Some("../key.pem")),
            (
                "touch: cannot touch ‘/a/b’: Permission denied",
                Some("/a/b"),
            ),
            (
                "PermissionError: [Errno 13] Permission denied: '/a/b'",
                Some("/a/b"),
            ),
            (
                "Error: EACCES: permission denied, mkdir '/a/b'",
                Some("/a/b"),
            ),
            ("error: failed to create directory `/a/b`", Some("/a/b")),
            ("open /a/b: permission denied", Some("/a/b")),
            (
                "touch: cannot touch 'a.log': Permission denied",
                Some("a.log"),
            ),
            ("sh: 1: cannot create a/b: Permission denied", Some("a/b")),
            ("[Errno 13] Permission denied: 'a b'", Some("a b")),
            (
                "mkdir: cannot create directory ‘/a’: Permission denied",
                Some("/a"),
            ),
            ("kill: Operation not permitted, and/or worse", None),
        ] {
            assert_eq!(last_path(line), path, "{line}");
        }
    }
}
