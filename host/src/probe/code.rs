//! A component's bytes, before they are compiled.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read, Take},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{ProbeRef, Shared, builtin, shared::stored};
use crate::{
    record::{Digest, ProbeId},
    system::State,
    text::{suggest, units::show_size},
};

/// A Python component is 18 MB, and one with NumPy about twice that.
pub(crate) const MAX_COMPONENT: u64 = 128 << 20;

#[derive(Clone)]
pub(crate) struct Code {
    pub probe: ProbeRef,
    pub digest: Digest,
    pub size: u64,
    bytes: Bytes,
}

#[derive(Clone)]
enum Bytes {
    Embedded(&'static [u8]),
    InMemory(Arc<[u8]>),
    /// With its compiled code in the cache, a tick needs only the digest.
    InFile(PathBuf),
}

impl Code {
    /// A file's path starts at `root`.
    pub fn read(probe: &ProbeRef, root: &Path, state: &State) -> Result<Self, String> {
        match probe {
            ProbeRef::Builtin(name) => match builtin::find(name) {
                Some((digest, component)) => Ok(Self::new(
                    probe,
                    digest,
                    component.len() as u64,
                    Bytes::Embedded(component),
                )),
                None => Err(format!(
                    "`{name}` is neither a built-in probe nor a path such as \"./probe.wasm\"; {}",
                    suggest(name, builtin::names())
                )),
            },
            ProbeRef::File(path) => Self::in_file(probe, root.join(path)).map_err(|error| {
                format!("cannot read the probe {path}: {error}; `donegate probe build` builds one")
            }),
            ProbeRef::Shared(shared) => Self::in_store(probe, shared, state),
        }
    }

    fn in_store(probe: &ProbeRef, shared: &Shared, state: &State) -> Result<Self, String> {
        let sha256 = shared
            .locked
            .as_ref()
            .ok_or("the probe is not locked")?
            .sha256;
        let why = match Self::in_file(probe, stored(state, sha256)) {
            Ok(code) if code.digest == sha256 => return Ok(code),
            Ok(_) => "has been changed in",
            Err(_) => "is not in",
        };
        Err(format!(
            "{probe} {why} the local store; `donegate probe update --locked` fetches it"
        ))
    }

    pub fn in_memory(probe: &ProbeRef, digest: Digest, bytes: Vec<u8>) -> Self {
        Self::new(
            probe,
            digest,
            bytes.len() as u64,
            Bytes::InMemory(bytes.into()),
        )
    }

    fn in_file(probe: &ProbeRef, path: PathBuf) -> io::Result<Self> {
        let (file, size) = open(&path)?;
        let digest = Digest::of_reader(file)?;
        Ok(Self::new(probe, digest, size, Bytes::InFile(path)))
    }

    fn new(probe: &ProbeRef, digest: Digest, size: u64, bytes: Bytes) -> Self {
        Self {
            probe: probe.clone(),
            digest,
            size,
            bytes,
        }
    }

    pub fn id(&self) -> ProbeId {
        ProbeId {
            name: self.probe.name().into(),
            builtin: self.probe.is_builtin(),
            sha256: self.digest,
        }
    }

    /// The bytes that have the digest, or an error if the file no longer holds them.
    pub fn bytes(&self) -> Result<Cow<'static, [u8]>, String> {
        let path = match &self.bytes {
            Bytes::Embedded(bytes) => return Ok(Cow::Borrowed(bytes)),
            Bytes::InMemory(bytes) => return Ok(bytes.to_vec().into()),
            Bytes::InFile(path) => path,
        };
        let mut bytes = Vec::new();
        match open(path).and_then(|(mut file, _)| file.read_to_end(&mut bytes)) {
            Ok(_) if Digest::of(&bytes) == self.digest => Ok(bytes.into()),
            _ => Err(format!(
                "the probe {} changed while it was in use; try again",
                self.probe
            )),
        }
    }
}

fn open(path: &Path) -> io::Result<(Take<File>, u64)> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > MAX_COMPONENT {
        return Err(io::Error::other(format!(
            "it is over {}",
            show_size(MAX_COMPONENT)
        )));
    }
    Ok((File::open(path)?.take(MAX_COMPONENT), metadata.len()))
}
