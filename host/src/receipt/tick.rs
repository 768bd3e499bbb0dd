//! A finished tick, and how its statements must fit together.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

#[cfg(feature = "cli")]
use crate::record::{Digest, Evidence};
use crate::{
    CheckResult, Error, Origin, Result, Status, TickId, Verdict,
    error::require,
    keys::Trust,
    record::{
        Base, ResultId, Signed, VerdictRecord,
        task::{self, TaskId},
    },
    text,
};

/// A finished tick: its verdict, its results, and the receipt that proves them.
///
/// One comes only from running a tick, or from verifying a receipt.
#[derive(Clone, Debug)]
pub struct Tick {
    pub(crate) record: VerdictRecord,
    pub(crate) checks: Vec<CheckResult>,
    /// The results in contract order, and the verdict last.
    pub(crate) statements: Vec<Signed>,
}

impl Tick {
    /// The id that `donegate show` takes.
    pub fn id(&self) -> &TickId {
        &self.record.tick
    }

    /// The verdict on the whole contract.
    pub fn verdict(&self) -> Verdict {
        self.record.verdict
    }

    /// Whether the verdict is [`Verdict::Done`].
    pub fn is_done(&self) -> bool {
        self.verdict() == Verdict::Done
    }

    /// The contract's name.
    pub fn contract(&self) -> &str {
        &self.record.contract.name
    }

    /// The value that each variable had.
    pub fn vars(&self) -> &BTreeMap<String, String> {
        &self.record.vars
    }

    /// The value that the host gave each `git.` and `env.` variable.
    pub fn derived(&self) -> &BTreeMap<String, String> {
        &self.record.derived
    }

    /// When the verdict was signed.
    pub fn time(&self) -> SystemTime {
        self.record.link.system_time()
    }

    /// Where it ran, and for whom.
    pub fn origin(&self) -> &Origin {
        &self.record.origin
    }

    /// A result for every check, or for each of its items, in contract order.
    pub fn checks(&self) -> &[CheckResult] {
        &self.checks
    }

    /// The receipt: JSON Lines of DSSE envelopes, the verdict last.
    pub fn receipt(&self) -> String {
        self.statements
            .iter()
            .map(|statement| statement.envelope() + "\n")
            .collect()
    }

    /// The commit that was judged, unless a file differed from it.
    pub fn commit(&self) -> Option<&str> {
        self.record.subjects.commit.as_deref()
    }

    /// The verdict as a Sigstore bundle, which cosign verifies against one of its `subjects`.
    ///
    /// # Errors
    /// [`Error::Refused`] unless it is done, since cosign would verify any verdict alike.
    pub fn sigstore_bundle(&self) -> Result<String> {
        match self.statements.last() {
            Some(verdict) if self.is_done() => Ok(verdict.sigstore_bundle()),
            _ => Err(Error::Refused(format!(
                "the verdict is {}, and only a done one is exported: cosign does not read it",
                self.verdict()
            ))),
        }
    }

    /// What is left to do, in a few lines that an agent can act on. Text that a
    /// probe wrote is quoted, and marked as data.
    pub fn feedback(&self) -> String {
        super::feedback::write(self)
    }

    pub(crate) fn age(&self) -> Duration {
        self.time().elapsed().unwrap_or_default()
    }

    fn required(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| check.required)
    }

    fn count_required(&self, status: Status) -> usize {
        self.required()
            .filter(|check| check.status() == status)
            .count()
    }

    /// The required checks that neither passed nor were skipped.
    pub(crate) fn unmet(&self) -> impl Iterator<Item = &CheckResult> {
        self.required().filter(|check| !check.status().is_met())
    }

    /// Such as `3 of 5 required checks passed`, or `… passed, 2 skipped`.
    pub(crate) fn tally(&self) -> String {
        let passed = self.count_required(Status::Pass);
        let skipped = self.count_required(Status::Skipped);
        let due = text::count(self.required().count() - skipped, "required check");
        match skipped {
            0 => format!("{passed} of {due} passed"),
            _ => format!("{passed} of {due} passed, {skipped} skipped"),
        }
    }

    /// Why it is not done, where no check says that.
    pub(crate) fn objection(&self) -> Option<String> {
        if self.ran_nothing() {
            let why = "no required check ran, so nothing shows that the work is done; \
                       the contract needs one that is never skipped";
            return Some(why.into());
        }
        let lacking = &self.record.subjects.lacking;
        (!lacking.is_empty()).then(|| format!("in `subjects`, {}", text::summarise(lacking)))
    }

    pub(crate) fn ran_nothing(&self) -> bool {
        self.required()
            .all(|check| check.status() == Status::Skipped)
    }

    /// The task that one of its results is for.
    pub(crate) fn task_of(&self, check: &CheckResult) -> Option<&TaskId> {
        let mut tasks = self.record.tasks.iter();
        tasks.find(|ran| check.name.starts_with(&task::prefix(&ran.name)))
    }

    /// What the work was compared with, for each check that asked.
    pub(crate) fn bases(&self) -> impl Iterator<Item = &Base> {
        let surveys = self.record.surveys.iter().map(|survey| &survey.base);
        surveys
            .chain(self.checks.iter().map(|check| &check.base))
            .flatten()
    }

    /// For each result, with that of its check's `when` and `each` before the first one's own.
    #[cfg(feature = "cli")]
    pub(crate) fn evidence_by_check(
        &self,
        find: impl Fn(Digest) -> Result<Evidence>,
    ) -> Result<Vec<Evidence>> {
        let mut surveys = self.record.surveys.iter().peekable();
        let mut all = Vec::new();
        for check in &self.checks {
            let mut evidence = Evidence::default();
            while let Some(survey) = surveys.next_if(|survey| survey.check == *check.check()) {
                evidence.exchanges.extend(find(survey.evidence)?.exchanges);
            }
            evidence.exchanges.extend(find(check.evidence)?.exchanges);
            all.push(evidence);
        }
        Ok(all)
    }

    /// Checks each statement's signature and its place among the others, and works
    /// the verdict out again.
    pub(crate) fn open(statements: Vec<Signed>, trust: &Trust) -> Result<Self> {
        let Some((verdict, results)) = statements.split_last() else {
            return Err(Error::Refused("the receipt is empty".into()));
        };
        let (record, key): (VerdictRecord, _) =
            trust.open(verdict).map_err(in_envelope(results.len()))?;
        require!(
            record.link.signer.key == key.id(),
            "the verdict names another signer than the one who signed it"
        );
        require!(
            results.len() == record.checks.len(),
            "the verdict covers {} results, and there are {}",
            record.checks.len(),
            results.len()
        );

        let same_key = Trust::new([key.clone()]);
        let mut checks = Vec::new();
        for (index, (signed, listed)) in results.iter().zip(&record.checks).enumerate() {
            let result = open_result(signed, listed, &record.tick, &same_key);
            checks.push(result.map_err(in_envelope(index))?);
        }
        let verdict = Verdict::of(&checks, &record.subjects);
        require!(
            verdict == record.verdict,
            "the verdict says {}, but its results make it {verdict}",
            record.verdict
        );
        Ok(Self {
            record,
            checks,
            statements,
        })
    }
}

fn open_result(
    signed: &Signed,
    listed: &ResultId,
    tick: &TickId,
    trust: &Trust,
) -> Result<CheckResult> {
    let (result, _): (CheckResult, _) = trust.open(signed)?;
    require!(result.tick == *tick, "it is a result of another tick");
    require!(
        signed.digest() == listed.result,
        "it is not the result that the verdict has for `{}`",
        listed.name
    );
    require!(
        result.name == listed.name && result.required == listed.required,
        "the verdict has it as another check"
    );
    Ok(result)
}

pub(super) fn in_envelope(index: usize) -> impl Fn(Error) -> Error {
    move |error| Error::Refused(format!("envelope {}: {error}", index + 1))
}
