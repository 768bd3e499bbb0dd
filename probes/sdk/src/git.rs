//! Asking a repository and its remotes, under the `git` grant.
//!
//! ```no_run
//! use donegate_probe::git;
//!
//! let head = git::resolve(".", "HEAD")?.commit;
//! let pushed = git::remote_ref(".", "origin", "refs/heads/main")? == Some(head);
//! # Ok::<(), donegate_probe::Error>(())
//! ```

pub use crate::{
    bindings::donegate::probe::git::{Destination, Entry, Parts, Revision, State},
    host::git::{changes, compare, destinations, missing_parts, remote_contains, remote_ref, remote_url, resolve},
};
