//! Compiled code on disk. It is native code, so an entry is used only if it carries a MAC under
//! this state folder's key.
//!
//! An entry is its code, its description, the description's length and the MAC. It is mapped, and
//! not copied, and a note of its stamp spares later runs the MAC. So we rely on nobody writing to
//! it while we run. Whoever can do that can read the key too.

use std::{
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    time::Duration,
};

use wasmtime::{Engine, component::Component};

use super::probe::Description;
use crate::{
    Result,
    error::SystemContext,
    record::Digest,
    system::{Stamp, State, Witness, file, random},
    text,
};

/// Past this size, the oldest entries go. A Python probe takes about 35 MB.
const MAX_SIZE: u64 = 2 << 30;
const MAC_SIZE: u64 = blake3::OUT_LEN as u64;

pub(super) struct Cache {
    folder: PathBuf,
    /// For the stamps of the entries that were found authentic.
    notes: PathBuf,
    key: [u8; 32],
    /// Tells apart code for other engine settings, versions and processors.
    engine: u64,
}

impl Cache {
    pub fn open(state: &State, engine: &Engine) -> Result<Self> {
        let path = state.keys().join("cache.key");
        let key = match read_key(&path) {
            Some(key) => key,
            None => {
                tracing::warn!(
                    "cannot use {}, so probes are compiled afresh; remove it to get a new one",
                    path.display()
                );
                random().system_context("make a cache key")?
            }
        };
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self {
            folder: state.cache(),
            notes: state.digests(),
            key,
            engine: hasher.finish(),
        })
    }

    fn name(&self, digest: Digest) -> String {
        format!("{digest}-{:016x}.v1", self.engine)
    }

    /// The name is under the MAC, so that one probe's code cannot pose as another's.
    fn mac(&self, name: &str) -> blake3::Hasher {
        blake3::Hasher::new_keyed(blake3::keyed_hash(&self.key, name.as_bytes()).as_bytes())
    }

    pub fn load(&self, engine: &Engine, digest: Digest) -> Option<(Component, Description)> {
        let name = self.name(digest);
        let path = self.folder.join(&name);
        let size = fs::metadata(&path)
            .ok()
            .filter(fs::Metadata::is_file)?
            .len();
        let entry = File::open(&path).ok().filter(|_| size < MAX_SIZE)?;
        if !self.is_authentic(&name, &entry, size) {
            tracing::warn!("{} is not authentic, and will be rebuilt", path.display());
            return None;
        }
        let description = read_description(&entry, size)?;
        // SAFETY: the MAC shows that `store` wrote the file, from code that this engine had loaded,
        // and it only ever replaces a file whole.
        let mapped = unsafe { Component::deserialize_file(engine, &path) };
        // A disk that is mounted `noexec` refuses that.
        // SAFETY: the same.
        let component =
            mapped.or_else(|_| unsafe { Component::deserialize(engine, fs::read(&path)?) });
        Some((component.ok()?, description))
    }

    fn is_authentic(&self, name: &str, entry: &File, size: u64) -> bool {
        let witness = Witness::now();
        let stamp = Stamp::of(entry).filter(|stamp| witness.vouches_for(stamp, || &self.folder));
        let Some(stamp) = stamp else {
            return self.has_mac(name, entry, size);
        };
        let path = self.notes.join(name);
        let note = self
            .mac(&format!("stamp of {name}"))
            .update(&stamp.bytes())
            .finalize();
        if fs::read(&path).is_ok_and(|kept| note == kept[..]) {
            return true;
        }
        let is_authentic = self.has_mac(name, entry, size);
        // After a crash, an entry that was not on disk yet could have its stamp and other bytes.
        if is_authentic && entry.sync_all().is_ok() {
            let _ = file::overwrite_private(&path, note.as_bytes());
        }
        is_authentic
    }

    fn has_mac(&self, name: &str, mut entry: &File, size: u64) -> bool {
        let (mut mac, mut claimed) = (self.mac(name), [0; blake3::OUT_LEN]);
        mac.update_reader(entry.take(size.saturating_sub(MAC_SIZE)))
            .is_ok()
            && entry.read_exact(&mut claimed).is_ok()
            && mac.finalize() == claimed
    }

    /// A cache that cannot be written costs time, and nothing else.
    pub fn store(&self, digest: Digest, mut code: Vec<u8>, description: &Description) {
        let description = text::json(description);
        code.extend(description.as_bytes());
        code.extend((description.len() as u32).to_le_bytes());
        let mac = self.mac(&self.name(digest)).update(&code).finalize();
        code.extend(mac.as_bytes());
        if let Err(error) = self.write(digest, &code) {
            tracing::warn!(
                "cannot keep compiled code in {}: {error}",
                self.folder.display()
            );
        }
    }

    fn write(&self, digest: Digest, entry: &[u8]) -> io::Result<()> {
        file::create_private(&self.folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        draft.write_all(entry)?;
        draft.persist(self.folder.join(self.name(digest)))?;
        self.prune()
    }

    fn prune(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            // Another process may have pruned it since.
            let Ok(metadata) = entry.metadata() else {
                continue;
            };
            let age = metadata.modified()?.elapsed().unwrap_or_default();
            entries.push((age, metadata.len(), entry));
        }
        entries.sort_by_key(|(age, ..)| *age);
        let mut total = 0;
        for (age, size, entry) in entries {
            total += size;
            let is_abandoned_draft = entry.file_name().as_encoded_bytes().starts_with(b".")
                && age > Duration::from_secs(3600);
            if total > MAX_SIZE || is_abandoned_draft {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}

fn read_description(entry: &File, size: u64) -> Option<Description> {
    let mut length = [0; 4];
    let end = size.checked_sub(MAC_SIZE + 4)?;
    entry.read_exact_at(&mut length, end).ok()?;
    let length = u32::from_le_bytes(length);
    let mut json = vec![0; length as usize];
    entry
        .read_exact_at(&mut json, end.checked_sub(length.into())?)
        .ok()?;
    serde_json::from_slice(&json).ok()
}

/// It is made on first use.
fn read_key(path: &Path) -> Option<[u8; 32]> {
    file::create_once(path, |draft| {
        fs::write(draft, random::<32>().map_err(io::Error::other)?)
    })
    .ok()?;
    fs::read(path).ok()?.try_into().ok()
}
