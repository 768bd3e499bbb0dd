//! The built-ins as native code inside a packaged binary, so that its first tick compiles nothing.
//!
//! `packages/build` has the binary write an archive, and links it again with that. An archive is
//! a line of JSON that lists the probes, and then the code of each.

use std::{ops::Range, sync::OnceLock};

use serde::{Deserialize, Serialize};
use wasmtime::{Engine, component::Component};

use super::{image::Image, probe::Description};
use crate::record::Digest;

static LINKED: OnceLock<&'static [u8]> = OnceLock::new();

#[derive(Serialize, Deserialize)]
struct Entry {
    digest: Digest,
    description: Description,
    code: Range<usize>,
}

/// Has every gate of this process take its built-ins from `archive`.
///
/// # Safety
/// It is run as native code, so it must be what `donegate precompile` wrote.
#[cfg(feature = "cli")]
pub unsafe fn use_precompiled(archive: &'static [u8]) {
    LINKED.get_or_init(|| archive);
}

/// `None` too for an engine with other settings, as under a limit on address space.
pub(super) fn load(engine: &Engine, digest: Digest) -> Option<(Component, Description)> {
    let (code, description) = find(LINKED.get()?, digest)?;
    // SAFETY: `use_precompiled` was promised that wasmtime compiled this, and wasmtime itself
    // checks that its version, settings and processor fit.
    match unsafe { Image::load_copy(engine, code) } {
        Ok(component) => Some((component, description)),
        Err(error) => {
            tracing::debug!(
                "the precompiled {} is of no use: {error:#}",
                description.name
            );
            None
        }
    }
}

fn find(archive: &[u8], digest: Digest) -> Option<(&[u8], Description)> {
    let (list, code) = archive.split_at(archive.iter().position(|&byte| byte == b'\n')? + 1);
    let entries: Vec<Entry> = serde_json::from_slice(list).ok()?;
    let entry = entries.into_iter().find(|entry| entry.digest == digest)?;
    Some((code.get(entry.code)?, entry.description))
}

/// An archive that is being made.
#[cfg(feature = "cli")]
#[derive(Default)]
pub(super) struct Archive {
    entries: Vec<Entry>,
    code: Vec<u8>,
}

#[cfg(feature = "cli")]
impl Archive {
    pub fn add(&mut self, digest: Digest, code: &[u8], description: Description) {
        let start = self.code.len();
        self.code.extend(code);
        self.entries.push(Entry {
            digest,
            description,
            code: start..self.code.len(),
        });
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let list = crate::text::json(&self.entries);
        [list.as_bytes(), b"\n", &self.code].concat()
    }
}

#[cfg(all(test, feature = "cli"))]
mod tests {
    use super::*;

    #[test]
    fn a_probe_is_found_by_its_digest_alone() {
        let mut archive = Archive::default();
        for name in ["one", "two\n"] {
            let description = Description {
                name: name.into(),
                version: String::new(),
                summary: String::new(),
                schema: "{\n}".into(),
            };
            archive.add(Digest::of(name), name.as_bytes(), description);
        }
        let archive = archive.into_bytes();
        let (code, description) = find(&archive, Digest::of("two\n")).unwrap();
        assert_eq!((code, &*description.name), (&b"two\n"[..], "two\n"));
        assert!(find(&archive, Digest::of("three")).is_none());
    }
}
