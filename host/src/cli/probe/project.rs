//! `probe build` and `probe test`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;

use super::{inspect, limits::LimitArgs};
use crate::{
    Gate, Status,
    author::{build, cases, support, trial},
    cli::{Exit, args::cancel_on_interrupt, output, progress},
    probe::ProbeRef,
    report::terminal::{BAD, GOOD, details, paint},
    text::units::show_size,
};

/// Build a project's probe.wasm with its language's toolchain
#[derive(Args)]
#[command(after_help = "Example:\n  donegate probe build my-probe")]
pub(in crate::cli) struct Build {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    limits: LimitArgs,
}

impl Build {
    pub async fn run(self) -> Result<()> {
        // A slip in a flag should not wait for the build.
        self.limits.limits()?;
        let component = ProbeRef::File(build(&self.dir)?.to_string_lossy().into());
        // Loading it shows now that it is a probe, and warms the cache.
        let built = inspect(component, &self.limits).await?;
        output::line(format_args!(
            "{} {}, {}\nsha256 = \"{}\"",
            paint(GOOD, "built"),
            built.probe,
            show_size(built.size),
            built.digest
        ));
        Ok(())
    }
}

fn build(project: &Path) -> crate::Result<PathBuf> {
    let built = build::build(project, |warning| output::warn(warning));
    if let Some(advice) = support::why_outdated(project) {
        output::note(format_args!("note: {advice}"));
    }
    built
}

/// For a command that must not use a stale component.
#[derive(Args)]
pub(super) struct Rebuild {
    /// Use probe.wasm as it is, even if its sources have changed
    #[arg(long)]
    no_build: bool,
}

impl Rebuild {
    /// `path` is a project's folder, or a component.
    pub fn component(&self, path: &Path) -> Result<ProbeRef> {
        if !self.no_build
            && let Some(why) = build::why_stale(path)
        {
            output::note(format_args!(
                "building, since {why} (--no-build skips this)"
            ));
            build(path)?;
        }
        Ok(trial::locate(&Path::new(".").join(path).to_string_lossy())?)
    }
}

/// Run the cases in a project's tests/cases.toml; a stale probe.wasm is built first
#[derive(Args)]
#[command(after_help = "Example:\n  donegate probe test my-probe")]
pub(in crate::cli) struct Test {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    rebuild: Rebuild,
}

impl Test {
    pub async fn run(self) -> Result<Exit> {
        let cases = cases::read(&self.dir)?;
        let probe = self.rebuild.component(&self.dir)?;
        let gate = Gate::open()?;
        let cancel = cancel_on_interrupt(&gate);
        let mut failed = 0;
        for (name, case) in &cases {
            let (run, mismatch) = progress::shown(&gate, async |gate| {
                case.run(gate, &probe, &self.dir, &cancel).await
            })
            .await
            .with_context(|| format!("case {name}"))?;
            let Some(how) = mismatch else {
                output::line(format_args!("{}   {name}", paint(GOOD, "ok    ")));
                continue;
            };
            failed += 1;
            let evidence = (run.outcome.status == Status::Pass).then_some(&run.recording.evidence);
            output::print(format!(
                "{}   {name}: {how}\n{}",
                paint(BAD, "FAILED"),
                details(&run.outcome, evidence)
            ));
        }
        output::line(format_args!(
            "\n{} passed, {failed} failed",
            cases.len() - failed
        ));
        Ok(Exit::if_holds(failed == 0))
    }
}
