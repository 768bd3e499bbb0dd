//! Leaving a check to a person.
//!
//! ```no_run
//! donegate_probe::review::request("the licence changed; is that meant?");
//! ```

pub use crate::host::review::request;
