//! Text from outside, on its way in and on its way to a reader. Nothing here does I/O.

pub(crate) mod base64;
mod braces;
mod clean;
pub(crate) mod database;
mod decode;
pub(crate) mod name;
pub(crate) mod pattern;
mod phrase;
pub(crate) mod secret;
pub(crate) mod units;
pub(crate) mod url;

pub(crate) use self::{
    clean::{clean, one_line, show_argv, whole_line},
    decode::decode,
    phrase::{closest, count, suggest, summarise},
};

/// The JSON of one of our own records.
pub(crate) fn json(record: &impl serde::Serialize) -> String {
    serde_json::to_string(record)
        .expect("our records have string keys, and hold no path that is not UTF-8")
}
