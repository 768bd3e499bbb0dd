//! The contract: reading `done.toml`, filling in its variables, and drawing up its grants.

mod builder;
mod check;
mod explain;
mod fields;
mod file;
mod format;
mod grant;
pub(crate) mod keys;
mod options;
mod parse;
mod quote;
mod resolve;
mod schema;
mod shape;
mod template;
mod vars;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use self::builder::{Check, ContractBuilder};
pub(crate) use self::{
    check::{ParsedCheck, Retry},
    file::{ContractFile, FILE_NAME},
    schema::OptionSchema,
    vars::{TURN_ANSWER, TURN_LOG, Vars},
};
use crate::{
    ContractPath, Error, Result,
    record::{ContractId, Fingerprint, Overrides},
};

/// The criteria that make a piece of work done. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Contract(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    name: String,
    defaults: BTreeMap<String, String>,
    protect: Protect,
    skips_unchanged_turns: bool,
    limits: Overrides,
    checks: Vec<Arc<ParsedCheck>>,
    file: Arc<ContractFile>,
}

#[derive(Debug, Default)]
struct Protect {
    patterns: Vec<String>,
    /// Those of the patterns that must match nothing.
    absent: Vec<String>,
}

impl Contract {
    /// Reads a contract from a file, or from the `done.toml` in a folder.
    ///
    /// # Errors
    /// [`Error::Usage`] when there is no such file, and [`Error::Contract`] when it is malformed.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(ContractFile::read(Self::locate(path)?)?)
    }

    /// Reads the nearest `done.toml` in a folder or above it.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn find(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let Some(path) = Self::nearest(folder) else {
            return Err(Error::Usage(format!(
                "there is no {FILE_NAME} in {} or above it; `donegate init` writes one",
                folder.display()
            )));
        };
        Self::load(path)
    }

    /// Starts a contract in code. Its paths are relative to `root`.
    pub fn builder(name: impl Into<String>, root: impl Into<PathBuf>) -> ContractBuilder {
        ContractBuilder::new(name.into(), root.into())
    }

    /// Names the contract at a path, or the `done.toml` in a folder, without reading it.
    /// A link in the last part is not followed: a contract judges the folder that it stands in.
    ///
    /// # Errors
    /// [`Error::Usage`] when the folder is not there, or its name is not UTF-8.
    pub fn locate(path: impl AsRef<Path>) -> Result<ContractPath> {
        file::locate(path.as_ref())
    }

    /// The `name`, or else the name of the contract's folder.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Where the contract is. One that was built in code has a made-up name in its root.
    pub fn path(&self) -> &ContractPath {
        &self.file().path
    }

    /// The folder that the contract's paths are relative to.
    pub fn root(&self) -> &Path {
        self.path().folder()
    }

    pub(crate) fn parse(file: ContractFile) -> Result<Self> {
        Ok(Self(Arc::new(parse::contract(Arc::new(file))?)))
    }

    pub(crate) fn nearest(folder: &Path) -> Option<PathBuf> {
        let folder = folder.canonicalize().ok()?;
        let mut candidates = folder.ancestors().map(|folder| folder.join(FILE_NAME));
        candidates.find(|path| path.symlink_metadata().is_ok())
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        self.file().fingerprint
    }

    pub(crate) fn id(&self) -> ContractId {
        ContractId {
            name: self.name().into(),
            path: self.path().clone(),
            fingerprint: self.fingerprint(),
        }
    }

    pub(crate) fn file(&self) -> &ContractFile {
        &self.0.file
    }

    pub(crate) fn checks(&self) -> &[Arc<ParsedCheck>] {
        &self.0.checks
    }

    /// The values under `[vars]`.
    pub(crate) fn defaults(&self) -> &BTreeMap<String, String> {
        &self.0.defaults
    }

    pub(crate) fn protect(&self) -> &[String] {
        &self.0.protect.patterns
    }

    /// Those under `protect` that must match nothing.
    pub(crate) fn absent(&self) -> &[String] {
        &self.0.protect.absent
    }

    /// Whether the hook leaves alone a turn that changed nothing.
    pub fn skips_unchanged_turns(&self) -> bool {
        self.0.skips_unchanged_turns
    }
}
