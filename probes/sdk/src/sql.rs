//! Reading a database, under the `sql` grant.
//!
//! ```no_run
//! use donegate_probe::sql::{self, Parameter, Value};
//!
//! let slug = Parameter { name: None, value: Value::Text("hello".into()) };
//! let table = sql::query("site.db", "SELECT body FROM posts WHERE slug = ?", &[slug])?;
//! # Ok::<(), donegate_probe::Error>(())
//! ```

pub use crate::{
    bindings::donegate::probe::sql::{Parameter, Table, Value},
    host::sql::query,
};
