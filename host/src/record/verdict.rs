//! Folding results into one verdict, and the record of it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    CheckName, CheckResult, ContractId, Digest, Link, Origin, Predicate, Signed, Status, Subject,
    Subjects, Survey, TickId, task::TaskId,
};

/// What a tick says of the whole contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub enum Verdict {
    /// Every required check passed in this tick, or was skipped, and one at least passed.
    Done,
    /// A required check failed, or did not run.
    NotDone,
    /// No required check failed, but one could not look.
    Blocked,
}

impl Verdict {
    /// The only way to a `done`: it takes a result for every check of the contract.
    pub(crate) fn of(results: &[CheckResult], subjects: &Subjects) -> Self {
        let required = results.iter().filter(|result| result.required);
        match Self::fold(required.map(CheckResult::status)) {
            Self::Done if !subjects.lacking.is_empty() => Self::NotDone,
            verdict => verdict,
        }
    }

    /// The worst status decides.
    pub(crate) fn fold(required: impl IntoIterator<Item = Status>) -> Self {
        match required.into_iter().max_by_key(weight) {
            Some(Status::Pass) => Self::Done,
            Some(Status::Blocked) => Self::Blocked,
            Some(Status::Fail | Status::NotRun | Status::Skipped) | None => Self::NotDone,
        }
    }
}

fn weight(status: &Status) -> u8 {
    match status {
        Status::Skipped => 0,
        Status::Pass => 1,
        Status::NotRun => 2,
        Status::Blocked => 3,
        Status::Fail => 4,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ResultId {
    pub name: CheckName,
    pub required: bool,
    /// The digest of the result's statement.
    pub result: Digest,
}

impl ResultId {
    pub fn new(result: &CheckResult, signed: &Signed) -> Self {
        Self {
            name: result.name.clone(),
            required: result.required,
            result: signed.digest(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct VerdictRecord {
    pub tick: TickId,
    pub verdict: Verdict,
    pub nonce: Option<String>,
    pub root: String,
    pub contract: ContractId,
    pub vars: BTreeMap<String, String>,
    /// The variables that the host filled in, from git and its environment.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub derived: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub surveys: Vec<Survey>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<TaskId>,
    #[serde(default, skip_serializing_if = "Subjects::is_empty")]
    pub subjects: Subjects,
    #[serde(default)]
    pub origin: Origin,
    /// The digest of the manifest of the files under `protect`, if they stayed the same throughout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protected: Option<Digest>,
    /// The same for the whole work tree, where a client on another checkout asked for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Digest>,
    #[serde(flatten)]
    pub link: Link,
    pub checks: Vec<ResultId>,
}

impl VerdictRecord {
    /// Whether release 0.1.0 could read it, so that a ledger of its format can stay so.
    pub fn fits_format_1(&self) -> bool {
        self.surveys.is_empty() && self.subjects.is_empty()
    }

    /// The digest of each piece of evidence that it rests on, with these results.
    pub fn evidence(&self, results: &[CheckResult]) -> impl Iterator<Item = Digest> {
        let surveys = self.surveys.iter().map(|survey| survey.evidence);
        surveys.chain(results.iter().map(|result| result.evidence))
    }
}

impl Predicate for VerdictRecord {
    const TYPE: &str = "urn:donegate:verdict:v1";

    fn subject(&self) -> (&str, Digest) {
        (&self.contract.name, self.contract.fingerprint.digest())
    }

    fn further_subjects(&self) -> Vec<Subject> {
        let commit = self.subjects.commit.as_deref().map(Subject::commit);
        let files = self
            .subjects
            .files
            .iter()
            .map(|(path, digest)| Subject::file(path, *digest));
        commit.into_iter().chain(files).collect()
    }
}
