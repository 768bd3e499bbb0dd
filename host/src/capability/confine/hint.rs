//! What a confined command may have lacked, going by what it printed.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;

use super::{
    Cell, known,
    places::{Places, covers},
};
use crate::{
    Status,
    system::cache,
    text::{self, pattern::normalise},
};

/// A failure explains itself near the end.
const READ: usize = 256 << 10;
const MAX_PATHS: usize = 3;
/// Cargo names the path this many lines before the cause.
const LINES_BACK: usize = 3;

/// A command does not know how its check will come out.
#[derive(Default)]
pub(crate) struct Hints {
    on_pass: Option<Hint>,
    on_failure: Option<Hint>,
}

pub(crate) enum Hint {
    /// Something points at the confinement.
    Likely(String),
    /// Nothing does, so an agent is not told: it would stop looking at its own work.
    Possible(String),
}

impl Hints {
    pub(super) fn of(cell: &Cell<'_>, folder: &Path, output: &[u8]) -> Self {
        let output = String::from_utf8_lossy(&output[output.len().saturating_sub(READ)..]);
        Self {
            on_pass: on_pass(&cell.withheld, &output),
            on_failure: Some(on_failure(cell, folder, &output)),
        }
    }

    /// These must not depend on what the command has said.
    pub(in crate::capability) fn sealed() -> Self {
        let hint = "the held-out tests ran sealed: with no network or loopback, \
                    and nothing to write but their copy and $TMPDIR";
        Self {
            on_pass: None,
            on_failure: Some(Hint::Possible(hint.into())),
        }
    }

    pub fn take(&mut self, status: Status) -> Option<Hint> {
        match status {
            Status::Pass => self.on_pass.take(),
            Status::Fail => self.on_failure.take(),
            _ => None,
        }
    }
}

/// A suite may skip the tests that need a variable. Most of those that we withhold are the user's
/// own, and a warning for each would be noise.
fn on_pass(withheld: &[String], output: &str) -> Option<Hint> {
    const FOR_TESTS: [&str; 8] = [
        "TEST", "DATABASE", "DB_", "DSN", "MONGO", "MYSQL", "POSTGRES", "REDIS",
    ];
    static SKIPS: LazyLock<Regex> = LazyLock::new(|| {
        let ways = r"[1-9][0-9]* (skipped|ignored|pending)|[Ss]kipped[ :=]+[1-9]|SKIP|[Ss]kipping";
        Regex::new(ways).expect("the regex is valid")
    });
    let is_wanted =
        |name: &&String| FOR_TESTS.iter().any(|mark| name.contains(mark)) || output.contains(*name);
    let wanted = Vec::from_iter(withheld.iter().filter(is_wanted).cloned());
    (!wanted.is_empty() && SKIPS.is_match(output)).then(|| {
        Hint::Possible(format!(
            "the command skipped tests, and ran confined without {}; \
             add any that they need to `confine.env`",
            text::summarise(&wanted)
        ))
    })
}

fn on_failure(cell: &Cell<'_>, folder: &Path, output: &str) -> Hint {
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
    if !cell.confine.network && (is_unexplained || is_network_trouble(output)) {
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
            folder if is_shared_by_tools(places, folder) => {
                ("write", path.ancestors().nth(missing - 1)?)
            }
            folder => ("write", folder),
        },
    };
    let shown = places.show(path);
    let is_below = |hidden: &&PathBuf| hidden.starts_with(path) && *hidden != path;
    let cannot = |hidden: &Path, remedy: &str| {
        let hidden = places.show(hidden);
        format!(
            "it can make no file directly in {shown}, since {hidden} lies below that; \
             use $TMPDIR, or move {remedy}"
        )
    };
    Some(
        if let Some(state) = places.forbidden.iter().find(is_below) {
            cannot(state, "DONEGATE_HOME")
        } else if let Some(hidden) = places.hidden.iter().find(is_below) {
            cannot(hidden, "that")
        } else if !path.exists() && path.extension().is_some() {
            format!("if it should write {shown}, make that, and add it to `confine.write`")
        } else {
            format!("if it should {key} {shown}, add that to `confine.{key}`")
        },
    )
}

/// Each tool has an entry of its own in such a folder, which cannot be granted as a whole.
fn is_shared_by_tools(places: &Places, folder: &Path) -> bool {
    let is_in_home = places
        .home
        .as_ref()
        .is_some_and(|home| folder.starts_with(home));
    let mut guarded = places.hidden.iter().cloned().chain(known::sources_of_git());
    !folder.starts_with(&places.work_tree)
        && (is_in_home && guarded.any(|path| path.starts_with(folder))
            || cache::folder().is_some_and(|ours| ours.parent() == Some(folder)))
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
