//! Compiled code on disk. It is native code, so an entry is used only if it
//! carries a MAC under this state folder's key, over the very bytes that are loaded.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use wasmtime::{Engine, component::Component};

use super::{image::Image, probe::Description};
use crate::{
    Result,
    error::SystemContext,
    record::Digest,
    system::{State, file, random},
    text,
};

/// Past this size, the oldest entries go. A Python probe takes about 35 MB.
const MAX_SIZE: u64 = 2 << 30;
/// Above any built-in, since those load side by side.
const HASH_IN_PARALLEL_FROM: usize = 16 << 20;

pub(super) struct Cache {
    folder: PathBuf,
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
            key,
            engine: hasher.finish(),
        })
    }

    fn name(&self, digest: Digest) -> String {
        format!("{digest}-{:016x}.v1", self.engine)
    }

    /// The name is under the MAC, so that one probe's code cannot pose as another's.
    fn mac(&self, digest: Digest, body: &[u8]) -> blake3::Hash {
        let key = blake3::keyed_hash(&self.key, self.name(digest).as_bytes());
        let mut hasher = blake3::Hasher::new_keyed(key.as_bytes());
        if body.len() > HASH_IN_PARALLEL_FROM {
            hasher.update_rayon(body);
        } else {
            hasher.update(body);
        }
        hasher.finalize()
    }

    /// An entry is its code, its description, the description's length and the MAC.
    pub fn load(&self, engine: &Engine, digest: Digest) -> Option<(Component, Description)> {
        let path = self.folder.join(self.name(digest));
        let metadata = fs::metadata(&path)
            .ok()
            .filter(|metadata| metadata.is_file() && metadata.len() < MAX_SIZE)?;
        let mut image = Image::zeroed(metadata.len() as usize).ok()?;
        let entry = image.bytes();
        fs::File::open(&path).ok()?.read_exact(entry).ok()?;
        let Some((body, _)) = entry
            .split_last_chunk()
            .filter(|(body, mac)| self.mac(digest, body) == **mac)
        else {
            tracing::warn!("{} is not authentic, and will be rebuilt", path.display());
            return None;
        };
        let (body, length) = body.split_last_chunk()?;
        let code_length = body
            .len()
            .checked_sub(u32::from_le_bytes(*length) as usize)?;
        let description = serde_json::from_slice(&body[code_length..]).ok()?;
        // SAFETY: the MAC shows that `store` wrote these bytes, which this engine had compiled.
        let component = unsafe { image.into_component(engine, code_length) }.ok()?;
        Some((component, description))
    }

    /// A cache that cannot be written costs time, and nothing else.
    pub fn store(&self, digest: Digest, mut code: Vec<u8>, description: &Description) {
        let description = text::json(description);
        code.extend(description.as_bytes());
        code.extend((description.len() as u32).to_le_bytes());
        code.extend(self.mac(digest, &code).as_bytes());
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

/// It is made on first use.
fn read_key(path: &Path) -> Option<[u8; 32]> {
    file::create_once(path, |draft| {
        fs::write(draft, random::<32>().map_err(io::Error::other)?)
    })
    .ok()?;
    fs::read(path).ok()?.try_into().ok()
}
