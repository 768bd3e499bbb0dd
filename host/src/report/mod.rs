//! A tick, written for its reader. Each format escapes in its own way, so that a
//! probe's text stays text.

pub(crate) mod history;
pub(crate) mod json;
pub(crate) mod junit;
pub(crate) mod markdown;
pub(crate) mod tap;
pub(crate) mod terminal;
