//! Names that are checked once, where they come in.

use std::{fmt, ops::Deref};

use serde::{Deserialize, Serialize};

use super::Digest;
use crate::{Error, Result, text::one_line};

macro_rules! name {
    ($($(#[$doc:meta])* $visibility:vis $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        $visibility struct $name(String);

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                Self::parse(&text)
            }
        }
    )*};
}

name! {
    /// Names one tick: 128 random bits, as 32 hex digits.
    pub TickId
    /// Names a check within its contract.
    pub(crate) CheckName
    /// Names a signing key. It is folded to lower case, so `Ada` cannot verify `ada`'s fix.
    pub(crate) Identity
}

impl TickId {
    pub(crate) fn new(random: [u8; 16]) -> Self {
        Self(hex::encode(random))
    }

    fn parse(text: &str) -> Result<Self> {
        if text.len() != 32 || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Error::Usage("a tick's id is 32 hex digits".into()));
        }
        Ok(Self(text.into()))
    }

    /// The start of the id, which is enough to find the tick again.
    pub(crate) fn short(&self) -> &str {
        &self.0[..12]
    }
}

impl CheckName {
    const MAX: usize = 200;

    /// An item that is too long for a name, or not fit to show, is told apart by its digest.
    pub fn with_item(&self, item: &str) -> Self {
        let whole = format!("{self}[{item}]");
        Self::parse(&whole).unwrap_or_else(|_| {
            let shown = one_line(&whole);
            let end = format!("…{}]", Digest::of(&whole).short());
            let start = &shown[..shown.floor_char_boundary(Self::MAX - end.len())];
            Self(format!("{}{end}", start.trim_end_matches(']')))
        })
    }

    pub fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() || text.len() > Self::MAX || one_line(text) != text {
            return Err(Error::Usage(
                "a check's name is one line of 1 to 200 bytes".into(),
            ));
        }
        Ok(Self(text.into()))
    }
}

impl Identity {
    pub fn parse(text: &str) -> Result<Self> {
        let is_valid = text.len() <= 64
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-@".contains(c));
        if !is_valid {
            return Err(Error::Usage(format!(
                "{text:?} is no identity; use up to 64 ASCII letters, digits and `._-@`, \
                 starting with a letter or digit"
            )));
        }
        Ok(Self(text.to_ascii_lowercase()))
    }
}

impl Default for Identity {
    fn default() -> Self {
        Self("default".into())
    }
}
