//! `hook`, `doctor`, `mcp` and `serve`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use super::{
    Exit,
    args::{ContractArg, Deny, Identity, ServerArgs, VarArgs, here, read_token},
    output, progress,
};
use crate::{
    Capability, Contract, Gate,
    harness::{
        Harness,
        doctor::{self, Note},
        hook, install, mcp,
        serve::{self, App, Listener},
    },
    report::terminal::{BAD, GOOD, WARN, paint},
    text::{self, units::parse_duration},
};

/// Answer a harness's stop event: silent on done, and otherwise a block
///
/// It reads the harness's payload from standard input, and runs a fresh tick of the
/// approved contract. With no contract, and none approved here, it does nothing.
#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Example:\n  donegate approve && donegate hook install claude && donegate doctor"
)]
pub(super) struct Hook {
    #[command(subcommand)]
    command: Option<HookCommand>,
    /// The contract [default: the nearest approved one]
    #[arg(long)]
    contract: Option<PathBuf>,
    #[command(flatten)]
    vars: VarArgs,
    /// Our own deadline, which must be under the harness's [default: under its default]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// How many stops in a row to block in one conversation
    #[arg(long, value_name = "BLOCKS", default_value_t = hook::DEFAULT_BUDGET, value_parser = clap::value_parser!(u32).range(1..))]
    budget: u32,
    /// Block with exit code 2 and standard error, for other harnesses
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    deny: Deny,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Subcommand)]
enum HookCommand {
    /// Add the hook to a harness's settings
    #[command(after_help = "Example:\n  donegate hook install codex -- --budget 3")]
    Install {
        #[command(flatten)]
        target: Target,
        /// How long the harness waits for the hook [default: 10m; 30s for hermes]
        #[arg(long, value_name = "TIME", value_parser = parse_duration)]
        timeout: Option<Duration>,
        /// Flags for `donegate hook`
        #[arg(last = true)]
        flags: Vec<String>,
    },
    /// Take the hook out of a harness's settings
    #[command(after_help = "Example:\n  donegate hook uninstall codex")]
    Uninstall(Target),
}

#[derive(Args)]
struct Target {
    /// The harness
    harness: Harness,
    /// Use your own settings, for every project, in place of this folder's
    #[arg(long)]
    user: bool,
}

impl Target {
    fn settings(&self) -> crate::Result<install::Settings> {
        install::Settings::new(self.harness, (!self.user).then(project).as_deref())
    }
}

/// A harness starts at the top of the work tree, or where the contract is.
fn project() -> PathBuf {
    let here = here();
    here.ancestors()
        .find(|folder| {
            folder.join(crate::contract::FILE_NAME).exists() || folder.join(".git").exists()
        })
        .unwrap_or(&here)
        .into()
}

/// A harness would take clap's exit code for leave to stop.
pub(super) fn block_on_bad_flags(error: &clap::Error) -> Option<u8> {
    let arguments: Vec<String> = std::env::args_os()
        .skip(1)
        .map(|argument| argument.to_string_lossy().into())
        .collect();
    let by_hand = std::io::IsTerminal::is_terminal(&std::io::stdin())
        || arguments
            .get(1)
            .is_some_and(|word| word.ends_with("install"));
    if !error.use_stderr() || by_hand || arguments.first()? != "hook" {
        return None;
    }
    let settings = hook::Settings {
        budget: hook::DEFAULT_BUDGET,
        exit_code: arguments.iter().any(|flag| flag == "--exit-code"),
        ..Default::default()
    };
    let mistake = error.to_string();
    Some(hook::run(
        &settings,
        Some(format!(
            "the hook's command line is wrong: {}",
            text::one_line(mistake.split("\n\n").next()?.trim_start_matches("error: "))
        )),
    ))
}

impl Hook {
    pub fn is_a_stop(&self) -> bool {
        self.command.is_none()
    }

    pub fn answer(self) -> u8 {
        let (server, broken) = self.server.server().map_or_else(
            |error| (None, Some(format!("{error:#}"))),
            |server| (server, None),
        );
        let clash = (server.is_some() && !self.deny.deny.is_empty())
            .then(|| "with --server, --deny is its operator's to set".into());
        let broken = broken.or(clash);
        let Self {
            contract,
            timeout: deadline,
            budget,
            exit_code,
            ..
        } = self;
        hook::run(
            &hook::Settings {
                contract,
                vars: self.vars.values(),
                deadline,
                budget,
                exit_code,
                server,
                denied: self.deny.deny,
            },
            broken,
        )
    }

    pub fn run(self) -> Result<Exit> {
        match self.command {
            Some(HookCommand::Install {
                target,
                timeout,
                flags,
            }) => {
                // A slip here would otherwise show only as a block at every stop.
                let hook =
                    Self::augment_args(clap::Command::new("donegate hook").no_binary_name(true));
                hook.try_get_matches_from(
                    ["--timeout", "1s"]
                        .into_iter()
                        .chain(flags.iter().map(String::as_str)),
                )
                .unwrap_or_else(|error| error.exit());
                let settings = target.settings()?;
                let word = if settings.install(timeout, &flags)? {
                    "installed"
                } else {
                    "already installed"
                };
                output::line(format_args!(
                    "{} in {}",
                    paint(GOOD, word),
                    settings.path.display()
                ));
                doctor::silent_skips(target.harness)
                    .iter()
                    .for_each(|skip| {
                        output::line(format_args!("{}: {skip}", paint(WARN, "beware")))
                    });
                output::line("Next: `donegate approve` if you have not, then `donegate doctor`");
            }
            Some(HookCommand::Uninstall(target)) => {
                let settings = target.settings()?;
                output::line(format_args!(
                    "{} {}",
                    if settings.uninstall()? {
                        "removed from"
                    } else {
                        "not installed in"
                    },
                    settings.path.display()
                ));
            }
            None => {}
        }
        Ok(Exit::Done)
    }
}

/// Prove that the installed hook blocks, and name the ways in which a harness skips it
#[derive(Args)]
#[command(after_help = "Example:\n  donegate doctor codex")]
pub(super) struct Doctor {
    /// Only this harness [default: each that has the hook]
    harness: Option<Harness>,
}

impl Doctor {
    pub async fn run(self) -> Result<Exit> {
        let notes = doctor::examine(&Gate::open()?, &project(), self.harness).await?;
        for note in &notes {
            let (label, text) = match note {
                Note::Good(text) => (paint(GOOD, "ok     "), text),
                Note::Bad(text) => (paint(BAD, "problem"), text),
                Note::Beware(text) => (paint(WARN, "beware "), text),
            };
            output::line(format_args!("{label}  {}", text::one_line(text)));
        }
        Ok(Exit::if_holds(
            !notes.iter().any(|note| matches!(note, Note::Bad(_))),
        ))
    }
}

/// Serve an approved contract over MCP, on standard input and output
#[derive(Args)]
#[command(after_help = "Example:\n  claude mcp add donegate -- donegate mcp")]
pub(super) struct Mcp {
    #[command(flatten)]
    contract: ContractArg,
    #[command(flatten)]
    deny: Deny,
    #[command(flatten)]
    identity: Identity,
}

impl Mcp {
    pub async fn run(self) -> Result<Exit> {
        let gate = self.deny.apply(self.identity.gate()).open()?;
        let contract = self.contract.locate(&gate)?;
        mcp::serve(gate, contract).await?;
        Ok(Exit::Done)
    }
}

/// Serve approved contracts over HTTP, so that the agent never holds the key
#[derive(Args)]
#[command(
    after_help = "Example:\n  donegate serve /srv/site/done.toml --socket /run/donegate/gate.sock"
)]
pub(super) struct Serve {
    /// The contracts to register, or their folders [default: the nearest done.toml upwards]
    contracts: Vec<PathBuf>,
    /// The TCP address; port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7683")]
    listen: String,
    /// A Unix socket, in place of TCP; its folder decides who may connect
    #[arg(long, value_name = "PATH", conflicts_with = "listen")]
    socket: Option<PathBuf>,
    /// A file with the bearer token [default: $DONEGATE_TOKEN; else on TCP, one that is made]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Run commands as this other user, which needs root; without it they are denied
    #[arg(long, value_name = "USER")]
    run_as: Option<String>,
    /// How many ticks run at once
    #[arg(long, value_name = "TICKS", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..))]
    max_running: u16,
    /// How many more wait their turn; beyond that the answer is 503
    #[arg(long, value_name = "TICKS", default_value_t = 128)]
    max_waiting: u16,
    #[command(flatten)]
    deny: Deny,
    #[command(flatten)]
    identity: Identity,
}

impl Serve {
    pub async fn run(self) -> Result<Exit> {
        let mut gate = self.deny.apply(self.identity.gate());
        match &self.run_as {
            Some(name) => gate = gate.run_as(name)?,
            None => gate = gate.deny(Capability::Run),
        }
        let gate = gate.open()?;
        let contracts = match self.contracts.as_slice() {
            [] => vec![ContractArg { contract: None }.locate(&gate)?],
            paths => paths
                .iter()
                .map(|path| Contract::locate(path))
                .collect::<crate::Result<_>>()?,
        };
        let mut token = read_token(self.token_file.as_deref())?;
        if token.is_none() && self.socket.is_none() {
            let file = serve::own_token_file(&gate)?;
            output::note(format_args!("the token is in {}", file.display()));
            token = read_token(Some(&file))?;
            ensure!(token.is_some(), "TCP needs a token");
        }
        let settings = serve::Settings {
            contracts,
            token,
            max_running: self.max_running.into(),
            max_waiting: self.max_waiting.into(),
        };
        let app = App::new(gate.clone(), settings)?;
        progress::shown(&gate, async |gate| app.warm(gate).await).await?;
        let listener = match &self.socket {
            Some(path) => Listener::unix(path)?,
            None => Listener::tcp(&self.listen).await?,
        };
        let address = listener.address()?;
        listener
            .serve(app, || output::line(format_args!("listening on {address}")))
            .await;
        Ok(Exit::Done)
    }
}
