//! What the binary asks about the past: lists, counts, and the copy for a team.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Gate;
pub(crate) use crate::ledger::{
    Counts, Criterion, Cursor, EntryKind, Heading, Kinds, Listed, Logged, Need, Pushed, Stats,
    TimeToDone,
};
use crate::{
    CheckResult, Contract, ContractPath, Error, Result, Tick, TickFilter,
    ledger::{Ledger, Recent},
    record::{Digest, Evidence, VerdictRecord},
    system::host_name,
    text::{one_line, suggest},
};

impl Gate {
    /// Where the ledger is, with no password.
    pub(crate) fn ledger_name(&self) -> String {
        self.runner.ledger.to_string()
    }

    /// Ticks and events, whoever signed them, with an error for each that does not hold up.
    pub(crate) fn list(&self, filter: &TickFilter) -> Result<Vec<Listed>> {
        self.runner.ledger.list(filter)
    }

    /// Like [`find_tick`](Self::find_tick), whoever signed it.
    pub(crate) fn find_logged(&self, id: &str) -> Result<Logged> {
        self.runner.ledger.logged_tick(id)
    }

    /// A team's ledger has later ones, of other work.
    pub(crate) fn last_tick_here(&self) -> Result<Option<Tick>> {
        let last = TickFilter {
            host: self.runner.ledger.is_shared().then(host_name),
            ..TickFilter::new().limit(1)
        };
        Ok(self.history(&last)?.pop())
    }

    /// Those of the contract that this machine has at a path, the newest first.
    pub(crate) fn ticks_at(&self, path: &ContractPath, limit: u32) -> Result<Vec<Tick>> {
        self.runner.ledger.ticks(Recent::new(path, limit), None)
    }

    pub(crate) fn stats(&self, filter: &TickFilter) -> Result<Stats> {
        self.runner.ledger.stats(filter)
    }

    /// See [`Origin::common_name`](crate::Origin::common_name).
    pub(crate) fn common_name(&self, contract: &Contract) -> String {
        let origin = self.runner.caller.origin(contract.root(), None);
        origin.common_name(contract.name(), contract.root()).into()
    }

    pub(crate) fn days(&self, filter: &TickFilter) -> Result<BTreeMap<Timestamp, Counts>> {
        self.runner.ledger.days(filter)
    }

    /// The name of the repository that ends so, as `shop` does `github.com/acme/shop`.
    pub(crate) fn find_repository(&self, end: &str) -> Result<String> {
        let known = self.runner.ledger.repositories()?;
        if known.iter().any(|name| name == end) {
            return Ok(end.into());
        }
        let fitting = known.iter().filter(|name| {
            name.strip_suffix(end)
                .is_some_and(|start| start.ends_with('/'))
        });
        match Vec::from_iter(fitting.map(String::as_str))[..] {
            [] => Ok(end.into()),
            [name] => Ok(name.into()),
            ref several => Err(Error::Usage(format!(
                "several repositories end in `{}`; {}",
                one_line(end),
                suggest("", several.iter().copied())
            ))),
        }
    }

    /// Whether our ledger has it, and so its evidence.
    pub(crate) fn has_tick(&self, tick: &Tick) -> bool {
        self.runner.ledger.exists() && self.find_logged(tick.id()).is_ok()
    }

    /// One for each check.
    pub(crate) fn evidence(&self, tick: &Tick) -> Result<Vec<Evidence>> {
        tick.evidence_by_check(|digest| self.runner.ledger.evidence(digest))
    }

    /// That of one result, after that of its check's `when` and `each`.
    pub(crate) fn evidence_of(
        &self,
        record: &VerdictRecord,
        check: &CheckResult,
    ) -> Result<Evidence> {
        let surveys = record
            .surveys
            .iter()
            .filter(|survey| survey.check == *check.check());
        let mut all = Evidence::default();
        for digest in surveys
            .map(|survey| survey.evidence)
            .chain([check.evidence])
        {
            all.exchanges
                .extend(self.runner.ledger.evidence(digest)?.exchanges);
        }
        Ok(all)
    }

    /// See [`CheckResult::judged_on`].
    pub(crate) fn judged_on(&self, check: &CheckResult) -> Option<Digest> {
        check.judged_on(|digest| self.runner.ledger.evidence(digest).ok())
    }

    pub(crate) fn reindex(&self) -> Result<()> {
        self.runner.ledger.reindex()
    }

    /// Copies the ledger in the state folder to a server's. Gives that one's name too.
    pub(crate) fn push(&self, url: &str, name: Option<String>) -> Result<(Pushed, String)> {
        let team = Ledger::on_server(&self.state, url, "the address")?;
        let name = match name {
            Some(name) => name,
            None => format!("{}-{}", host_name(), self.public_key()?.id().short()),
        };
        let pushed = Ledger::local(&self.state).push(&team, &name)?;
        Ok((pushed, team.to_string()))
    }
}
