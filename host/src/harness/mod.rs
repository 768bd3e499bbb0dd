//! Agent harnesses: the stop hook, the MCP server and the HTTP server. None of
//! them runs a contract that has not been approved.

pub(crate) mod approval;
pub(crate) mod client;
pub(crate) mod doctor;
pub(crate) mod hook;
pub(crate) mod install;
pub(crate) mod mcp;
pub(crate) mod serve;

use std::time::Duration;

use crate::outcome::words;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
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

words!(Harness { Claude => "claude", Codex => "codex", Gemini => "gemini", Hermes => "hermes", Cursor => "cursor", Copilot => "copilot" });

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

/// Listens from now on for Ctrl-C, SIGTERM and SIGHUP, and ends at the first.
pub(crate) fn interrupted() -> impl Future<Output = ()> {
    use tokio::signal::unix::{SignalKind, signal};
    let signals = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
    ]
    .map(signal);
    async {
        let [Ok(mut interrupt), Ok(mut terminate), Ok(mut hangup)] = signals else {
            return std::future::pending().await;
        };
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, _ = hangup.recv() => {} }
    }
}
