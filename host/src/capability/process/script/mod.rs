//! Finding the failures that a shell script passes over, as in `pytest | tail` or `lint; test`.
//!
//! `set -e -o pipefail` would change what the script does: under it, `! cat log | grep -q ERROR`
//! can succeed when it finds the word. It also sees nothing in `(lint; test) && deploy`. So the
//! script is parsed, and gets marks that only take notes. It then runs in bash, since sh does not
//! say how each command of a pipe ended.

mod intent;
mod marks;
mod notes;
mod site;
mod syntax;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek, Write},
    thread,
};

use self::{marks::Marked, site::Site};
use super::unprepared;
use crate::{
    record::request::{Command, Fault, HiddenFailure},
    system::task,
};

/// The most that Linux lets `sh -c` have.
const MAX_SCRIPT: usize = 128 << 10;
/// The parser reads a `$(…)` again for each one around it.
const MAX_SUBSTITUTION_DEPTH: usize = 16;
/// The parser recurses, for up to 1,000 levels.
const STACK: usize = 64 << 20;

pub(super) struct Observer<'a> {
    sites: Vec<Site>,
    /// From `$1` on.
    arguments: &'a [String],
    /// The marked script, which can be too long for an argument, a NUL, and then the notes.
    file: File,
}

impl<'a> Observer<'a> {
    /// `None` for a command that is not to be observed, or has nowhere to hide a failure.
    pub async fn start(command: &'a Command) -> Result<Option<Self>, Fault> {
        let [shell, flag, script, rest @ ..] = &command.argv[..] else {
            return Ok(None);
        };
        if !command.observed || shell != "sh" || flag != "-c" || !syntax::has_steps(script) {
            return Ok(None);
        }
        let source = script.clone();
        let Marked { text, sites } = task::blocking(move || mark(&source)).await?;
        Ok(Some(Self {
            sites,
            arguments: rest.get(1..).unwrap_or_default(),
            file: holding(&text).map_err(unprepared)?,
        }))
    }

    /// `-p` keeps bash from reading `$BASH_ENV`, as sh does not. The script starts on line 1.
    pub fn argv(&self) -> Vec<String> {
        let script = r#"eval "$1"; eval "$_dg_script""#;
        let observer = include_str!("observer.sh");
        let start = ["bash", "-p", "-c", script, "sh", observer].map(Into::into);
        [&start, self.arguments].concat()
    }

    pub fn stdin(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    pub fn finish(mut self, stderr: &[u8]) -> io::Result<Vec<HiddenFailure>> {
        self.file.rewind()?;
        let mut file = BufReader::new(self.file);
        file.skip_until(0)?;
        notes::failures(file, &self.sites, &String::from_utf8_lossy(stderr))
    }
}

fn holding(script: &str) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    write!(file, "{script}\0")?;
    file.rewind()?;
    Ok(file)
}

fn mark(script: &str) -> Result<Marked, Fault> {
    if script.len() > MAX_SCRIPT {
        return Err(Fault::TooLarge(
            "the shell string is over 128 KiB; move it to a file".into(),
        ));
    }
    if syntax::substitution_depth(script) > MAX_SUBSTITUTION_DEPTH {
        return Err(Fault::TooLarge(format!(
            "the shell string nests `$(…)` over {MAX_SUBSTITUTION_DEPTH} deep; move it to a file"
        )));
    }
    if script.contains('\0') {
        return Err(Fault::Invalid(
            "the shell string has a NUL character; remove it".into(),
        ));
    }
    let thread = thread::Builder::new().stack_size(STACK);
    task::on_thread(thread, || Marked::new(script))
        .map_err(unprepared)?
        .map_err(|error| {
            Fault::Invalid(format!(
                "cannot read the shell string: {error}; correct it, or set `shell = \"sh\"`"
            ))
        })
}
