//! The contract: reading `done.toml`, filling in its variables, and drawing up its grants.

mod allow;
mod builder;
mod check;
mod compose;
mod confine;
mod explain;
mod fields;
mod file;
mod format;
mod grant;
mod include;
pub(crate) mod keys;
mod link;
mod lock;
mod needs;
mod options;
mod origins;
mod parse;
mod part;
mod quote;
mod resolve;
mod schema;
mod scope;
mod selection;
mod shape;
mod shelf;
mod task;
mod template;
mod vars;
mod written;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use self::builder::{Check, ContractBuilder};
pub(crate) use self::{
    check::{ParsedCheck, Retry},
    file::{ContractFile, FILE_NAME},
    needs::Needs,
    part::Part,
    schema::OptionSchema,
    scope::Late,
    selection::{Each, Items, When},
    task::AddedTask,
    vars::{Derived, TURN_ANSWER, TURN_LOG, Vars, is_of_env, is_of_turn},
};
use crate::{
    ContractPath, Error, Result,
    record::{ContractId, Fingerprint, Sources, request::Manifest},
};

/// The criteria that make a piece of work done. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Contract(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    name: String,
    fingerprint: Fingerprint,
    skips_unchanged_turns: bool,
    /// By each variable's full name.
    defaults: BTreeMap<String, String>,
    /// The included and member files, locks and publishers' keys, by their paths from the root.
    files: BTreeMap<String, Arc<ContractFile>>,
    /// The top one first.
    parts: Vec<Arc<Part>>,
    checks: Vec<Arc<ParsedCheck>>,
}

impl Contract {
    /// Reads a contract from a file, or from the `done.toml` in a folder, with the files that it
    /// includes and its members.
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
        Ok(Self(Arc::new(compose::compose(file, None, &[])?)))
    }

    /// Any file of checks, such as a task's, to learn what probes it names. It is not for a tick.
    #[cfg(feature = "cli")]
    pub(crate) fn load_unlinked(path: &Path) -> Result<Self> {
        let file = ContractFile::read(Self::locate(path)?)?;
        Ok(Self(Arc::new(compose::unlinked(file)?)))
    }

    /// The contract that was at `path`, without a look at the disk.
    pub(crate) fn from_sources(path: ContractPath, sources: Sources) -> Result<Self> {
        let file = ContractFile::new(path, sources.own)?;
        Ok(Self(Arc::new(compose::compose(
            file,
            Some(sources.others),
            &[],
        )?)))
    }

    pub(crate) fn sources(&self) -> Sources {
        let others = self.0.files.iter();
        Sources {
            own: self.file().bytes.clone(),
            others: others
                .map(|(name, file)| (name.clone(), file.bytes.clone()))
                .collect(),
        }
    }

    /// The digests of all its files but the top one.
    pub(crate) fn other_files(&self) -> Manifest {
        let files = self.0.files.iter();
        files
            .map(|(name, file)| (name.clone(), file.digest))
            .collect()
    }

    pub(crate) fn nearest(folder: &Path) -> Option<PathBuf> {
        let folder = folder.canonicalize().ok()?;
        let mut candidates = folder.ancestors().map(|folder| folder.join(FILE_NAME));
        candidates.find(|path| path.symlink_metadata().is_ok())
    }

    pub(crate) fn has_member(&self, folder: &Path) -> bool {
        self.members()
            .any(|member| self.root().join(member) == folder)
    }

    /// The nearest, or else the outermost contract that has that one as a member.
    #[cfg(feature = "cli")]
    pub(crate) fn nearest_whole(folder: &Path) -> Option<PathBuf> {
        let nearest = Self::nearest(folder)?;
        let folder = nearest.parent()?;
        let above = folder
            .ancestors()
            .skip(1)
            .filter_map(|above| Self::load(above).ok());
        let top = above.filter(|above| above.has_member(folder)).last();
        Some(top.map_or(nearest, |top| top.path().as_ref().into()))
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        self.0.fingerprint
    }

    pub(crate) fn id(&self) -> ContractId {
        ContractId {
            name: self.name().into(),
            path: self.path().clone(),
            fingerprint: self.fingerprint(),
        }
    }

    fn file(&self) -> &ContractFile {
        &self.0.parts[0].file
    }

    pub(crate) fn parts(&self) -> &[Arc<Part>] {
        &self.0.parts
    }

    /// Their folders.
    pub(crate) fn members(&self) -> impl Iterator<Item = &str> {
        self.parts()
            .iter()
            .filter_map(|part| part.folder.as_deref())
    }

    pub(crate) fn part_of(&self, check: &ParsedCheck) -> &Part {
        &self.0.parts[check.part]
    }

    pub(crate) fn checks(&self) -> &[Arc<ParsedCheck>] {
        &self.0.checks
    }

    /// The values under `[vars]`.
    pub(crate) fn defaults(&self) -> &BTreeMap<String, String> {
        &self.0.defaults
    }

    /// The top one and the members, which are what an approval is of.
    pub(crate) fn own_parts(&self) -> impl Iterator<Item = &Part> {
        self.parts()
            .iter()
            .map(Arc::as_ref)
            .filter(|part| part.task.is_none())
    }

    pub(crate) fn protects_files(&self) -> bool {
        self.own_parts()
            .any(|part| !part.protect.patterns.is_empty())
    }

    pub(crate) fn may_confine(&self) -> bool {
        self.parts().iter().any(|part| part.confine.is_on())
            || self.checks().iter().any(|check| check.confine.is_some())
    }

    /// Whether the hook leaves alone a turn that changed nothing.
    pub fn skips_unchanged_turns(&self) -> bool {
        self.0.skips_unchanged_turns
    }
}
