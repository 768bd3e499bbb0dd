//! `hook` and `doctor`.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use super::{
    Exit,
    args::{Deny, ServerArgs, VarArgs, here},
    output,
};
use crate::{
    Contract, Gate,
    contract::FILE_NAME,
    hook::{
        self, Harness, Program, SettingsFile,
        doctor::{self, Note},
    },
    report::terminal::{BAD, GOOD, WARN, paint},
    serve::Client,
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
    #[arg(long, value_name = "BLOCKS", default_value_t = hook::DEFAULT_BUDGET)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    budget: u32,
    /// Block with exit code 2 and standard error, for other harnesses
    #[arg(long)]
    exit_code: bool,
    /// Note the start of a turn, and answer nothing
    #[arg(long)]
    start: bool,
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
        /// Gate each subagent's stop too
        #[arg(long)]
        subagents: bool,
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
    fn settings(&self) -> crate::Result<SettingsFile> {
        SettingsFile::new(self.harness, (!self.user).then(project).as_deref())
    }
}

/// A harness starts at the top of the work tree, or where the contract is that is no member.
fn project() -> PathBuf {
    let here = here();
    let found = here
        .ancestors()
        .find(|folder| folder.join(FILE_NAME).exists() || folder.join(".git").exists())
        .unwrap_or(&here);
    if found.join(FILE_NAME).exists()
        && let Some(top) = Contract::nearest_whole(found)
    {
        return top.parent().unwrap_or(found).into();
    }
    found.into()
}

/// A harness would take clap's exit code for leave to stop.
pub(super) fn block_on_bad_flags(error: &clap::Error) -> Option<u8> {
    let arguments: Vec<String> = std::env::args_os()
        .skip(1)
        .map(|argument| argument.to_string_lossy().into())
        .collect();
    let by_hand = io::stdin().is_terminal()
        || arguments
            .get(1)
            .is_some_and(|word| word == "install" || word == "uninstall");
    if by_hand || arguments.first()? != "hook" {
        return None;
    }
    let options = hook::Options {
        budget: hook::DEFAULT_BUDGET,
        exit_code: arguments.iter().any(|flag| flag == "--exit-code"),
        is_start: arguments.iter().any(|flag| flag == "--start"),
        ..hook::Options::default()
    };
    let mistake = output::flag_mistake(error);
    let broken = format!("the hook's command line is wrong: {mistake}");
    Some(hook::answer(&options, Some(broken)))
}

impl Hook {
    pub fn is_a_stop(&self) -> bool {
        self.command.is_none()
    }

    pub fn answer(self) -> u8 {
        let (server, broken) = match self.client() {
            Ok(server) => (server, None),
            Err(error) => (None, Some(format!("{error:#}"))),
        };
        let options = hook::Options {
            contract: self.contract,
            vars: self.vars.values(),
            deadline: self.timeout,
            budget: self.budget,
            exit_code: self.exit_code,
            is_start: self.start,
            server,
            denied: self.deny.deny,
        };
        hook::answer(&options, broken)
    }

    fn client(&self) -> Result<Option<Client>> {
        let client = self.server.client()?;
        ensure!(
            client.is_none() || self.deny.deny.is_empty(),
            "with --server, --deny is its operator's to set"
        );
        Ok(client)
    }

    pub fn run(self) -> Result<Exit> {
        match self.command {
            Some(HookCommand::Install {
                target,
                timeout,
                subagents,
                flags,
            }) => install(&target, timeout, subagents, &flags)?,
            Some(HookCommand::Uninstall(target)) => {
                let settings = target.settings()?;
                let words = if settings.uninstall()? {
                    "removed from"
                } else {
                    "not installed in"
                };
                output::line(format_args!("{words} {}", settings.path.display()));
            }
            None => {}
        }
        Ok(Exit::Done)
    }
}

fn install(
    target: &Target,
    timeout: Option<Duration>,
    subagents: bool,
    flags: &[String],
) -> Result<()> {
    // A slip here would otherwise show only as a block at every stop.
    let parser = Hook::augment_args(clap::Command::new("donegate hook").no_binary_name(true));
    let arguments = ["--timeout", "1s"]
        .into_iter()
        .chain(flags.iter().map(String::as_str));
    if let Err(error) = parser.try_get_matches_from(arguments) {
        error.exit();
    }
    let settings = target.settings()?;
    let program = Program::settle()?;
    if program.is_copy {
        output::line(format_args!(
            "The hook starts a copy of donegate, {}. Install again after an upgrade.",
            program.path.display()
        ));
    }
    let words = if settings.install(&program, timeout, subagents, flags)? {
        "installed"
    } else {
        "already installed"
    };
    output::line(format_args!(
        "{} in {}",
        paint(GOOD, words),
        settings.path.display()
    ));
    for skip in target.harness.profile().silent_skips {
        output::line(format_args!("{}: {skip}", paint(WARN, "beware")));
    }
    output::line("Next: `donegate approve` if you have not, then `donegate doctor`");
    Ok(())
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
