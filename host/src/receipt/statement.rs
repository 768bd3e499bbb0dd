//! What is signed: in-toto statements with predicates of our own.
//!
//! The version in a predicate's type is its format version. A later release may
//! add optional fields, and anything more takes a new type.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::Signed;
use crate::{
    Error, Finding, PublicKey, Reason, Result, Status, TickId, Verdict,
    contract::Resolved,
    digest::Digest,
    error::require,
    key::{Key, Signer},
    name::CheckName,
    outcome::Outcome,
    text,
};

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Statement<P> {
    #[serde(rename = "_type")]
    kind: String,
    subject: [Subject; 1],
    predicate_type: String,
    predicate: P,
}

#[derive(Serialize, Deserialize)]
struct Subject {
    name: String,
    digest: BTreeMap<String, Digest>,
}

pub(crate) trait Predicate: Serialize + DeserializeOwned {
    const TYPE: &str;

    /// The name and digest of what the statement is about.
    fn subject(&self) -> (&str, Digest);

    fn sign(&self, key: &Key) -> Signed {
        let (name, digest) = self.subject();
        let subject = [Subject {
            name: name.into(),
            digest: [("sha256".into(), digest)].into(),
        }];
        Signed::new(
            text::json(&Statement {
                kind: STATEMENT_TYPE.into(),
                subject,
                predicate_type: Self::TYPE.into(),
                predicate: self,
            }),
            key,
        )
    }

    /// Checks the signature, and only then parses the bytes that it covers.
    fn open<'k>(signed: &Signed, trusted: &'k [PublicKey]) -> Result<(Self, &'k PublicKey)> {
        let key = signed.signer(trusted)?;
        let (kind, predicate) = parse_statement(signed)?;
        require!(
            kind == Self::TYPE,
            "it is a {kind:?} where a {:?} belongs",
            Self::TYPE
        );
        Ok((
            serde_json::from_str(predicate.get()).map_err(malformed)?,
            key,
        ))
    }
}

fn parse_statement(signed: &Signed) -> Result<(String, &RawValue)> {
    let statement: Statement<&RawValue> =
        serde_json::from_str(&signed.payload).map_err(malformed)?;
    require!(
        statement.kind == STATEMENT_TYPE,
        "it is not an in-toto statement, version 1"
    );
    require!(
        statement.predicate_type.ends_with(":v1"),
        "its format, {:?}, is not one that this release reads; upgrade donegate",
        statement.predicate_type
    );
    Ok((statement.predicate_type, statement.predicate))
}

fn malformed(error: serde_json::Error) -> Error {
    Error::Refused(format!(
        "its statement is malformed: {}",
        text::clean(&error.to_string(), 200)
    ))
}

/// A record's place in the ledger. Every entry's predicate has these fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Link {
    pub sequence: i64,
    /// The digest of the previous entry's statement.
    pub previous: Option<Digest>,
    pub time: Timestamp,
    pub signer: Signer,
}

impl Link {
    /// The type and link of any entry, once its signature and signer hold.
    pub fn open(signed: &Signed, trusted: &[PublicKey]) -> Result<(String, Self)> {
        let key = signed.signer(trusted)?;
        let (kind, predicate) = parse_statement(signed)?;
        let link: Self = serde_json::from_str(predicate.get()).map_err(malformed)?;
        require!(
            link.signer.key == key.id(),
            "it names another signer than the one who signed it"
        );
        Ok((kind, link))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ContractId {
    pub name: String,
    pub path: String,
    pub sha256: Digest,
}

impl From<&crate::Contract> for ContractId {
    fn from(contract: &crate::Contract) -> Self {
        Self {
            name: contract.name().into(),
            path: contract.source().path.clone(),
            sha256: contract.source().digest,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProbeId {
    pub name: String,
    pub builtin: bool,
    pub sha256: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ResultId {
    pub name: CheckName,
    pub required: bool,
    /// The digest of the result's statement.
    pub result: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct VerdictRecord {
    pub tick: TickId,
    pub verdict: Verdict,
    pub nonce: Option<String>,
    pub root: String,
    pub contract: ContractId,
    pub vars: BTreeMap<String, String>,
    #[serde(flatten)]
    pub link: Link,
    pub checks: Vec<ResultId>,
}

impl Predicate for VerdictRecord {
    const TYPE: &str = "urn:donegate:verdict:v1";

    fn subject(&self) -> (&str, Digest) {
        (&self.contract.name, self.contract.sha256)
    }
}

/// How one check came out in one tick.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckResult {
    pub(crate) tick: TickId,
    pub(crate) name: CheckName,
    pub(crate) required: bool,
    pub(crate) probe: ProbeId,
    #[serde(flatten)]
    pub(crate) outcome: Outcome,
    #[serde(flatten)]
    pub(crate) resolved: Resolved,
    /// Of the last run, as the evidence is.
    pub(crate) fuel: u64,
    /// Of all runs, and the waits between them.
    pub(crate) duration_us: u64,
    pub(crate) runs: u64,
    pub(crate) evidence: Digest,
}

impl Predicate for CheckResult {
    const TYPE: &str = "urn:donegate:result:v1";

    fn subject(&self) -> (&str, Digest) {
        (&self.name, self.evidence)
    }
}

impl CheckResult {
    /// The check's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The built-in's name, or the path of the custom probe.
    pub fn probe(&self) -> &str {
        &self.probe.name
    }

    /// The criterion in words, if the contract has them.
    pub fn description(&self) -> Option<&str> {
        self.resolved.description.as_deref()
    }

    /// Whether the check counts toward the verdict.
    pub fn is_required(&self) -> bool {
        self.required
    }

    /// How it came out.
    pub fn status(&self) -> Status {
        self.outcome.status
    }

    /// Why it is blocked, if it is.
    pub fn reason(&self) -> Option<Reason> {
        self.outcome.reason
    }

    /// For a check that is blocked or not run: what happened, and what to do.
    pub fn message(&self) -> Option<&str> {
        self.outcome.message.as_deref()
    }

    /// What the probe compared.
    pub fn findings(&self) -> &[Finding] {
        &self.outcome.findings
    }

    /// The fuel that the last run used.
    pub fn fuel(&self) -> u64 {
        self.fuel
    }

    /// The time from the first run's start to the last run's end.
    pub fn duration(&self) -> Duration {
        Duration::from_micros(self.duration_us)
    }

    /// The kind of evidence that this is for closing an item, if any.
    pub(crate) fn closure_kind(&self) -> Option<&'static str> {
        let kind = match self.probe.name.as_str() {
            "command" => "TEST",
            "red-green" => "REPRO",
            _ => return None,
        };
        (self.probe.builtin && self.required && self.status() == Status::Pass).then_some(kind)
    }
}
