//! Write a donegate probe: a typed options struct and a short function.
//!
//! ```no_run
//! use donegate_probe::{Finding, Result, files, options::Path};
//!
//! /// The file starts with a heading.
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! #[serde(deny_unknown_fields)]
//! struct Options {
//!     /// The file to read.
//!     path: Path,
//! }
//!
//! fn check(options: Options) -> Result<Vec<Finding>> {
//!     let text = files::read_text(&options.path)?;
//!     let first = text.lines().next().unwrap_or_default();
//!     let heading = Finding::new("heading", first.starts_with("# "), "# Title", first);
//!     Ok(vec![heading.at(&options.path, 1, 1)])
//! }
//!
//! donegate_probe::probe!(check);
//! ```
//!
//! The doc comment on the options is the probe's summary, and those on its
//! fields describe the options. `?` on a host call does the right thing: a
//! missing file fails the check, and a host that could not look blocks it.
//! A unit test runs the probe against the host in [`fake`].

#![warn(missing_docs)]

mod bindings;
mod capture;
mod expect;
#[cfg(not(target_arch = "wasm32"))]
pub mod fake;
pub mod files;
mod finding;
pub mod git;
#[doc(hidden)]
pub mod glue;
pub mod http;
mod matcher;
pub mod options;
pub mod process;
mod query;
pub mod review;
pub mod sql;
pub mod text;
mod typing;
mod value;
pub mod workspace;

#[cfg(any(target_arch = "wasm32", doc))]
use bindings::donegate::probe as host;
#[cfg(not(any(target_arch = "wasm32", doc)))]
use fake::calls as host;

pub use bindings::donegate::probe::types::{Error, Finding, Location};
pub use capture::Capture;
pub use expect::Expect;
pub use matcher::Matcher;
pub use typing::Typing;

/// The answer to a host call or a check, or why there is none.
pub type Result<T> = std::result::Result<T, Error>;

/// Exports a `fn(Options) -> Result<Vec<Finding>>` as the crate's probe, under
/// the crate's name and version. The [crate docs](crate) have an example.
#[macro_export]
macro_rules! probe {
    ($check:path) => {
        const _: () = {
            struct Probe;

            impl $crate::glue::Guest for Probe {
                fn describe() -> $crate::glue::Description {
                    $crate::glue::describe(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"), $check)
                }

                fn check(options: String) -> $crate::Result<Vec<$crate::Finding>> {
                    $crate::glue::check(&options, $check)
                }
            }

            // The export names are no valid native symbols, and a native build
            // is how a probe's unit tests run.
            #[cfg(target_arch = "wasm32")]
    $crate::glue::export!(Probe with_types_in $crate::glue::bindings);
            #[cfg(not(target_arch = "wasm32"))]
            let _ = Probe;
        };
    };
}
