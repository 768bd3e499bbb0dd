//! How one set of files differs from another.

use std::fmt;

use crate::{capability::files::executable, record::request::Manifest};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum How {
    Edited,
    Gone,
    New,
    NowExecutable,
    NoLongerExecutable,
}

pub(super) struct Change<'a> {
    pub path: &'a str,
    pub how: How,
}

pub(crate) struct Difference<'a>(pub(super) Vec<Change<'a>>);

impl<'a> Difference<'a> {
    pub fn between(before: &'a Manifest, now: &'a Manifest) -> Self {
        let edited = before.iter().filter_map(|(path, &old)| {
            let how = match now.get(path) {
                None => How::Gone,
                Some(&new) if new == old => return None,
                Some(&new) if new == executable(old) => How::NowExecutable,
                Some(&new) if old == executable(new) => How::NoLongerExecutable,
                Some(_) => How::Edited,
            };
            Some(Change { path, how })
        });
        let added = now.keys().filter(|path| !before.contains_key(*path));
        Self(
            edited
                .chain(added.map(|path| Change {
                    path,
                    how: How::New,
                }))
                .collect(),
        )
    }

    /// In words.
    pub fn all(self) -> Vec<String> {
        self.0.iter().map(Change::to_string).collect()
    }
}

impl fmt::Display for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = match self.how {
            How::Edited => "changed",
            How::Gone => "is gone",
            How::New => "is new",
            How::NowExecutable => "is now executable",
            How::NoLongerExecutable => "is no longer executable",
        };
        write!(f, "{} {how}", self.path)
    }
}
