//! The command line: a thin layer that turns arguments into calls, and answers into text.

mod approve;
mod args;
mod audit;
mod check;
mod consent;
mod exit;
mod history;
mod hook;
mod item;
mod key;
mod ledger;
mod output;
mod probe;
mod progress;
mod serve;
mod show;
mod start;
mod task;
mod ui;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use self::exit::Exit;
use crate::{Error, system::task::on_own_runtime};

/// Makes "done" something that code mints from evidence.
///
/// A contract, done.toml, names every criterion. A tick runs a sandboxed probe for
/// each, signs the results, and folds them into one verdict.
#[derive(Parser)]
#[command(
    name = "donegate",
    version,
    max_term_width = 100,
    after_help = "\
Example:
  donegate init && donegate check

Exit codes: 0 done, 1 not done, 2 bad usage or contract, 3 blocked.
State is in $DONEGATE_HOME. DONEGATE_LEDGER=postgres://… names a team's ledger.
DONEGATE_LOG=debug logs to stderr."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(start::Init),
    Check(check::Check),
    Status(check::Status),
    Validate(approve::Validate),
    Verify(audit::Verify),
    Replay(audit::Replay),
    Log(history::Log),
    Show(show::Show),
    Stats(history::Stats),
    Ui(ui::Ui),
    #[command(subcommand)]
    Ledger(ledger::Ledger),
    #[command(subcommand)]
    Key(key::Key),
    #[command(subcommand)]
    Item(item::Item),
    #[command(subcommand)]
    Probe(probe::Probe),
    Approve(approve::Approve),
    #[command(subcommand)]
    Task(task::Task),
    Hook(hook::Hook),
    Doctor(hook::Doctor),
    Mcp(serve::Mcp),
    Rpc(serve::Rpc),
    Serve(serve::Serve),
    Warm(start::Warm),
    Precompile(start::Precompile),
    Schema(start::Schema),
    Completions(start::Completions),
}

/// Runs the binary.
pub fn main() -> ExitCode {
    output::start_logging();
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => return refuse_flags(&error),
    };
    match command {
        Command::Hook(hook) if hook.is_a_stop() => hook.answer().into(),
        command => run_and_report(command).into(),
    }
}

/// Clap speaks to a person. A harness and a program each need another answer.
fn refuse_flags(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        error.exit();
    }
    let arguments = Vec::from_iter(std::env::args_os());
    check::remove_old_records(&arguments);
    if let Some(code) = hook::block_on_bad_flags(error) {
        return code.into();
    }
    if arguments.get(1).is_some_and(|command| command == "rpc") {
        return serve::refuse_calls(Error::Usage(output::flag_mistake(error))).into();
    }
    output::bad_flags(error);
    error.exit()
}

fn run_and_report(command: Command) -> Exit {
    match on_own_runtime(run(command)).unwrap_or_else(|error| Err(error.into())) {
        Ok(Exit::Done) if output::was_lost() => Exit::Blocked,
        Ok(exit) => exit,
        Err(error) => {
            output::failure(&error);
            Exit::from(&error)
        }
    }
}

async fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Init(command) => command.run(),
        Command::Check(command) => command.run().await,
        Command::Status(command) => command.run().await,
        Command::Validate(command) => command.run().await,
        Command::Verify(command) => command.run(),
        Command::Replay(command) => command.run().await,
        Command::Log(command) => command.run(),
        Command::Show(command) => command.run(),
        Command::Stats(command) => command.run(),
        Command::Ui(command) => command.run().await,
        Command::Ledger(command) => command.run(),
        Command::Key(command) => command.run(),
        Command::Item(command) => command.run().await,
        Command::Probe(command) => command.run().await,
        Command::Approve(command) => command.run().await,
        Command::Task(command) => command.run().await,
        Command::Hook(command) => command.run(),
        Command::Doctor(command) => command.run().await,
        Command::Mcp(command) => command.run().await,
        Command::Rpc(command) => command.run().await,
        Command::Serve(command) => command.run().await,
        Command::Warm(command) => command.run().await,
        Command::Precompile(command) => command.run().await,
        Command::Schema(command) => command.run().await,
        Command::Completions(command) => command.run(),
    }
}
