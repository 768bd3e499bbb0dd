//! Finding the failures that a shell script passes over, as in `pytest | tail` or `lint; test`.
//!
//! Only bash says how each command of a pipe ended, so such a script runs there, after
//! `observer.sh`.

use std::{
    fs::File,
    io::{self, Read, Seek},
};

use crate::{
    record::request::{Command, HiddenFailure},
    text,
};

/// The status of a command that SIGPIPE ended.
const CLOSED_PIPE: i32 = 128 + 13;
const MAX_NOTES: u64 = 16 << 20;
const MAX_FAILURES: usize = 20;

pub(super) struct Observer<'a> {
    script: &'a str,
    /// From `$1` on.
    arguments: &'a [String],
    notes: File,
}

impl<'a> Observer<'a> {
    /// `None` for a command that is not to be observed, or has nowhere to hide a failure.
    pub fn start(command: &'a Command) -> io::Result<Option<Self>> {
        match &command.argv[..] {
            [shell, flag, script, rest @ ..]
                if command.observed
                    && shell == "sh"
                    && flag == "-c"
                    && script
                        .trim()
                        .replace("&&", "")
                        .contains(['|', ';', '\n', '&']) =>
            {
                Ok(Some(Self {
                    script,
                    arguments: rest.get(1..).unwrap_or_default(),
                    notes: tempfile::tempfile()?,
                }))
            }
            _ => Ok(None),
        }
    }

    /// `-p` keeps bash from reading `$BASH_ENV`, as sh does not. The script starts on line 1.
    pub fn argv(&self) -> Vec<String> {
        let script = format!("eval \"$1\"; {}", self.script);
        let observer = include_str!("observer.sh");
        let start = ["bash", "-p", "-c", &script, "sh", observer].map(Into::into);
        [&start, self.arguments].concat()
    }

    pub fn stdin(&self) -> io::Result<File> {
        self.notes.try_clone()
    }

    pub fn finish(mut self, stderr: &[u8]) -> io::Result<Vec<HiddenFailure>> {
        let mut notes = Vec::new();
        self.notes.rewind()?;
        self.notes.take(MAX_NOTES).read_to_end(&mut notes)?;
        let notes = String::from_utf8_lossy(&notes);
        let excuses = Excuses::new(self.script, &String::from_utf8_lossy(stderr));
        let mut failures = Vec::new();
        for note in notes.split('\0').filter_map(Note::parse) {
            let failure = note.failure();
            if !excuses.cover(&note) && !failures.contains(&failure) {
                failures.push(failure);
            }
            if failures.len() == MAX_FAILURES {
                break;
            }
        }
        Ok(failures)
    }
}

#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Kind {
    Pipe,
    List,
    Job,
}

struct Note<'a> {
    kind: Kind,
    code: i32,
    /// For a pipe, its last one.
    command: &'a str,
}

impl<'a> Note<'a> {
    fn parse(note: &'a str) -> Option<Self> {
        let mut fields = note.splitn(3, ' ');
        Some(Self {
            kind: fields.next()?.parse().ok()?,
            code: fields.next()?.parse().ok()?,
            command: fields.next()?,
        })
    }

    fn failure(&self) -> HiddenFailure {
        let command = text::one_line(self.command);
        HiddenFailure {
            code: self.code,
            place: match self.kind {
                Kind::Pipe => format!("in the pipe to `{command}`"),
                Kind::List => format!("from `{command}`"),
                Kind::Job => format!("from `{command} &`"),
            },
        }
    }

    fn program(&self) -> &str {
        self.command.split(' ').next().unwrap_or_default()
    }
}

/// What makes a failure none: the script's own say, or a reader that had read enough.
struct Excuses {
    /// Without its spaces, since bash spaces a command in its own way.
    script: String,
    kills: bool,
    /// Python, Node and Rust turn SIGPIPE into an error of their own.
    met_closed_pipe: bool,
    missed_program: bool,
}

impl Excuses {
    fn new(script: &str, stderr: &str) -> Self {
        let mut words = script.split(|c: char| !c.is_alphanumeric());
        Self {
            script: script.replace(' ', ""),
            kills: words.any(|word| matches!(word, "kill" | "pkill" | "killall")),
            met_closed_pipe: stderr.contains("Broken pipe") || stderr.contains("EPIPE"),
            missed_program: stderr.lines().any(|line| {
                line.ends_with(": not found")
                    || line.ends_with(": command not found")
                    || line.starts_with("sh: ") && line.ends_with(": No such file or directory")
            }),
        }
    }

    /// Whether each pipe that ends in this command may fail, as with `|| true`.
    fn is_optional(&self, command: &str) -> bool {
        let end = format!("|{}", command.replace(' ', ""));
        let mut rests = self.script.split(&end).skip(1).peekable();
        rests.peek().is_some()
            && rests.all(|rest| {
                ["||true", "||:", "||echo"]
                    .iter()
                    .any(|mark| rest.starts_with(mark))
            })
    }

    fn cover(&self, note: &Note<'_>) -> bool {
        match note.kind {
            _ if note.code == CLOSED_PIPE => true,
            Kind::Pipe => {
                let stops_early =
                    ["head", "grep", "rg", "sed", "awk", "read"].contains(&note.program());
                self.script.contains("+opipefail")
                    || self.script.contains("PIPESTATUS")
                    || self.is_optional(note.command)
                    || self.met_closed_pipe && stops_early
            }
            // That is also what `wait` says of a process that is no job.
            Kind::Job if note.code == 127 && !self.missed_program => true,
            Kind::List | Kind::Job => {
                let found_nothing =
                    note.code == 1 && note.command.contains("=$(") && note.command.contains("grep");
                let was_ended = self.kills && matches!(note.code, 130 | 137 | 143);
                self.script.contains("set+e") || found_nothing || was_ended
            }
        }
    }
}
