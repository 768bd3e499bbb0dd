//! The contract: reading `done.toml`, and filling in its variables.

mod builder;
mod error;
mod explain;
mod options;
mod parse;
mod quote;
mod resolve;
mod schema;
mod vars;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use serde_json::Value;

pub use self::builder::{Check, ContractBuilder};
pub(crate) use self::{
    schema::OptionSchema,
    vars::{TURN_ANSWER, TURN_LOG, Vars},
};
use crate::{
    ContractError, ContractPath, Error, Result,
    record::{CheckName, ContractId, Digest, Fingerprint, Overrides},
    text,
};

pub(crate) const FILE_NAME: &str = "done.toml";

/// The criteria that make a piece of work done. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Contract(pub(crate) Arc<Parsed>);

#[derive(Debug)]
pub(crate) struct Parsed {
    pub source: Source,
    pub name: String,
    pub defaults: BTreeMap<String, String>,
    pub protect: Vec<String>,
    pub limits: Overrides,
    pub checks: Vec<Criterion>,
}

#[derive(Debug)]
pub(crate) struct Source {
    pub path: ContractPath,
    pub bytes: Vec<u8>,
    pub text: String,
    fingerprint: Fingerprint,
}

/// A check as it is written, with its variables still in it.
#[derive(Debug)]
pub(crate) struct Criterion {
    pub name: CheckName,
    pub probe: crate::probe::ProbeRef,
    pub pin: Option<Digest>,
    pub description: Option<String>,
    pub required: bool,
    /// Indices into the contract's checks.
    pub needs: Vec<usize>,
    pub retry: Option<Retry>,
    pub stable: u64,
    pub limits: Overrides,
    pub allow: Value,
    pub secret_headers: BTreeMap<String, String>,
    pub options: Value,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Retry {
    pub duration: Duration,
    pub every: Duration,
    pub then_blocked: bool,
}

impl Contract {
    /// Reads a contract from a file, or from the `done.toml` in a folder.
    ///
    /// # Errors
    /// [`Error::Usage`] when there is no such file, and [`Error::Contract`] when it is malformed.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = Self::locate(path.as_ref())?;
        // Reading a FIFO would wait for ever.
        let bytes = std::fs::metadata(&path).and_then(|metadata| match metadata.is_file() {
            true => std::fs::read(&path),
            false => Err(std::io::Error::other("it is not a regular file")),
        });
        let unreadable = |error| {
            Error::Usage(format!(
                "cannot read {path}: {error}; `donegate init` writes a contract"
            ))
        };
        Self::from_bytes(bytes.map_err(unreadable)?, path.clone())
    }

    /// Reads the nearest `done.toml` in a folder or above it.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn find(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let missing = || {
            Error::Usage(format!(
                "there is no {FILE_NAME} in {} or above it; `donegate init` writes one",
                folder.display()
            ))
        };
        Self::load(Self::nearest(folder).ok_or_else(missing)?)
    }

    /// Starts a contract in code. Its paths are relative to `root`.
    pub fn builder(name: impl Into<String>, root: impl Into<PathBuf>) -> ContractBuilder {
        ContractBuilder::new(name.into(), root.into())
    }

    /// The `name`, or else the name of the contract's folder.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The folder that the contract's paths are relative to.
    pub fn root(&self) -> &Path {
        self.0.source.root()
    }

    /// Where the contract is. One that was built in code has a made-up name in its root.
    pub fn path(&self) -> &ContractPath {
        &self.0.source.path
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        self.0.source.fingerprint
    }

    pub(crate) fn id(&self) -> ContractId {
        ContractId {
            name: self.name().into(),
            path: self.path().clone(),
            fingerprint: self.fingerprint(),
        }
    }

    pub(crate) fn from_bytes(bytes: Vec<u8>, path: ContractPath) -> Result<Self> {
        let text = text::decode(&bytes).map_err(|why| ContractError::in_file(&path, why))?;
        Ok(Self(Arc::new(parse::parse(Source {
            path,
            fingerprint: Fingerprint::of(&bytes),
            bytes,
            text,
        })?)))
    }

    pub(crate) fn nearest(folder: &Path) -> Option<PathBuf> {
        let folder = folder.canonicalize().ok()?;
        folder
            .ancestors()
            .map(|folder| folder.join(FILE_NAME))
            .find(|path| path.symlink_metadata().is_ok())
    }

    /// The absolute path of a contract. A link in its last part is not followed:
    /// a contract judges the folder that it stands in.
    pub(crate) fn locate(path: &Path) -> Result<ContractPath> {
        let file = if path.is_dir() {
            path.join(FILE_NAME)
        } else {
            path.into()
        };
        let folder = file
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let folder = folder
            .canonicalize()
            .map_err(|error| Error::Usage(format!("cannot read {}: {error}", file.display())))?;
        let path = folder
            .join(file.file_name().unwrap_or_default())
            .into_os_string();
        path.into_string().map(ContractPath::new).map_err(|path| {
            Error::Usage(format!("the path {path:?} is not UTF-8; rename the folder"))
        })
    }

    pub(crate) fn checks(&self) -> &[Criterion] {
        &self.0.checks
    }

    pub(crate) fn source(&self) -> &Source {
        &self.0.source
    }
}

impl Source {
    pub fn root(&self) -> &Path {
        self.path.folder()
    }
}
