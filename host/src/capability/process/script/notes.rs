//! Reading the notes that a script's marks took, and telling which failures count.

use std::{
    collections::HashMap,
    io::{self, BufRead},
};

use super::{
    marks::{Fate, Site},
    syntax,
};
use crate::{record::request::HiddenFailure, text};

/// The status of a command that SIGPIPE ended.
const CLOSED_PIPE: i32 = 128 + 13;
const MAX_FAILURES: usize = 20;

pub(super) fn failures(
    file: impl BufRead,
    sites: &[Site],
    excuses: &Excuses,
) -> io::Result<Vec<HiddenFailure>> {
    let mut candidates = Vec::new();
    let mut excused = HashMap::new();
    for line in file.split(b'\n') {
        let line = line?;
        let Some(note) = Note::parse(&String::from_utf8_lossy(&line), sites) else {
            continue;
        };
        if let Some(scope) = &note.closes
            && (note.site.fate == Fate::Waived || note.status != 0)
        {
            excused.insert(scope.clone(), note.site.fate);
        }
        let found = note.failures(excuses);
        candidates.extend(found.map(|failure| (failure, note.scopes.clone())));
    }

    let mut failures = Vec::new();
    for (failure, scopes) in candidates {
        // A script that tests a group, and sees it fail, has not lost a failure inside it.
        let is_excused = scopes
            .iter()
            .filter_map(|scope| excused.get(scope))
            .any(|fate| *fate == Fate::Waived || !never_started(failure.code));
        if !is_excused && failures.len() < MAX_FAILURES && !failures.contains(&failure) {
            failures.push(failure);
        }
    }
    Ok(failures)
}

fn never_started(code: i32) -> bool {
    matches!(code, 126 | 127)
}

struct Note<'a> {
    site: &'a Site,
    scopes: Vec<String>,
    /// The one of them that this site opened.
    closes: Option<String>,
    status: i32,
    /// Of each command in a pipe but the last.
    earlier: Vec<i32>,
}

impl<'a> Note<'a> {
    fn parse(line: &str, sites: &'a [Site]) -> Option<Self> {
        let mut fields = line.split(' ');
        let index: usize = fields.next()?.parse().ok()?;
        let scopes: Vec<String> = fields.next()?.split('/').map(Into::into).collect();
        let status = fields.next()?.parse().ok()?;
        let mut earlier: Vec<i32> = fields
            .map(|code| code.parse().ok())
            .collect::<Option<_>>()?;
        earlier.pop();
        let own = format!("{index}.");
        Some(Self {
            site: sites.get(index)?,
            closes: scopes.iter().rfind(|id| id.starts_with(&own)).cloned(),
            scopes,
            status,
            earlier,
        })
    }

    fn failures(&self, excuses: &Excuses) -> impl Iterator<Item = HiddenFailure> {
        let mut failures = Vec::new();
        if let Some(end) = &self.site.pipe_end {
            // If its last command failed too, the pipe has not lost the failure.
            let earlier = self.earlier.iter().zip(&self.site.may_fail);
            let lost = earlier
                .filter(|&(&code, &may_fail)| {
                    never_started(code) || code != 0 && !may_fail && self.status == 0
                })
                .map(|(&code, _)| code);
            failures.extend(
                lost.filter(|&code| !excuses.cover_in_pipe(code, end))
                    .map(|code| failure(code, "in the pipe to", end)),
            );
        }
        let command = &self.site.command;
        if self.site.fate == Fate::Dropped
            && self.status != 0
            && (self.site.may_fail.last() != Some(&true) || never_started(self.status))
            && !excuses.cover_in_list(self.status, command)
        {
            failures.push(failure(self.status, "from", command));
        }
        failures.into_iter()
    }
}

fn failure(code: i32, place: &str, command: &str) -> HiddenFailure {
    let command = text::one_line(&text::clean(command, 200));
    HiddenFailure {
        code,
        place: format!("{place} `{command}`"),
    }
}

/// What makes a failure none: the script's own say, or a reader that had read enough.
pub(super) struct Excuses {
    waives_pipes: bool,
    waives_lists: bool,
    kills: bool,
    /// Python, Node and Rust turn SIGPIPE into an error of their own.
    met_closed_pipe: bool,
}

impl Excuses {
    pub fn new(script: &str, stderr: &str) -> Self {
        Self {
            waives_pipes: script.contains("+o pipefail"),
            waives_lists: script.contains("set +e"),
            kills: syntax::kills(script),
            met_closed_pipe: stderr.contains("Broken pipe") || stderr.contains("EPIPE"),
        }
    }

    fn cover_in_pipe(&self, code: i32, end: &str) -> bool {
        let stops_early = syntax::identifiers(end)
            .next()
            .is_some_and(|name| ["head", "grep", "rg", "sed", "awk", "read"].contains(&name));
        code == CLOSED_PIPE || self.waives_pipes || self.met_closed_pipe && stops_early
    }

    fn cover_in_list(&self, code: i32, command: &str) -> bool {
        let found_nothing = code == 1 && command.contains("=$(") && command.contains("grep");
        let was_ended = self.kills && matches!(code, 130 | 137 | 143);
        code == CLOSED_PIPE || self.waives_lists || found_nothing || was_ended
    }
}
