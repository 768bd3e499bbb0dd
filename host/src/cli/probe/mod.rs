//! `probe`: for people who write probes, or are about to trust one.

mod limits;
mod project;
mod run;
mod share;

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use self::{
    limits::LimitArgs,
    project::{Build, Test},
    run::Run,
    share::{Push, Transfer, Update},
};
use super::{Exit, args::TextOrJson, output, progress, start::load_builtins};
use crate::{
    Gate,
    author::{Language, build, scaffold, trial},
    probe::ProbeRef,
    report::{
        self,
        terminal::{GOOD, paint},
    },
    text::show_argv,
    work::trial::Inspection,
};

/// Write, build, try, inspect and share probes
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
        /// A built-in's name, a component, a project's folder, or an oci:// reference
        probe: String,
        #[command(flatten)]
        format: TextOrJson,
        #[command(flatten)]
        transfer: Transfer,
        #[command(flatten)]
        limits: LimitArgs,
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
    Build(Build),
    Run(Run),
    Test(Test),
    Push(Push),
    Update(Update),
}

impl Probe {
    pub async fn run(self) -> Result<Exit> {
        match self {
            Self::List(format) => list(&format).await?,
            Self::Inspect {
                probe,
                format,
                transfer,
                limits,
            } => {
                let probe = inspect(locate(&probe, &transfer).await?, &limits).await?;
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
            Self::Build(build) => build.run().await?,
            Self::Run(run) => return run.run().await,
            Self::Test(test) => return test.run().await,
            Self::Push(push) => push.run().await?,
            Self::Update(update) => update.run().await?,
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

/// A reference is pulled. A project that is stale is used as it is, with a warning.
async fn locate(name: &str, transfer: &Transfer) -> Result<ProbeRef> {
    let probe = trial::locate(name)?;
    if let Some(shared) = probe.as_shared() {
        let (gate, reference) = (Gate::open()?, &shared.reference);
        let (stored, sha256) = gate.sharing(transfer.timeout).pull(reference).await?;
        output::note(format_args!(
            "{reference} is {} now; no lock or `publisher` counts here",
            sha256.short()
        ));
        return Ok(stored);
    }
    if let Some(why) = trial::project_of(&probe).and_then(build::why_stale) {
        output::warn(format_args!(
            "{why}; `donegate probe build` builds it again"
        ));
    }
    Ok(probe)
}

async fn inspect(probe: ProbeRef, limits: &LimitArgs) -> crate::Result<Inspection> {
    let limits = limits.limits()?;
    let inspected = progress::shown(&Gate::open()?, async |gate| {
        gate.inspect(probe, limits).await
    })
    .await;
    let probe = inspected.map_err(limits::error_with_flags)?;
    for key in probe.shadowed_options() {
        output::warn(format_args!(
            "the probe never gets its option `{key}`, which is a check's own key; rename it"
        ));
    }
    Ok(probe)
}
