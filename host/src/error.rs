//! What can go wrong around a tick. A probe's failure is an outcome, not an error.

use std::{
    fmt::{self, Display},
    ops::Range,
};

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
    /// The tick was cancelled before any check had started, or while the ledger was locked.
    /// It is not recorded.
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

/// A mistake in a contract, with its place and its fix.
#[derive(Debug)]
pub struct ContractError(pub(crate) Box<Diagnostic>);

/// A message, and the text that it points into.
#[derive(Debug)]
pub(crate) struct Diagnostic {
    pub path: String,
    pub text: String,
    pub span: Option<Range<usize>>,
    pub message: String,
}

impl ContractError {
    /// The line of the mistake, counted from 1.
    pub fn line(&self) -> Option<usize> {
        let span = self.0.span.as_ref()?;
        let before = self.0.text.get(..span.start)?;
        Some(before.matches('\n').count() + 1)
    }

    /// What is wrong, and how to mend it.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl Display for ContractError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Diagnostic { path, message, .. } = &*self.0;
        match self.line() {
            Some(line) => write!(f, "{path}:{line}: {message}"),
            None => write!(f, "{path}: {message}"),
        }
    }
}

impl std::error::Error for ContractError {}

/// Turns a failure of the machine into [`Error::System`].
pub(crate) trait SystemContext<T> {
    fn system_context(self, action: impl Display) -> Result<T>;
}

impl<T, E: Display> SystemContext<T> for std::result::Result<T, E> {
    fn system_context(self, action: impl Display) -> Result<T> {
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
