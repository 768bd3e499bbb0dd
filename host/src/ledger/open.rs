//! From stored rows to records. Only what a trusted key has signed becomes a [`Tick`].

use serde::{Deserialize, Serialize};

use super::{Row, Stored, Tables};
use crate::{
    CheckResult, ContractPath, Error, Event, EventKind, Origin, Result, Tick, Verdict,
    error::require,
    keys::Trust,
    record::{Contents, Digest, Evidence, Link, Predicate, Signed, VerdictRecord, statement},
};

/// A tick or an event, as a list of them has it.
pub(crate) enum Logged {
    Tick(Tick),
    Event(Event),
    /// This and the next name a key that is not trusted. Anyone could have written any of it.
    UnverifiedTick(VerdictRecord, Vec<CheckResult>),
    UnverifiedEvent(Event),
}

/// A tick's verdict, or an event's kind.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum EntryKind {
    Done,
    NotDone,
    Blocked,
    GaveUp,
    Refused,
}

/// What ticks and events both say.
pub(crate) struct Heading<'a> {
    pub kind: EntryKind,
    pub contract: &'a str,
    pub path: &'a ContractPath,
    pub origin: &'a Origin,
    pub link: &'a Link,
}

impl From<Verdict> for EntryKind {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Done => Self::Done,
            Verdict::NotDone => Self::NotDone,
            Verdict::Blocked => Self::Blocked,
        }
    }
}

impl<'a> From<&'a VerdictRecord> for Heading<'a> {
    fn from(record: &'a VerdictRecord) -> Self {
        Self {
            kind: record.verdict.into(),
            contract: &record.contract.name,
            path: &record.contract.path,
            origin: &record.origin,
            link: &record.link,
        }
    }
}

impl<'a> From<&'a Event> for Heading<'a> {
    fn from(event: &'a Event) -> Self {
        Self {
            kind: match event.kind {
                EventKind::GaveUp => EntryKind::GaveUp,
                EventKind::Refused => EntryKind::Refused,
            },
            contract: &event.contract.name,
            path: &event.contract.path,
            origin: &event.origin,
            link: &event.link,
        }
    }
}

impl Logged {
    #[cfg(feature = "cli")]
    pub fn heading(&self) -> Heading<'_> {
        match self {
            Self::Tick(Tick { record, .. }) | Self::UnverifiedTick(record, _) => record.into(),
            Self::Event(event) | Self::UnverifiedEvent(event) => event.into(),
        }
    }

    #[cfg(feature = "cli")]
    pub fn is_verified(&self) -> bool {
        matches!(self, Self::Tick(_) | Self::Event(_))
    }

    pub fn into_tick(self) -> Result<Tick> {
        match self {
            Self::Tick(tick) => Ok(tick),
            _ => Err(Error::Refused(
                "that tick is unverified: no trusted key signed it; \
                 `donegate key trust` takes what `donegate key show` prints for its signer"
                    .into(),
            )),
        }
    }

    /// Of a tick, verified or not.
    pub fn verdict_and_checks(&self) -> Option<(&VerdictRecord, &[CheckResult])> {
        match self {
            Self::Tick(tick) => Some((&tick.record, &tick.checks)),
            Self::UnverifiedTick(record, checks) => Some((record, checks)),
            Self::Event(_) | Self::UnverifiedEvent(_) => None,
        }
    }

    /// Of an event, verified or not.
    pub fn event(&self) -> Option<&Event> {
        match self {
            Self::Event(event) | Self::UnverifiedEvent(event) => Some(event),
            Self::Tick(_) | Self::UnverifiedTick(..) => None,
        }
    }
}

impl Row {
    pub fn has_unknown_key(&self, trust: &Trust) -> bool {
        self.signed.key.is_some_and(|key| !trust.has(key))
    }

    pub fn is_tick_or_event(&self) -> bool {
        [VerdictRecord::TYPE, Event::TYPE].contains(&&*self.kind)
    }

    pub fn open<P: Predicate>(&self, trust: &Trust) -> Result<P> {
        let opened = trust.open(&self.signed);
        Ok(opened.map_err(|error| self.damaged(&error))?.0)
    }

    pub fn damaged(&self, error: &Error) -> Error {
        Error::Refused(format!(
            "entry {} of the ledger does not hold up ({error}); run `donegate ledger verify`",
            self.sequence
        ))
    }
}

impl Stored {
    pub fn tick(&self, trust: &Trust) -> Result<Tick> {
        // Only the entry says which key signed them all.
        let key = self.entry.signed.key;
        let rows = self.results.iter().chain([&self.entry]);
        let statements = rows.map(|row| Signed {
            key,
            ..row.signed.clone()
        });
        Tick::open(statements.collect(), trust)
    }

    pub fn logged(&self, trust: &Trust) -> Result<Logged> {
        let signed = &self.entry.signed;
        let is_event = self.entry.kind == Event::TYPE;
        Ok(match (self.entry.has_unknown_key(trust), is_event) {
            (false, false) => Logged::Tick(self.tick(trust)?),
            (false, true) => Logged::Event(trust.open(signed)?.0),
            (true, false) => self.unverified_tick()?,
            (true, true) => Logged::UnverifiedEvent(statement::read_unverified(&signed.payload)?),
        })
    }

    /// Whoever signed it, its results are those that it lists.
    pub fn claimed_verdict(&self) -> Result<VerdictRecord> {
        let record: VerdictRecord = statement::read_unverified(&self.entry.signed.payload)?;
        let stored = self.results.iter().map(|row| row.signed.digest());
        require!(
            stored.eq(record.checks.iter().map(|listed| listed.result)),
            "its results are not those that its verdict lists"
        );
        Ok(record)
    }

    fn unverified_tick(&self) -> Result<Logged> {
        let record = self.claimed_verdict()?;
        let checks = self
            .results
            .iter()
            .map(|row| statement::read_unverified(&row.signed.payload));
        Ok(Logged::UnverifiedTick(
            record,
            checks.collect::<Result<_>>()?,
        ))
    }
}

impl Tables<'_> {
    /// Evidence or a manifest.
    pub fn content(&self, digest: Digest) -> Result<Vec<u8>> {
        let body = self.evidence(digest)?.unwrap_or_default();
        require!(
            Digest::of(&body) == digest,
            "the evidence {} was edited or removed",
            digest.short()
        );
        Ok(body)
    }

    pub fn manifests(&self, evidence: &Evidence) -> Result<Contents> {
        evidence
            .manifests()
            .map(|digest| Ok((digest, self.content(digest)?.into())))
            .collect()
    }
}
