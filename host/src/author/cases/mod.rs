//! A probe project's `tests/cases.toml`.

mod git;
pub(crate) mod record;
mod stubs;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use toml::{Spanned, Table};

use self::stubs::{Http, Run as Command, Sql, Stubs};
use super::trial;
use crate::{
    Cancel, Error, Gate, Reason, Result, Status,
    probe::ProbeRef,
    record::{MAX_BUNDLE, Outcome, SavedTape},
    system::file,
    text,
    work::{Run, trial::Answers},
};

/// In a project. A case's paths start there.
const FOLDER: &str = "tests";
const FILE_NAME: &str = "cases.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    case: BTreeMap<Spanned<String>, Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Case {
    #[serde(default)]
    options: Table,
    allow: Option<Table>,
    limits: Option<Table>,
    status: Status,
    reason: Option<Reason>,
    /// Text that the message, or a finding with the same outcome as the check, has.
    says: Option<String>,
    /// A recording, which gives every answer.
    tape: Option<PathBuf>,
    #[serde(default)]
    http: Vec<Http>,
    #[serde(default)]
    git: Vec<git::Git>,
    #[serde(default)]
    sql: Vec<Sql>,
    #[serde(default)]
    run: Vec<Command>,
}

/// The cases with their names, in the order of the file.
pub(crate) fn read(project: &Path) -> Result<Vec<(String, Case)>> {
    let path = project.join(FOLDER).join(FILE_NAME);
    let file: File = toml::from_str(&read_toml(&path)?)
        .map_err(|error| Error::Usage(format!("{}: {error}", path.display())))?;
    let mut cases: Vec<_> = file.case.into_iter().collect();
    if cases.is_empty() {
        return Err(Error::Usage(format!(
            "{} has no case; add a [case.NAME] table",
            path.display()
        )));
    }
    cases.sort_by_key(|(name, _)| name.span().start);
    Ok(cases
        .into_iter()
        .map(|(name, case)| (text::one_line(name.get_ref()), case))
        .collect())
}

/// The parser would leave each CR in a string of several lines, such as a body.
fn read_toml(path: &Path) -> Result<String> {
    Ok(file::read_text(path)?.replace("\r\n", "\n"))
}

impl Case {
    /// Gives the run, and how it is not the expected one, if it is not.
    pub async fn run(
        &self,
        gate: &Gate,
        probe: &ProbeRef,
        project: &Path,
        cancel: &Cancel,
    ) -> Result<(Run, Option<String>)> {
        let folder = project.join(FOLDER);
        let stubs = Stubs::of(self, &folder).map_err(Error::Usage)?;
        let answers = match &self.tape {
            Some(_) if !stubs.is_empty() => {
                return Err(Error::Usage(
                    "its `tape` gives every answer; remove that, or its stubs".into(),
                ));
            }
            Some(tape) => Answers::Taped(read_tape(&folder.join(tape))?),
            None => Answers::Stubbed(stubs.answerer()),
        };
        let run = trial::run(gate, probe, &folder, self.keys(&stubs), answers, cancel).await?;
        let strayed = run.recording.strayed.as_ref();
        let strayed = strayed.map(|how| format!("{how}; if that is meant, record the case again"));
        let mismatch = strayed
            .or(stubs.unanswered())
            .or(self.mismatch(&run.outcome));
        Ok((run, mismatch.as_deref().map(text::one_line)))
    }

    /// The keys of the check to run.
    fn keys(&self, stubs: &Stubs) -> Table {
        let mut keys = self.options.clone();
        let allow = self.allow.clone().unwrap_or_else(|| stubs.grants());
        keys.insert("allow".into(), allow.into());
        if let Some(limits) = &self.limits {
            keys.insert("limits".into(), limits.clone().into());
        }
        keys
    }

    fn mismatch(&self, outcome: &Outcome) -> Option<String> {
        let has_reason = self.reason.is_none() || self.reason == outcome.reason;
        if outcome.status != self.status || !has_reason {
            let reason = self
                .reason
                .map(|reason| format!(" ({reason})"))
                .unwrap_or_default();
            return Some(format!(
                "expected {}{reason}, got {}",
                self.status, outcome.status
            ));
        }
        match &self.says {
            Some(wanted) if !says(outcome, wanted) => Some(format!("nothing says {wanted:?}")),
            _ => None,
        }
    }
}

fn says(outcome: &Outcome, wanted: &str) -> bool {
    let passed = outcome.status == Status::Pass;
    outcome
        .findings
        .iter()
        .filter(|finding| finding.passed == passed)
        .flat_map(|finding| [&finding.name, &finding.expected, &finding.observed])
        .chain(&outcome.message)
        .any(|text| text.contains(wanted))
}

fn read_tape(path: &Path) -> Result<SavedTape> {
    SavedTape::parse(&file::read_text_within(path, MAX_BUNDLE)?)
        .map_err(|why| Error::Usage(format!("{}: {why}", path.display())))
}
