//! Why a statement got no rows, by what can be done about it.

use sqlx_core::Error;

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Failure {
    /// One of our triggers objects.
    #[error("{0}")]
    Rule(String),
    #[error("another program holds its lock")]
    Locked,
    /// A new connection may do better.
    #[error("{0}")]
    Lost(String),
    #[error("{0}")]
    Other(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let refusal = match &error {
            Error::Database(refusal) => refusal,
            Error::Io(cause) => return Self::Lost(cause.to_string()),
            Error::Protocol(_) => return Self::Lost(error.to_string()),
            _ => return Self::Other(error.to_string()),
        };
        let message = refusal.message().to_owned();
        match &*refusal.code().unwrap_or_default() {
            "P0001" => Self::Rule(message),
            // The lock's timeout, and a deadlock with someone who holds a table.
            "55P03" | "40P01" => Self::Locked,
            // The server stops, has crashed, starts, is full, or has ended a session that was idle.
            "57P01" | "57P02" | "57P03" | "53300" | "57P05" | "25P03" => Self::Lost(message),
            state if state.starts_with("08") => Self::Lost(message),
            _ => Self::Other(message),
        }
    }
}
