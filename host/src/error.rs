//! What can go wrong around a tick. A probe's failure is an outcome, not an error.

use std::fmt::Display;

use crate::ContractError;

/// The result of a donegate call.
pub type Result<T> = std::result::Result<T, Error>;

/// Why there is no verdict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The contract cannot run as it is written.
    #[error(transparent)]
    Contract(#[from] ContractError),
    /// An argument is wrong.
    #[error("{0}")]
    Usage(String),
    /// A receipt, a bundle, an approval or the ledger does not hold up.
    #[error("{0}")]
    Refused(String),
    /// The tick was cancelled before any check had started, so there is nothing to record.
    #[error("cancelled")]
    Cancelled,
    /// The machine failed us, so nothing could be run or recorded.
    #[error("cannot {action}: {cause}")]
    #[non_exhaustive]
    System {
        /// What was being done.
        action: String,
        /// What the system said.
        cause: String,
    },
}

/// Turns a failure of the machine into [`Error::System`].
pub(crate) trait Doing<T> {
    fn doing(self, action: impl Display) -> Result<T>;
}

impl<T, E: Display> Doing<T> for std::result::Result<T, E> {
    fn doing(self, action: impl Display) -> Result<T> {
        self.map_err(|cause| Error::System {
            action: action.to_string(),
            cause: format!("{cause:#}"),
        })
    }
}

/// Returns [`Error::Refused`] unless a condition holds.
macro_rules! require {
    ($holds:expr, $($why:tt)*) => {
        if !$holds {
            return Err($crate::Error::Refused(format!($($why)*)));
        }
    };
}
pub(crate) use require;
