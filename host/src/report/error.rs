//! Why there is no verdict, for a program.

use serde::Serialize;

use crate::{Error, text};

pub(crate) const MAX_MESSAGE: usize = 8000;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Contract,
    Usage,
    Refused,
    Cancelled,
    System,
}

#[derive(Serialize)]
pub(crate) struct ErrorJson {
    /// Null and empty, so that a program which takes this for a tick finds nothing done.
    verdict: (),
    checks: [(); 0],
    pub error: String,
    kind: Kind,
    /// Where a contract's mistake is.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    pub feedback: String,
}

impl ErrorJson {
    pub fn usage(message: &str) -> Self {
        Self::new(Kind::Usage, message)
    }

    fn new(kind: Kind, message: &str) -> Self {
        let error = text::clean(message, MAX_MESSAGE);
        Self {
            verdict: (),
            checks: [],
            feedback: format!("donegate has no verdict, so the work is not done: {error}"),
            error,
            kind,
            path: None,
            line: None,
        }
    }
}

impl From<&Error> for ErrorJson {
    fn from(error: &Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Contract(mistake) => Self {
                path: Some(mistake.0.path.clone()),
                line: mistake.line(),
                ..Self::new(Kind::Contract, &message)
            },
            Error::Usage(_) => Self::new(Kind::Usage, &message),
            Error::Refused(_) => Self::new(Kind::Refused, &message),
            Error::Cancelled => Self::new(Kind::Cancelled, &message),
            Error::System { .. } => Self::new(Kind::System, &message),
        }
    }
}
