//! A probe by itself, for its author: the real sandbox, with nothing signed or recorded.

use std::{path::Path, sync::Arc};

use serde_json::Value;
use strum::VariantArray;

use crate::{
    Cancel, Capability, Contract, Error, Result,
    capability::{Source, Stubs, Tape},
    contract::{Needs, Vars, keys::CheckKey},
    probe::{Code, ProbeRef},
    record::{Digest, Limits, SavedTape},
    sandbox::{Job, LoadError, MemoryBudget, Run},
    system::random,
    tick::{self, Plan, Runner},
};

/// The interfaces through which a probe can ask for each capability.
const INTERFACES: [(&str, Capability); 8] = [
    ("donegate:probe/files", Capability::Read),
    ("wasi:filesystem/", Capability::Read),
    ("donegate:probe/http", Capability::Http),
    ("wasi:http/outgoing-handler", Capability::Http),
    ("donegate:probe/git", Capability::Git),
    ("donegate:probe/sql", Capability::Sql),
    ("donegate:probe/process", Capability::Run),
    ("donegate:probe/workspace", Capability::Run),
];

/// Where a run's answers come from.
pub(crate) enum Answers {
    Live {
        seed: Digest,
        /// Keep each whole, for a tape.
        keep_contents: bool,
    },
    Stubbed(Stubs),
    Taped(SavedTape),
}

/// What can be learnt of a probe without running a check.
pub(crate) struct Inspection {
    pub probe: ProbeRef,
    pub digest: Digest,
    pub size: u64,
    /// This and the next four are the probe's own words.
    pub name: String,
    pub version: String,
    pub summary: String,
    pub options: Value,
    pub needs: Option<std::result::Result<Needs, String>>,
    pub imports: Vec<String>,
}

impl Inspection {
    /// Those that it could ask for.
    pub fn capabilities(&self) -> Vec<Capability> {
        let imported = INTERFACES
            .iter()
            .filter(|(interface, _)| self.has_import(interface));
        let mut kinds: Vec<Capability> = imported.map(|(_, kind)| *kind).collect();
        kinds.dedup();
        kinds
    }

    /// Those that a contract would take for the host's keys. Three of those keys reach a probe too.
    pub fn shadowed_options(&self) -> impl Iterator<Item = &CheckKey> {
        let keys = CheckKey::VARIANTS.iter();
        keys.filter(|key| {
            !matches!(
                key,
                CheckKey::Capture | CheckKey::Confine | CheckKey::Publisher
            )
        })
        .filter(|key| self.options["properties"].get(key.to_string()).is_some())
    }

    /// How a check's options are not the probe's, by their names.
    pub fn mismatches(&self, options: &Value) -> Vec<String> {
        let mut mismatches = Vec::new();
        let required = self.options["required"].as_array().into_iter().flatten();
        for key in required.filter_map(Value::as_str) {
            if options.get(key).is_none() {
                mismatches.push(format!("lacks `{key}`"));
            }
        }
        let is_closed = self.options["additionalProperties"] == false
            && self.options.get("patternProperties").is_none();
        if is_closed && let Some(given) = options.as_object() {
            for key in given.keys() {
                if self.options["properties"].get(key).is_none() {
                    mismatches.push(format!("sets `{key}`, which is no option"));
                }
            }
        }
        mismatches
    }

    pub fn has_import(&self, prefix: &str) -> bool {
        self.imports.iter().any(|import| import.starts_with(prefix))
    }
}

pub(crate) async fn inspect(
    runner: &Runner,
    probe: ProbeRef,
    limits: Limits,
) -> Result<Inspection> {
    let code = Code::read(&probe, Path::new(""), &runner.access.state).map_err(Error::Usage)?;
    inspect_code(runner, &code, limits).await
}

pub(super) async fn inspect_code(
    runner: &Runner,
    code: &Code,
    limits: Limits,
) -> Result<Inspection> {
    let probe = code.probe.clone();
    let memory = MemoryBudget::new(limits.memory);
    let loading = tick::load(
        runner.sandbox.loader()?,
        code,
        limits,
        &memory,
        &runner.observer,
    );
    let loaded = loading.await.map_err(|error| match error {
        LoadError::Unusable(why) => Error::Usage(format!("{probe}: {why}")),
        LoadError::Blocked(outcome) => Error::Refused(format!("{probe}: {}", outcome.headline())),
    })?;
    Ok(Inspection {
        probe,
        digest: code.digest,
        size: code.size,
        name: loaded.description.name.clone(),
        version: loaded.description.version.clone(),
        summary: loaded.description.summary.clone(),
        options: loaded.schema.json.clone(),
        needs: loaded.schema.needs(&Value::Null),
        imports: loaded.imports(),
    })
}

/// Runs a contract's first check once.
pub(crate) async fn run(
    runner: &Runner,
    contract: &Contract,
    answers: Answers,
    cancel: &Cancel,
) -> Result<Run> {
    let planning = Plan::read(runner, contract, Vars::default());
    let plan = cancel
        .0
        .run_until_cancelled(planning)
        .await
        .ok_or(Error::Cancelled)??;
    let world = runner.access.world(contract)?;
    world.hide_from_commands(plan.secret_variables());
    let (source, seed) = match answers {
        Answers::Live {
            seed,
            keep_contents,
        } => (
            Source::Live {
                world,
                keep_contents,
            },
            seed.bytes(),
        ),
        Answers::Stubbed(stubs) => (Source::Stubbed { world, stubs }, random()?),
        Answers::Taped(saved) => {
            let contents = Arc::new(saved.contents());
            let tape = Tape::new(saved.evidence, contents);
            (Source::Replay(tape.into()), saved.seed.bytes())
        }
    };
    let check = &plan.checks[0];
    let probe = match &check.probe {
        Ok(probe) => probe,
        Err(blocked) => return Ok(blocked.clone().into()),
    };
    let stop = cancel.0.child_token();
    let job = Job::new(&check.resolved, source, stop, seed, &plan.memory);
    let run = probe.check(job).await;
    if cancel.0.is_cancelled() {
        return Err(Error::Cancelled);
    }
    Ok(run)
}
