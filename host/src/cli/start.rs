//! `init`, `warm`, `precompile`, `schema` and `completions`: getting set up.

use std::{fs, io::Write, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, CommandFactory};
use futures_util::future::try_join_all;

use super::{Cli, Exit, output, progress};
use crate::{
    Contract, Gate,
    author::{init, schema},
    contract::FILE_NAME,
    probe::{ProbeRef, builtin},
    record::Limits,
    report::terminal::{GOOD, paint},
    system::file,
    text,
    work::trial::Inspection,
};

/// Write a first contract from what the project has
#[derive(Args)]
#[command(after_help = "Example:\n  donegate init")]
pub(super) struct Init {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl Init {
    pub fn run(self) -> Result<Exit> {
        let path = self.dir.join(FILE_NAME);
        ensure!(
            path.symlink_metadata().is_err(),
            "{} exists, and is left as it is; edit it, or move it away",
            path.display()
        );
        let contract = init::contract(&self.dir)?;
        fs::create_dir_all(&self.dir)
            .and_then(|()| fs::File::create_new(&path)?.write_all(contract.as_bytes()))
            .with_context(|| format!("cannot write {}", path.display()))?;
        output::line(format_args!(
            "{contract}\n{} {}. Next:",
            paint(GOOD, "wrote"),
            path.display()
        ));
        for (number, step) in (1..).zip(init::next_steps(&self.dir)) {
            output::line(format_args!("  {number}. {step}"));
        }
        Ok(Exit::Done)
    }
}

/// Compile probes now, so that no tick has to; for building an image
///
/// This makes no signing key, so the image holds none.
#[derive(Args)]
#[command(after_help = "Example:\n  DONEGATE_HOME=/var/lib/donegate donegate warm")]
pub(super) struct Warm {
    /// Compile only the probes of these contracts [default: every built-in]
    contracts: Vec<PathBuf>,
}

impl Warm {
    pub async fn run(self) -> Result<Exit> {
        let gate = Gate::open()?;
        let mut count = if self.contracts.is_empty() {
            load_builtins(&gate).await?.len()
        } else {
            0
        };
        for path in &self.contracts {
            let contract = Contract::load(path)?;
            let proposal =
                progress::shown(&gate, async |gate| gate.propose(&contract, [].into()).await)
                    .await?;
            count += proposal.plan.probes.iter().count();
        }
        output::line(format_args!(
            "{}: {}, with {} as the cache",
            paint(GOOD, "warm"),
            text::count(count, "probe"),
            gate.state().cache().display()
        ));
        Ok(Exit::Done)
    }
}

/// Write the built-ins as native code, for packages/build to link into the binary
#[derive(Args)]
#[command(hide = true)]
pub(super) struct Precompile {
    /// This machine's target triple
    target: String,
    /// Where to write them
    file: PathBuf,
}

impl Precompile {
    pub async fn run(self) -> Result<Exit> {
        file::save(&self.file, Gate::open()?.precompile(&self.target).await?)?;
        Ok(Exit::Done)
    }
}

pub(super) async fn load_builtins(gate: &Gate) -> crate::Result<Vec<Inspection>> {
    let builtins = builtin::names().map(|name| ProbeRef::Builtin(name.into()));
    progress::shown(gate, async |gate| {
        try_join_all(builtins.map(|probe| gate.inspect(probe, Limits::default()))).await
    })
    .await
}

/// Print the JSON Schema of a contract, for completion in an editor
#[derive(Args)]
#[command(after_help = "Example:\n  donegate schema > done.schema.json\n\n\
                  Then start done.toml with the line\n  #:schema ./done.schema.json")]
pub(super) struct Schema {}

impl Schema {
    pub async fn run(self) -> Result<Exit> {
        let probes = load_builtins(&Gate::open()?).await?;
        output::line(format_args!("{:#}", schema::contract(&probes)));
        Ok(Exit::Done)
    }
}

/// Print a completion script for a shell
#[derive(Args)]
#[command(after_help = "Example:\n  donegate completions bash \
                  > ~/.local/share/bash-completion/completions/donegate")]
pub(super) struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "donegate", &mut script);
        output::print(String::from_utf8_lossy(&script));
        Ok(Exit::Done)
    }
}
