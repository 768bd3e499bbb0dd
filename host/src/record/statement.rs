//! What is signed: in-toto statements with predicates of our own.
//!
//! The version in a predicate's type is its format version. A later release may
//! add optional fields, and anything more takes a new type.

use std::{collections::BTreeMap, time::SystemTime};

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::{Digest, Identity};
use crate::{Error, Result, error::require, text};

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Statement<P> {
    #[serde(rename = "_type")]
    kind: String,
    subject: Vec<Subject>,
    predicate_type: String,
    predicate: P,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Subject {
    name: String,
    /// By the in-toto name of each algorithm.
    digest: BTreeMap<String, String>,
}

impl Subject {
    pub fn file(name: &str, digest: Digest) -> Self {
        Self {
            name: name.into(),
            digest: [("sha256".into(), digest.into())].into(),
        }
    }

    pub fn commit(id: &str) -> Self {
        Self {
            name: "commit".into(),
            digest: [("gitCommit".into(), id.into())].into(),
        }
    }
}

/// A record that can be signed.
pub(crate) trait Predicate: Serialize + DeserializeOwned {
    const TYPE: &str;

    /// The name and digest of what the statement is about.
    fn subject(&self) -> (&str, Digest);

    /// Those that come after it. They are for other tools: we go by the predicate.
    fn further_subjects(&self) -> Vec<Subject> {
        Vec::new()
    }
}

pub(crate) fn write<P: Predicate>(record: &P) -> String {
    let (name, digest) = record.subject();
    let mut subject = vec![Subject::file(name, digest)];
    subject.extend(record.further_subjects());
    text::json(&Statement {
        kind: STATEMENT_TYPE.into(),
        subject,
        predicate_type: P::TYPE.into(),
        predicate: record,
    })
}

/// For `keys::Trust`, which has checked the signature on these bytes.
pub(crate) fn read<P: Predicate>(payload: &str) -> Result<P> {
    let predicate = predicate_of::<P>(payload)?;
    // Release 0.1.0 signed options of any depth that SQLite would store, which is 1,000.
    let mut reader = serde_json::Deserializer::from_str(predicate.get());
    reader.disable_recursion_limit();
    P::deserialize(&mut reader).map_err(malformed)
}

/// For showing what an unknown key claims. Its depth is limited, since anyone could have written it.
pub(crate) fn read_unverified<P: Predicate>(payload: &str) -> Result<P> {
    serde_json::from_str(predicate_of::<P>(payload)?.get()).map_err(malformed)
}

fn predicate_of<P: Predicate>(payload: &str) -> Result<&RawValue> {
    let (kind, predicate) = parse(payload)?;
    require!(
        kind == P::TYPE,
        "it is a {kind:?} where a {:?} belongs",
        P::TYPE
    );
    Ok(predicate)
}

/// Like [`read`], for the type and the link of a ledger entry of any kind.
pub(crate) fn read_link(payload: &str) -> Result<(String, Link)> {
    let (kind, predicate) = parse(payload)?;
    Ok((
        kind,
        serde_json::from_str(predicate.get()).map_err(malformed)?,
    ))
}

fn parse(payload: &str) -> Result<(String, &RawValue)> {
    let statement: Statement<&RawValue> = serde_json::from_str(payload).map_err(malformed)?;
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Link {
    pub sequence: i64,
    /// The digest of the previous entry's statement.
    pub previous: Option<Digest>,
    pub time: Timestamp,
    pub signer: SignerId,
}

impl Link {
    pub fn system_time(&self) -> SystemTime {
        self.time.try_into().unwrap_or(SystemTime::UNIX_EPOCH)
    }
}

/// Who signed a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SignerId {
    pub name: Identity,
    pub key: Digest,
}
