//! What [`probe!`](crate::probe) expands to.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use crate::bindings::{Description, Guest, export};
use crate::{Error, Finding, Result};

pub mod bindings {
    pub use crate::bindings::*;
}

type Check<Options> = fn(Options) -> Result<Vec<Finding>>;

pub fn describe<Options: JsonSchema>(name: &str, version: &str, _: Check<Options>) -> Description {
    report_panics();
    let schema = schemars::schema_for!(Options);
    let about = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    Description {
        name: name.into(),
        version: version.into(),
        summary: about.split("\n\n").next().unwrap_or_default().replace('\n', " "),
        options_schema: schema.as_value().to_string(),
    }
}

pub fn check<Options: DeserializeOwned>(options: &str, check: Check<Options>) -> Result<Vec<Finding>> {
    report_panics();
    // From there, the host can tell an absolute path from a relative one.
    #[cfg(target_os = "wasi")]
    std::env::set_current_dir("/.donegate/~6/~5/~4/~3/~2/~1/~0").expect("the host serves this folder");
    let options = serde_json::from_str(options).map_err(|error| Error::Invalid(format!("bad options: {error}")))?;
    check(options)
}

/// Makes a panic's own text the check's message.
fn report_panics() {
    #[cfg(target_arch = "wasm32")]
    std::panic::set_hook(Box::new(|panic| {
        log(&panic.to_string());
        crate::host::console::crash(&format!("panic: {}", panic.payload_as_str().unwrap_or("with no message")));
    }));
}

#[doc(hidden)]
pub fn log(line: &str) {
    crate::host::console::log(line);
}

/// Writes a line that `donegate probe run` shows, on any wasm target.
///
/// ```no_run
/// donegate_probe::log!("{} sections found", 5);
/// ```
#[macro_export]
macro_rules! log {
    ($($format:tt)*) => { $crate::glue::log(&format!($($format)*)) };
}
