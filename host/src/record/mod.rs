//! Every format that is frozen, as plain data. Nothing here does I/O.
//!
//! Ledgers, receipts and bundles that a release wrote must open in every later
//! one, so these types only ever gain optional fields.

mod approval;
mod base;
mod bundle;
mod confinement;
mod contract;
mod digest;
mod envelope;
pub(crate) mod event;
mod evidence;
mod grants;
pub(crate) mod gzip;
mod http_rule;
mod item;
mod limits;
mod lock;
mod name;
mod origin;
mod outcome;
pub(crate) mod request;
mod result;
pub(crate) mod statement;
mod subjects;
mod survey;
#[cfg(feature = "cli")]
mod tape;
pub(crate) mod task;
mod verdict;
pub(crate) mod workspace;

#[cfg(feature = "cli")]
pub(crate) use self::tape::SavedTape;
pub(crate) use self::{
    approval::{ApprovalRecord, Pins, Place, Terms},
    base::{Base, BaseSource, Snapshot},
    bundle::{Bundle, MAX_BUNDLE},
    confinement::Confine,
    contract::{ContractId, Fingerprint, Sources},
    digest::Digest,
    envelope::{Envelope, Signed},
    evidence::{Answer, Contents, Evidence, Exchange, Payload},
    grants::Grants,
    http_rule::{HttpRule, PUBLIC},
    item::{ItemRecord, Step, StepKind},
    limits::{Limits, Overrides},
    lock::{Lock, Locked, Published},
    name::{CheckName, Identity},
    outcome::Outcome,
    result::{OneOf, ProbeId, ResolvedCheck},
    statement::{Link, Predicate, SignerId, Subject},
    subjects::Subjects,
    survey::{Survey, SurveyKey},
    verdict::{ResultId, VerdictRecord},
};
pub use self::{
    confinement::Confinement,
    contract::ContractPath,
    event::{Event, EventKind},
    grants::Capability,
    name::TickId,
    origin::Origin,
    outcome::{Finding, Location, Reason, Status},
    result::CheckResult,
    verdict::Verdict,
};
