//! `probe`: for people who write probes, or are about to trust one.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use toml::{Table, Value};

use super::{
    Exit,
    args::{self, TextOrJson, cancel_on_interrupt},
    output, progress,
    start::load_builtins,
};
use crate::{
    Gate, Status, Verdict,
    author::{Language, build, cases, scaffold, trial},
    contract::keys::LimitKey,
    probe::ProbeRef,
    report::{
        self,
        terminal::{BAD, GOOD, details, paint},
    },
    text::{show_argv, units::show_size},
    work::trial::Inspection,
};

/// Write, build, try and inspect probes
#[derive(Subcommand)]
#[command(after_help = "Example:\n  donegate probe new my-probe --lang python \
                  && donegate probe build my-probe && donegate check my-probe")]
pub(super) enum Probe {
    /// List the built-in probes
    #[command(after_help = "Example:\n  donegate probe list")]
    List(TextOrJson),
    /// Show a probe's digest, its options and the capabilities that it imports
    #[command(after_help = "Example:\n  donegate probe inspect http-head")]
    Inspect {
        /// A built-in's name, a component, or a project's folder
        probe: String,
        #[command(flatten)]
        format: TextOrJson,
    },
    /// Write a small working probe project
    #[command(after_help = "Example:\n  donegate probe new my-probe --lang js")]
    New {
        /// A new or empty folder
        dir: PathBuf,
        /// The language to write it in
        #[arg(long, value_enum, default_value = "rust")]
        lang: Language,
    },
    /// Build a project's probe.wasm with its language's toolchain
    #[command(after_help = "Example:\n  donegate probe build my-probe")]
    Build(Project),
    Run(Run),
    /// Run the cases in a project's tests/cases.toml against its probe.wasm
    #[command(after_help = "Example:\n  donegate probe test my-probe")]
    Test(Project),
}

#[derive(Args)]
pub(super) struct Project {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl Probe {
    pub async fn run(self) -> Result<Exit> {
        match self {
            Self::List(format) => list(&format).await?,
            Self::Inspect { probe, format } => {
                let probe = inspect(trial::locate(&probe)?).await?;
                format.print(
                    || report::probe::inspection(&probe),
                    || report::probe::inspection_json(&probe),
                );
            }
            Self::New { dir, lang } => {
                scaffold::create(&dir, lang)?;
                let dir = show_argv(&[dir.to_string_lossy().into()]);
                output::line(format_args!(
                    "{} {dir}. Next:\n  donegate probe build {dir}\n  donegate check {dir}",
                    paint(GOOD, "wrote")
                ));
            }
            Self::Build(Project { dir }) => {
                let component = ProbeRef::File(build::build(&dir)?.to_string_lossy().into());
                // Loading it shows now that it is a probe, and warms the cache.
                let Inspection {
                    probe,
                    size,
                    digest,
                    ..
                } = inspect(component).await?;
                output::line(format_args!(
                    "{} {probe}, {}\nsha256 = \"{digest}\"",
                    paint(GOOD, "built"),
                    show_size(size)
                ));
            }
            Self::Run(run) => return run.run().await,
            Self::Test(Project { dir }) => return test(&dir).await,
        }
        Ok(Exit::Done)
    }
}

async fn list(format: &TextOrJson) -> Result<()> {
    let builtins = load_builtins(&Gate::open()?).await?;
    if format.is_json() {
        output::json(&Vec::from_iter(
            builtins.iter().map(report::probe::inspection_json),
        ));
    } else {
        for builtin in &builtins {
            output::line(format_args!("{:12} {}", builtin.probe, builtin.summary));
        }
    }
    Ok(())
}

async fn inspect(probe: ProbeRef) -> crate::Result<Inspection> {
    progress::shown(&Gate::open()?, async |gate| gate.inspect(probe).await).await
}

/// Run one probe in the sandbox, and show all that it did; nothing is signed or recorded
#[derive(Args)]
#[command(
    after_help = "Example:\n  donegate probe run my-probe -o path=notes.md \
                  --allow 'read=*.md' --memory 64MiB"
)]
pub(super) struct Run {
    /// A built-in's name, a component, or a project's folder
    probe: String,
    /// An option; its value is read as TOML, or else as a string
    #[arg(long = "option", short, value_name = "KEY=VALUE", value_parser = args::pair)]
    options: Vec<(String, String)>,
    /// A grant: read=GLOB, http=ORIGIN, git=FOLDER, sql=FILE or run=COMMAND
    #[arg(long, value_name = "KIND=GRANT", value_parser = args::pair)]
    allow: Vec<(String, String)>,
    /// The fuel limit
    #[arg(long)]
    fuel: Option<i64>,
    /// The time limit, such as 2s
    #[arg(long)]
    time: Option<String>,
    /// The memory limit, such as 64MiB
    #[arg(long)]
    memory: Option<String>,
    /// The folder that paths are relative to
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    format: TextOrJson,
}

impl Run {
    fn keys(&self) -> Result<Table> {
        let mut keys: Table = self
            .options
            .iter()
            .map(|(key, text)| (key.clone(), toml_or_string(text)))
            .collect();
        keys.insert("allow".into(), self.grants()?.into());
        keys.insert("limits".into(), self.limits().into());
        Ok(keys)
    }

    fn grants(&self) -> Result<BTreeMap<String, Vec<Value>>> {
        let mut grants: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (kind, grant) in &self.allow {
            let grant = if kind == "run" {
                shlex::split(grant)
                    .context("a quote in the command never closes")?
                    .into()
            } else {
                grant.as_str().into()
            };
            grants.entry(kind.clone()).or_default().push(grant);
        }
        Ok(grants)
    }

    fn limits(&self) -> Table {
        let limits = [
            (LimitKey::Fuel, self.fuel.map(Into::into)),
            (LimitKey::Time, self.time.as_deref().map(toml_or_string)),
            (LimitKey::Memory, self.memory.as_deref().map(toml_or_string)),
        ];
        limits
            .into_iter()
            .filter_map(|(key, limit)| Some((key.to_string(), limit?)))
            .collect()
    }

    async fn run(self) -> Result<Exit> {
        let gate = Gate::open()?;
        let probe = trial::locate(&self.probe)?;
        let keys = self.keys()?;
        let cancel = cancel_on_interrupt(&gate);
        let run = progress::shown(&gate, async |gate| {
            trial::run(gate, &probe, &self.dir, keys, &cancel).await
        })
        .await?;
        self.format.print(
            || report::probe::run(&run),
            || report::probe::run_json(&run),
        );
        Ok(Verdict::fold([run.outcome.status]).into())
    }
}

fn toml_or_string(text: &str) -> Value {
    text.parse().unwrap_or_else(|_| text.into())
}

async fn test(project: &Path) -> Result<Exit> {
    let gate = Gate::open()?;
    let cancel = cancel_on_interrupt(&gate);
    let folder = project.join("tests");
    let cases = cases::read(&folder.join("cases.toml"))?;
    let probe = trial::locate(&Path::new(".").join(project).to_string_lossy())?;
    let mut failed = 0;
    for (name, case) in &cases {
        let run = progress::shown(&gate, async |gate| {
            trial::run(gate, &probe, &folder, case.keys(), &cancel).await
        })
        .await
        .with_context(|| format!("case {name}"))?;
        match case.mismatch(&run.outcome) {
            None => output::line(format_args!("{}   {name}", paint(GOOD, "ok    "))),
            Some(how) => {
                failed += 1;
                let evidence =
                    (run.outcome.status == Status::Pass).then_some(&run.recording.evidence);
                output::print(format!(
                    "{}   {name}: {how}\n{}",
                    paint(BAD, "FAILED"),
                    details(&run.outcome, evidence)
                ));
            }
        }
    }
    output::line(format_args!(
        "\n{} passed, {failed} failed",
        cases.len() - failed
    ));
    Ok(Exit::if_holds(failed == 0))
}
