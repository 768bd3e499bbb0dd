//! The work tree beside its base, and copies of it, under the `workspace` grant.
//!
//! ```no_run
//! use donegate_probe::workspace;
//!
//! let work = workspace::compare(None)?;
//! let touches_docs = work.changes.iter().any(|change| change.path.starts_with("docs/"));
//! # Ok::<(), donegate_probe::Error>(())
//! ```

pub use crate::{
    bindings::donegate::probe::workspace::{Comparison, Edit, Outcome, Trial},
    host::workspace::{compare, hold_base, read, recall, remember, run},
};
