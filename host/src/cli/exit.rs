//! Exit codes, decided here for every command and format.

use std::process::ExitCode;

use crate::{Error, Verdict};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exit {
    Done = 0,
    NotDone = 1,
    Usage = 2,
    Blocked = 3,
    Interrupted = 130,
}

impl Exit {
    pub fn if_holds(holds: bool) -> Self {
        if holds { Self::Done } else { Self::NotDone }
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Done => Self::Done,
            Verdict::NotDone => Self::NotDone,
            Verdict::Blocked => Self::Blocked,
        }
    }
}

impl From<&anyhow::Error> for Exit {
    fn from(error: &anyhow::Error) -> Self {
        match error.downcast_ref() {
            Some(Error::Refused(_)) => Self::NotDone,
            Some(Error::System { .. }) => Self::Blocked,
            Some(Error::Cancelled) => Self::Interrupted,
            Some(Error::Contract(_) | Error::Usage(_)) | None => Self::Usage,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// For commands that answer only whether all holds. If they cannot tell, it does not.
pub(super) fn yes_or_no(error: Error) -> Error {
    if let Error::System { .. } = error {
        Error::Refused(error.to_string())
    } else {
        error
    }
}
