//! Why an agent may not stop, and what it is told to do about that.

use crate::{ContractPath, Reason, Tick, Verdict};

/// A harness may send our reason back as a prompt, which is known by these words.
pub(super) const CANNOT_CONFIRM: &str = "donegate cannot confirm";

/// Why the agent should not stop.
pub(crate) struct Objection {
    pub cause: Cause,
    pub reason: String,
    /// Those that are not done, where we got as far as knowing.
    pub contracts: Vec<ContractPath>,
}

/// The worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    /// The agent can act on it.
    Unmet,
    /// It can mend the code, or else a person must accept the change.
    Review,
    /// The agent can only report it.
    Blocked,
}

impl Objection {
    pub fn cannot_check(why: &str) -> Self {
        Self {
            cause: Cause::Unmet,
            reason: format!("{CANNOT_CONFIRM} that the work is done: {why}."),
            contracts: Vec::new(),
        }
    }

    /// `None` if it is done.
    pub fn of_tick(tick: &Tick) -> Option<Self> {
        let needs_review = || {
            tick.unmet()
                .any(|check| check.reason() == Some(Reason::Review))
        };
        let cause = match tick.verdict() {
            Verdict::Done => return None,
            Verdict::Blocked if needs_review() => Cause::Review,
            Verdict::Blocked => Cause::Blocked,
            // Only a person can add the check that would have run.
            Verdict::NotDone if tick.ran_nothing() => Cause::Blocked,
            Verdict::NotDone => Cause::Unmet,
        };
        Some(Self {
            cause,
            reason: tick.feedback(),
            contracts: Vec::new(),
        })
    }

    pub(super) fn worst_first(mut objections: Vec<Self>) -> Option<Self> {
        objections.sort_by_key(|objection| objection.cause);
        objections.into_iter().reduce(|mut all, next| {
            all.reason = format!("{}\n{}", all.reason, next.reason);
            all.contracts.extend(next.contracts);
            all
        })
    }
}

impl Cause {
    /// What the agent should do next.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Blocked => {
                "These checks could not look. Unless you can mend the cause, \
                 tell the user that the work is blocked and not verified, then stop."
            }
            Self::Review => {
                "Mend the code, or tell the user which tests no longer pass as they were and why, \
                 then stop. Do not say that the work is done."
            }
            Self::Unmet => {
                "Do not say that the work is done. Mend this and stop again, \
                 or tell the user plainly what is unfinished."
            }
        }
    }
}
