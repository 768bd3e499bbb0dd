//! A component's bytes, before they are compiled.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::MAX_COMPONENT;
use crate::{record::Digest, text::units::show_size};

#[derive(Clone)]
pub(crate) struct Code {
    /// As the contract names it.
    pub name: String,
    pub builtin: bool,
    pub digest: Digest,
    pub size: u64,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Held(Cow<'static, [u8]>),
    /// With its compiled code in the cache, a tick needs only the digest.
    File(PathBuf),
}

impl Code {
    pub fn held(name: &str, builtin: bool, digest: Digest, bytes: Cow<'static, [u8]>) -> Self {
        Self {
            name: name.into(),
            builtin,
            digest,
            size: bytes.len() as u64,
            source: Source::Held(bytes),
        }
    }

    pub fn read(name: &str, path: &Path) -> Result<Self, String> {
        let unreadable = |error| {
            format!("cannot read the probe {name}: {error}; `donegate probe build` builds one")
        };
        let (file, size) = open(path).map_err(unreadable)?;
        let digest = Digest::of_reader(file).map_err(unreadable)?;
        Ok(Self {
            name: name.into(),
            builtin: false,
            digest,
            size,
            source: Source::File(path.into()),
        })
    }

    /// The bytes that have the digest, or an error if the file no longer holds them.
    pub fn bytes(&self) -> Result<Cow<'static, [u8]>, String> {
        let path = match &self.source {
            Source::Held(bytes) => return Ok(bytes.clone()),
            Source::File(path) => path,
        };
        let mut bytes = Vec::new();
        match open(path).and_then(|(mut file, _)| file.read_to_end(&mut bytes)) {
            Ok(_) if Digest::of(&bytes) == self.digest => Ok(bytes.into()),
            _ => Err(format!(
                "the probe {} changed while it was in use; try again",
                self.name
            )),
        }
    }
}

fn open(path: &Path) -> io::Result<(impl Read + use<>, u64)> {
    match path.metadata()? {
        metadata if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        metadata if metadata.len() > MAX_COMPONENT => Err(io::Error::other(format!(
            "it is over {}",
            show_size(MAX_COMPONENT)
        ))),
        metadata => Ok((File::open(path)?.take(MAX_COMPONENT), metadata.len())),
    }
}
