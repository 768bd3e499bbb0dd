//! Agent harnesses: the stop hook, the MCP server and the HTTP server. None of
//! them runs a contract that has not been approved.

pub(crate) mod client;
pub(crate) mod doctor;
pub(crate) mod hook;
pub(crate) mod install;
pub(crate) mod mcp;
pub(crate) mod serve;

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Harness {
    #[value(alias = "claude-code")]
    Claude,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
    Hermes,
    Cursor,
    Copilot,
}

impl Harness {
    /// How long it waits for a hook when its settings do not say. After that it lets the agent stop.
    pub fn default_timeout(self) -> Duration {
        Duration::from_secs(match self {
            Self::Claude | Self::Codex => 600,
            Self::Gemini => 60,
            Self::Hermes | Self::Cursor | Self::Copilot => 30,
        })
    }
}

/// Our own deadline, within a harness's: there must be time left to stop the
/// checks, record the tick and answer.
pub(crate) fn deadline_within(timeout: Duration) -> Duration {
    timeout
        .saturating_sub(Duration::from_secs(5))
        .max(timeout / 2)
}
