//! The end of a tick: evidence is looked at again, results are signed, and the
//! verdict is folded and recorded.

use std::sync::Arc;

use super::{Running, group::Group, pins, tasks};
use crate::{
    CheckResult, Error, Result, Tick, Verdict,
    capability::Recording,
    contract::AddedTask,
    error::SystemContext,
    ledger::{self, NewTick},
    record::{Contents, Digest, ResultId, Subjects, Survey, VerdictRecord},
    system::task::map_each,
    text,
};

/// Below this many results, starting threads takes longer than signing does.
const SIGN_IN_PARALLEL_FROM: usize = 64;

pub(super) struct Sealed {
    pub tick: Tick,
    /// Every piece of evidence, and every answer that was kept.
    pub contents: Contents,
}

pub(super) async fn seal(running: Arc<Running>, mut groups: Vec<Group>) -> Result<Sealed> {
    let protected = running.protected.as_ref().map(|before| {
        pins::verify_protected(before, &running.plan.contract, &running.world)
            .map(|()| pins::digest(before))
    });
    let unpinned = protected.as_ref().and_then(|same| same.as_ref().err());
    let of_tasks = pins::verify_task_files(&running.plan.contract, &running.world).err();
    let unpinned = unpinned.filter(|_| running.is_pinned).or(of_tasks.as_ref());
    running.world.next_moment();
    let subjects = running.subjects().await;
    running.review(&mut groups, unpinned).await;
    let mut kept = Kept::default();
    let (mut results, mut surveys) = (Vec::new(), Vec::new());
    for (planned, group) in running.plan.checks.iter().zip(groups) {
        for survey in group.surveys {
            surveys.push(Survey {
                check: planned.parsed.name.clone(),
                key: survey.key,
                folder: planned.resolved.folder.clone(),
                grants: survey.grants,
                since: survey.since,
                ran_anyway: survey.ran_anyway,
                base: survey.recording.base.clone(),
                evidence: kept.add(survey.recording),
            });
        }
        for (check, attempt) in group.runs {
            results.push(CheckResult {
                tick: running.id.clone(),
                name: check.name,
                each: check.each,
                required: planned.parsed.required,
                probe: planned.probe_id.clone(),
                outcome: attempt.outcome,
                resolved: check.resolved,
                fuel: attempt.fuel,
                duration_us: attempt.duration.as_micros() as u64,
                runs: attempt.runs,
                base: attempt.recording.base.clone(),
                confinement: attempt.confinement,
                warnings: attempt.recording.warnings.clone(),
                evidence: kept.add(attempt.recording),
            });
        }
    }
    let found = Found {
        results,
        surveys,
        subjects,
        protected: protected.and_then(Result::ok),
    };
    let evidence = Arc::new(kept.evidence);
    let tick = running.record(found, evidence.clone())?;
    // The verdict stands whatever happens here: at worst, a task stays open.
    if tick.is_done()
        && !tick.record.tasks.is_empty()
        && let Err(error) = tasks::finish(&running.runner, &tick)
    {
        tracing::warn!("a task was left open: {error}");
    }
    kept.answers.extend(Arc::unwrap_or_clone(evidence));
    Ok(Sealed {
        tick,
        contents: kept.answers,
    })
}

#[derive(Default)]
struct Kept {
    /// With its manifests. This goes to the ledger.
    evidence: Contents,
    /// These go only to a bundle.
    answers: Contents,
}

impl Kept {
    /// Gives the digest of the recording's evidence.
    fn add(&mut self, mut recording: Recording) -> Digest {
        let json = text::json(&recording.evidence);
        let digest = Digest::of(&json);
        self.evidence.insert(digest, json.into());
        for manifest in recording.evidence.manifests() {
            self.evidence
                .extend(recording.contents.remove_entry(&manifest));
        }
        self.answers.extend(recording.contents);
        digest
    }
}

/// What a verdict is made of, besides what was known as the tick began.
struct Found {
    results: Vec<CheckResult>,
    surveys: Vec<Survey>,
    subjects: Subjects,
    protected: Option<Digest>,
}

impl Running {
    fn record(&self, found: Found, evidence: Arc<Contents>) -> Result<Tick> {
        let Found {
            results,
            surveys,
            subjects,
            protected,
        } = found;
        let key = self.runner.key()?;
        let statements = map_each(results.iter().collect(), SIGN_IN_PARALLEL_FROM, |result| {
            key.sign(result)
        });
        let listed = results
            .iter()
            .zip(&statements)
            .map(|(result, signed)| ResultId::new(result, signed));
        let contract = &self.plan.contract;
        let record = VerdictRecord {
            tick: self.id.clone(),
            verdict: Verdict::of(&results, &subjects),
            subjects,
            nonce: self.nonce.clone(),
            root: contract.root().to_string_lossy().into(),
            contract: contract.id(),
            vars: self.plan.vars.values.clone(),
            derived: self.plan.vars.derived.clone(),
            surveys,
            tasks: contract.tasks().map(AddedTask::signed_id).collect(),
            origin: self.origin.clone(),
            protected,
            files: self.files,
            link: ledger::unplaced(key),
            checks: listed.collect(),
        };
        let tick = NewTick {
            record,
            checks: results,
            results: statements,
            evidence,
            time: None,
        };
        match self.runner.ledger.append_tick(key, tick, &self.cancel) {
            // No rule stands against a tick that we made, so the ledger is not as we left it.
            Err(Error::Refused(rule)) => Err(rule)
                .system_context("record the tick (`donegate ledger verify` looks for damage)"),
            other => other,
        }
    }
}
