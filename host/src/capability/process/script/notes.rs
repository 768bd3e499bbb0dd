//! Reading the notes that a script's marks took, and telling which failures count.

use std::{
    collections::HashMap,
    io::{self, BufRead},
};

use super::site::{Counts, Fate, Site};
use crate::{record::request::HiddenFailure, text};

/// The status of a command that SIGPIPE ended.
const CLOSED_PIPE: i32 = 128 + 13;
const MAX_FAILURES: usize = 20;

pub(super) fn failures(
    file: impl BufRead,
    sites: &[Site],
    stderr: &str,
) -> io::Result<Vec<HiddenFailure>> {
    // Python, Node and Rust turn SIGPIPE into an error of their own.
    let met_closed_pipe = stderr.contains("Broken pipe") || stderr.contains("EPIPE");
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
        let found = note.failures(met_closed_pipe);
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

    fn failures(&self, met_closed_pipe: bool) -> impl Iterator<Item = HiddenFailure> {
        let site = self.site;
        let mut failures = Vec::new();
        if let Some(end) = &site.pipe_end
            && !(met_closed_pipe && site.closes_early)
        {
            for (&code, &counts) in self.earlier.iter().zip(&site.counts) {
                if self.counts(code, counts) {
                    failures.push(failure(code, "in the pipe to", end));
                }
            }
        }
        let was_killed = site.may_be_killed && matches!(self.status, 130 | 137 | 143);
        if let Some(&counts) = site.counts.last()
            && site.fate == Fate::Dropped
            && self.counts(self.status, counts)
            && !was_killed
        {
            failures.push(failure(self.status, "from", &site.command));
        }
        failures.into_iter()
    }

    fn counts(&self, code: i32, counts: Counts) -> bool {
        match counts {
            _ if code == 0 || code == CLOSED_PIPE => false,
            Counts::Always => true,
            Counts::IfPipePasses => self.status == 0 || never_started(code),
            Counts::IfNeverStarted => never_started(code),
            Counts::Never => false,
        }
    }
}

fn failure(code: i32, place: &str, command: &str) -> HiddenFailure {
    let command = text::one_line(&text::clean(command, 200));
    HiddenFailure {
        code,
        place: format!("{place} `{command}`"),
    }
}
