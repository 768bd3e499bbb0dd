//! `probe run`.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use toml::{Table, Value};

use super::{
    limits::{LimitArgs, toml_or_string, with_flags},
    locate,
    share::Transfer,
};
use crate::{
    Cancel, Gate, Verdict,
    author::{cases::record::Draft, trial},
    cli::{
        Exit,
        args::{self, TextOrJson, cancel_on_interrupt},
        output, progress,
    },
    probe::ProbeRef,
    record::{Digest, SavedTape},
    report,
    system::random,
    work::{self, trial::Answers},
};

/// Run one probe in the sandbox, and show all that it did; nothing is signed or put in the ledger
#[derive(Args)]
#[command(
    after_help = "Example:\n  donegate probe run my-probe -o path=notes.md \
                  --allow 'read=*.md' --memory 64MiB"
)]
pub(in crate::cli) struct Run {
    /// A built-in's name, a component, a project's folder, or an oci:// reference
    probe: String,
    /// An option; its value is read as TOML, or else as a string
    #[arg(long = "option", short, value_name = "KEY=VALUE", value_parser = args::pair)]
    options: Vec<(String, String)>,
    /// A grant: read=GLOB, http=ORIGIN, git=FOLDER, sql=FILE, run=COMMAND or workspace=true
    #[arg(long, value_name = "KIND=GRANT", value_parser = args::pair)]
    allow: Vec<(String, String)>,
    /// The folder that paths are relative to
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// Save the run as a case of the project, with every answer on a tape
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "recorded")]
    record: Option<String>,
    #[command(flatten)]
    format: TextOrJson,
    #[command(flatten)]
    transfer: Transfer,
    #[command(flatten)]
    limits: LimitArgs,
}

impl Run {
    pub async fn run(self) -> Result<Exit> {
        let gate = Gate::open()?;
        let probe = locate(&self.probe, &self.transfer).await?;
        let draft = self
            .record
            .as_ref()
            .map(|name| draft(&probe, name))
            .transpose()?;
        let cancel = cancel_on_interrupt(&gate);
        let seed = Digest::of(random::<32>()?);
        let answers = Answers::Live {
            seed,
            keep_contents: draft.is_some(),
        };
        let mut run = self.once(&gate, &probe, answers, &cancel).await?;
        run.outcome.message = run.outcome.message.map(with_flags);
        let saved = match draft {
            Some(draft) => Some(self.save(draft, &gate, &probe, seed, &run, &cancel).await),
            None => None,
        };
        // In JSON an error is a document too, and there may be only one.
        if !(self.format.is_json() && matches!(saved, Some(Err(_)))) {
            self.format.print(
                || report::probe::run(&run),
                || report::probe::run_json(&run),
            );
        }
        if let Some(path) = saved.transpose()? {
            output::note(format_args!(
                "saved as a case in {}; its tape has each request and answer whole, so mind any secret before you commit it",
                path.display()
            ));
        }
        Ok(Verdict::fold([run.outcome.status]).into())
    }

    /// Saves a run as a case, if its tape repeats it.
    async fn save(
        &self,
        draft: Draft,
        gate: &Gate,
        probe: &ProbeRef,
        seed: Digest,
        run: &work::Run,
        cancel: &Cancel,
    ) -> Result<PathBuf> {
        let tape = SavedTape::new(
            seed,
            run.recording.evidence.clone(),
            &run.recording.contents,
        );
        let again = self
            .once(gate, probe, Answers::Taped(tape.clone()), cancel)
            .await?;
        ensure!(
            again.recording.strayed.is_none()
                && (again.outcome.status, again.outcome.reason)
                    == (run.outcome.status, run.outcome.reason),
            "this run comes out otherwise from its tape, so it is not saved; record one that ends within its limits"
        );
        Ok(draft.save(self.keys()?, &run.outcome, &tape)?)
    }

    async fn once(
        &self,
        gate: &Gate,
        probe: &ProbeRef,
        answers: Answers,
        cancel: &Cancel,
    ) -> Result<work::Run> {
        let keys = self.keys()?;
        let run = progress::shown(gate, async |gate| {
            trial::run(gate, probe, &self.dir, keys, answers, cancel).await
        });
        Ok(run.await?)
    }

    fn keys(&self) -> Result<Table> {
        let options = self.options.iter();
        let mut keys: Table = options
            .map(|(key, text)| (key.clone(), toml_or_string(text)))
            .collect();
        keys.insert("allow".into(), self.grants()?.into());
        keys.insert("limits".into(), self.limits.table().into());
        Ok(keys)
    }

    fn grants(&self) -> Result<Table> {
        let mut grants = Table::new();
        let mut lists: BTreeMap<_, Vec<Value>> = BTreeMap::new();
        for (kind, grant) in &self.allow {
            let grant = match kind.as_str() {
                "workspace" => {
                    grants.insert(kind.clone(), toml_or_string(grant));
                    continue;
                }
                "run" => shlex::split(grant)
                    .context("a quote in the command never closes")?
                    .into(),
                _ => grant.as_str().into(),
            };
            lists.entry(kind.clone()).or_default().push(grant);
        }
        grants.extend(lists.into_iter().map(|(kind, list)| (kind, list.into())));
        Ok(grants)
    }
}

fn draft(probe: &ProbeRef, name: &str) -> Result<Draft> {
    let project =
        trial::project_of(probe).context("--record saves to a probe's project; name its folder")?;
    Ok(Draft::new(project, name)?)
}
