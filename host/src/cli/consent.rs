//! Asking before an act that is a person's.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use clap::Args;

use super::{Exit, output};
use crate::report::terminal::{GOOD, paint};

#[derive(Args)]
pub(super) struct Consent {
    /// Do not ask; needed where there is no terminal
    #[arg(long, short)]
    yes: bool,
}

impl Consent {
    /// Asks `question`. On a yes it does `act`, and then prints `done`.
    pub fn confirm(
        &self,
        question: &str,
        done: &str,
        act: impl FnOnce() -> crate::Result<()>,
    ) -> Result<Exit> {
        if !self.yes {
            ensure!(
                io::stdin().is_terminal(),
                "there is no terminal to ask on; read the above, then pass --yes"
            );
            output::print(format!("{question} [y/N] "));
            let mut answer = String::new();
            io::stdin().read_line(&mut answer)?;
            if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
                output::line("nothing changed");
                return Ok(Exit::NotDone);
            }
        }
        act()?;
        output::line(paint(GOOD, done));
        Ok(Exit::Done)
    }
}
