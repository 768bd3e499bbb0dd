//! The built-ins as native code inside a packaged binary, so that its first tick compiles nothing.
//!
//! `packages/build` has the binary write an archive, and links it again with that. An archive is
//! a line of JSON that lists the probes, and then the code of each from the start of a page.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use rustix::mm::{MprotectFlags, mprotect};
use serde::{Deserialize, Serialize};
use wasmtime::{CustomCodeMemory, Engine, component::Component};

use super::probe::Description;
use crate::record::Digest;

const PAGE: usize = 4096;

static LINKED: OnceLock<&'static [u8]> = OnceLock::new();

#[derive(Serialize, Deserialize)]
struct Entry {
    digest: Digest,
    description: Description,
    code: Range<usize>,
}

/// Has every gate of this process take its built-ins from `archive`. If that starts at a multiple
/// of 4,096, it may be run where it lies.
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
    // checks that its version, settings and processor fit. It is never changed or freed.
    let loaded = unsafe {
        if runs_in_place() {
            Component::deserialize_raw(engine, code.into())
        } else {
            Component::deserialize(engine, code)
        }
    };
    match loaded {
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

/// That spares a copy of megabytes. Other processors need their instruction caches flushed, which
/// is best left to wasmtime.
fn runs_in_place() -> bool {
    let is_aligned = |archive: &&[u8]| archive.as_ptr().addr().is_multiple_of(PAGE);
    cfg!(all(target_os = "linux", target_arch = "x86_64")) && LINKED.get().is_some_and(is_aligned)
}

/// Wasmtime leaves it to us to make memory executable that it has not mapped itself.
pub(super) fn publisher() -> Option<Arc<dyn CustomCodeMemory>> {
    runs_in_place().then(|| Arc::new(Publisher) as _)
}

struct Publisher;

impl CustomCodeMemory for Publisher {
    fn required_alignment(&self) -> usize {
        PAGE
    }

    fn publish_executable(&self, text: *const u8, length: usize) -> wasmtime::Result<()> {
        let flags = MprotectFlags::READ | MprotectFlags::EXEC;
        // SAFETY: these are whole pages of code, which no one writes to again.
        Ok(unsafe { mprotect(text.cast_mut().cast(), length, flags) }?)
    }

    /// The archive's code stays for the next engine, and wasmtime is about to unmap any other.
    fn unpublish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
        Ok(())
    }
}

fn find(archive: &[u8], digest: Digest) -> Option<(&[u8], Description)> {
    let end = archive.iter().position(|&byte| byte == b'\n')? + 1;
    let (list, code) = archive.split_at_checked(end.next_multiple_of(PAGE))?;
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
        pad(&mut self.code);
        let start = self.code.len();
        self.code.extend(code);
        self.entries.push(Entry {
            digest,
            description,
            code: start..self.code.len(),
        });
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let mut archive = (crate::text::json(&self.entries) + "\n").into_bytes();
        pad(&mut archive);
        archive.extend(self.code);
        archive
    }
}

/// With blanks, which JSON may end in.
#[cfg(feature = "cli")]
fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(PAGE), b' ');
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
        assert_eq!((code.as_ptr().addr() - archive.as_ptr().addr()) % PAGE, 0);
        assert!(find(&archive, Digest::of("three")).is_none());
    }
}
