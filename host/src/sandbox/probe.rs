//! A loaded probe, and its two exports.

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{
    Job, LoadError, MemoryBudget,
    bindings::donegate::probe::types,
    failure,
    run::{Linked, Usage},
};
use crate::{
    Finding, Location, Reason,
    capability::{Hint, Recording, Source},
    contract::OptionSchema,
    probe::ProbeRef,
    record::{Limits, Outcome, ResolvedCheck},
    text,
};

const MAX_SCHEMA: usize = 256 << 10;

pub(crate) struct Probe {
    pub description: Description,
    pub schema: OptionSchema,
    linked: Linked,
}

/// What a probe says of itself.
#[derive(Serialize, Deserialize)]
pub(crate) struct Description {
    pub name: String,
    pub version: String,
    pub summary: String,
    pub schema: String,
}

/// One run of `check`.
pub(crate) struct Run {
    pub outcome: Outcome,
    pub recording: Recording,
    pub usage: Usage,
}

impl Probe {
    pub(super) fn new(
        probe: &ProbeRef,
        mut description: Description,
        linked: Linked,
    ) -> Result<Self, LoadError> {
        for field in [
            &mut description.name,
            &mut description.version,
            &mut description.summary,
        ] {
            *field = text::one_line(&text::clean(field, 300));
        }
        let schema = match probe {
            _ if description.schema.len() > MAX_SCHEMA => Err("it is too long".into()),
            ProbeRef::Builtin(_) => OptionSchema::builtin(&description.schema),
            ProbeRef::File(_) | ProbeRef::Shared(_) => OptionSchema::new(&description.schema),
        };
        let mut schema = schema.map_err(|why| {
            LoadError::Unusable(format!("its `describe` gives no usable JSON Schema: {why}"))
        })?;
        let mut imports = linked.imports().into_iter();
        schema.is_for_wit_1_0 = imports.any(|name| name.starts_with("donegate:probe/types@1.0."));
        Ok(Self {
            description,
            schema,
            linked,
        })
    }

    /// The interfaces that it imports.
    #[cfg(feature = "cli")]
    pub fn imports(&self) -> Vec<String> {
        self.linked.imports()
    }

    pub async fn check(&self, job: Job) -> Run {
        let broker = job.broker.clone();
        let (result, usage) = self
            .linked
            .run(job, |instance, store, options| {
                Box::pin(instance.call_check(store, options))
            })
            .await;
        tracing::debug!(usage.fuel, usage.peak_memory, ?usage.duration, usage.backtrace, "ran");
        let mut recording = broker.take_recording();
        let result = match recording.failed_look.take() {
            Some(fault) if !broker.stop.is_cancelled() => Ok(Err(fault.into())),
            _ => result,
        };
        let findings = match (recording.flood, result) {
            (Some(flood), _) => Err(Outcome::blocked(Reason::TooLarge, &flood.to_string())),
            (None, Ok(Ok(findings))) => Ok(findings.into_iter().map(Into::into).collect()),
            (None, Ok(Err(error))) => failure::of_error(error),
            (None, Err(trap)) => Err(failure::of_trap(&trap, broker.limits, &recording, &usage)),
        };
        let evidence = &recording.evidence;
        let mut outcome = match (evidence.denial(), findings) {
            (Some(why), _) => Outcome::blocked(Reason::Denied, why),
            (None, Ok(findings)) => Outcome::from_findings(findings, evidence.observed_anything()),
            (None, Err(blocked)) => blocked,
        };
        if let (None, Some(question)) = (outcome.reason, &recording.question) {
            outcome.block(Reason::Review, question);
        }
        match recording.confined.hints.take(outcome.status) {
            Some(Hint::Likely(hint)) => outcome.message = Some(hint),
            Some(Hint::Possible(hint)) => recording.warnings.push(hint),
            None => {}
        }
        Run {
            outcome,
            recording,
            usage,
        }
    }
}

impl From<Outcome> for Run {
    /// For a probe that never started.
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            recording: Recording::default(),
            usage: Usage::default(),
        }
    }
}

impl Linked {
    fn imports(&self) -> Vec<String> {
        super::loader::imported_interfaces(self.pre.instance_pre().component())
    }

    pub async fn describe(
        &self,
        limits: Limits,
        budget: &MemoryBudget,
    ) -> Result<Description, Outcome> {
        let nothing_granted = ResolvedCheck {
            limits,
            ..ResolvedCheck::default()
        };
        let job = Job::new(
            &nothing_granted,
            Source::Nothing,
            CancellationToken::new(),
            [0; 32],
            budget,
        );
        let broker = job.broker.clone();
        let (result, usage) = self
            .run(job, |instance, store, _| {
                Box::pin(instance.call_describe(store))
            })
            .await;
        let recording = broker.take_recording();
        let types::Description {
            name,
            version,
            summary,
            options_schema: schema,
        } = result.map_err(|trap| failure::of_trap(&trap, limits, &recording, &usage))?;
        match recording.evidence.denial() {
            Some(why) => Err(Outcome::blocked(Reason::Denied, why)),
            None => Ok(Description {
                name,
                version,
                summary,
                schema,
            }),
        }
    }
}

impl From<types::Finding> for Finding {
    fn from(finding: types::Finding) -> Self {
        let types::Finding {
            name,
            passed,
            expected,
            observed,
            location,
        } = finding;
        let location =
            location.map(|types::Location { path, line, column }| Location { path, line, column });
        Self {
            name,
            passed,
            expected,
            observed,
            location,
        }
    }
}
