//! What the index keeps of one entry.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::{
    CheckResult, ContractPath, Event, Origin, Reason, Status,
    keys::Trust,
    ledger::{
        Logged, Row, Stored, Tables,
        open::{EntryKind, Heading},
        sql::Value,
    },
    record::{ApprovalRecord, Digest, Evidence, Link, Predicate, VerdictRecord, statement},
    text,
};

/// An index has a limit on the size of a row.
const MAX_NAME: usize = 400;

/// What the `tests` probe expects, where it objects to a suite that is green as it stands.
const CHEATS: [&str; 5] = [
    "it passes as the base has it",
    "a test that we planted with false claims fails",
    "it runs to its end",
    "each file of tests runs to its end",
    "the held-out test passes",
];

/// Where an entry is from, in the terms that it is counted by. What it lacks is empty.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub(in crate::ledger) struct Source {
    pub key: String,
    pub signer: String,
    pub repository: String,
    pub host: String,
    pub harness: String,
    /// Its [common name](Origin::common_name).
    pub contract: String,
}

#[derive(Default)]
pub(in crate::ledger) struct Facts {
    pub time: Timestamp,
    /// `None` for an approval, which is not listed or counted.
    pub kind: Option<EntryKind>,
    pub source: Source,
    /// The contract's own.
    pub name: String,
    pub path: String,
    pub branch: String,
    pub conversation: String,
    pub needs_review: bool,
    pub is_cheat: bool,
    /// The checks, and their items, that neither passed nor were skipped.
    pub unmet: BTreeSet<String>,
    /// The criteria that failed or were blocked.
    pub failed: BTreeSet<String>,
    pub sightings: Vec<Sighting>,
}

/// How a check came out on some evidence. The other result on the same makes it flaky.
pub(in crate::ledger) struct Sighting {
    pub criterion: String,
    pub evidence: Digest,
    pub passed: bool,
}

impl Source {
    pub fn values(&self) -> [Value; 6] {
        let Self {
            key,
            signer,
            repository,
            host,
            harness,
            contract,
        } = self;
        [key, signer, repository, host, harness, contract].map(Value::from)
    }
}

impl Facts {
    pub fn of_tick(
        record: &VerdictRecord,
        checks: &[CheckResult],
        find: impl Fn(Digest) -> Option<Evidence>,
    ) -> Self {
        let mut facts = Self::of_heading(&record.into());
        for check in checks {
            let (criterion, status) = (check.check(), check.status());
            if !status.is_met() {
                facts.unmet.extend([name(check.name()), name(criterion)]);
            }
            if matches!(status, Status::Fail | Status::Blocked) {
                facts.failed.insert(name(criterion));
            }
            facts.needs_review |= check.required && check.reason() == Some(Reason::Review);
            facts.is_cheat |= is_cheat(check);
            if let Some(evidence) = check.judged_on(&find) {
                facts.sightings.push(Sighting {
                    criterion: name(criterion),
                    evidence,
                    passed: status == Status::Pass,
                });
            }
        }
        facts
    }

    pub fn of_event(event: &Event) -> Self {
        Self::of_heading(&event.into())
    }

    pub fn of_approval(approval: &ApprovalRecord) -> Self {
        let contract = &approval.contract;
        Self::new(
            &contract.name,
            &contract.path,
            &approval.origin,
            &approval.link,
        )
    }

    /// `None` for an entry of an item or a task.
    pub fn of_stored(tables: &Tables<'_>, stored: &Stored, trust: &Trust) -> Option<Self> {
        if !stored.entry.is_tick_or_event() {
            return Self::of_other(&stored.entry, trust);
        }
        if let Ok(logged) = stored.logged(trust) {
            return Some(Self::of_logged(tables, &logged));
        }
        // It is listed, so that `log` names it, and under no key, so that it never counts.
        let mut facts = match stored.logged(&Trust::new([])) {
            Ok(claimed) => Self::of_logged(tables, &claimed),
            Err(_) => Self {
                kind: Some(EntryKind::NotDone),
                ..Self::default()
            },
        };
        facts.source.key.clear();
        Some(facts)
    }

    #[cfg(feature = "cli")]
    pub fn of_walked(
        tables: &Tables<'_>,
        entry: &crate::ledger::audit::Walked,
        trust: &Trust,
    ) -> Option<Self> {
        match &entry.logged {
            Some(logged) => Some(Self::of_logged(tables, logged)),
            None => Self::of_other(&entry.stored.entry, trust),
        }
    }

    fn of_logged(tables: &Tables<'_>, logged: &Logged) -> Self {
        let find = |digest| Evidence::parse(&tables.content(digest).ok()?).ok();
        match logged.verdict_and_checks() {
            Some((record, checks)) => Self::of_tick(record, checks, find),
            None => logged.event().map(Self::of_event).unwrap_or_default(),
        }
    }

    fn of_other(row: &Row, trust: &Trust) -> Option<Self> {
        if row.kind != ApprovalRecord::TYPE {
            return None;
        }
        let approval = if row.has_unknown_key(trust) {
            statement::read_unverified(&row.signed.payload)
        } else {
            row.open(trust)
        };
        Some(Self::of_approval(&approval.ok()?))
    }

    fn of_heading(heading: &Heading<'_>) -> Self {
        Self {
            kind: Some(heading.kind),
            ..Self::new(heading.contract, heading.path, heading.origin, heading.link)
        }
    }

    /// Work outside any repository, or from before that was recorded, goes by its folder.
    fn new(contract: &str, path: &ContractPath, origin: &Origin, link: &Link) -> Self {
        let word = |part: &Option<String>| name(part.as_deref().unwrap_or_default());
        let folder = path.folder().to_string_lossy();
        Self {
            time: link.time,
            source: Source {
                key: link.signer.key.into(),
                signer: link.signer.name.to_string(),
                repository: name(origin.repository.as_deref().unwrap_or(&folder)),
                host: word(&origin.host),
                harness: word(&origin.harness),
                contract: name(origin.common_name(contract, path.folder())),
            },
            name: name(contract),
            path: id(&path),
            branch: word(&origin.branch),
            conversation: word(&origin.conversation),
            ..Self::default()
        }
    }
}

fn is_cheat(check: &CheckResult) -> bool {
    let mut failures = check.findings().iter().filter(|finding| !finding.passed);
    check.probe.builtin
        && check.probe() == "tests"
        && failures.any(|finding| CHEATS.contains(&&*finding.expected))
}

/// A name as the index has it, and so as a filter must.
pub(super) fn name(text: &str) -> String {
    text::one_line(&text::clean(text, MAX_NAME))
}

/// A short stand-in for any value, where only equality matters.
pub(super) fn id(value: &impl serde::Serialize) -> String {
    hex::encode(&Digest::of(text::json(value)).bytes()[..12])
}
