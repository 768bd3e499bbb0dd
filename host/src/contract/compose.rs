//! Making one contract of a file, its members and its tasks.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use super::{
    AddedTask, ContractFile, FILE_NAME, Parsed, ParsedCheck, Part, include::Includer, keys::TopKey,
    link::link, parse::Document, shelf::Shelf, vars::is_of_turn,
};
use crate::{
    ContractError,
    record::{CheckName, Fingerprint, task},
    text::{
        one_line,
        pattern::{Patterns, is_outside, join, normalise},
    },
};

/// Each keeps its folder open during a tick, and a process may have only 1,024 open files.
const MAX_MEMBERS: usize = 500;

type Result<T> = std::result::Result<T, ContractError>;

/// `kept` has the other files, in place of the disk.
pub(super) fn compose(
    file: ContractFile,
    kept: Option<BTreeMap<String, Vec<u8>>>,
    tasks: &[Arc<AddedTask>],
) -> crate::Result<Parsed> {
    gather(file, kept, |composer| {
        let file = composer.parts[0].file.clone();
        if !composer.checks.iter().any(|check| check.required) {
            let message = "the contract has no required check, so it could never be done; \
                           add a [check.NAME] table that is not optional";
            return Err(file.error_at(TopKey::Check, message.into()).into());
        }
        for task in tasks {
            composer.add_task(task, file.path.folder())?;
        }
        Ok(link(&mut composer.checks, &composer.parts)?)
    })
}

/// With each check as it is written. What those need may lie in another file.
#[cfg(feature = "cli")]
pub(super) fn unlinked(file: ContractFile) -> crate::Result<Parsed> {
    gather(file, None, |_| Ok(()))
}

fn gather(
    file: ContractFile,
    kept: Option<BTreeMap<String, Vec<u8>>>,
    finish: impl FnOnce(&mut Composer) -> crate::Result<()>,
) -> crate::Result<Parsed> {
    let file = Arc::new(file);
    let mut composer = Composer {
        shelf: Shelf::new(file.path.folder(), kept),
        parts: Vec::new(),
        checks: Vec::new(),
        defaults: BTreeMap::new(),
    };
    let own_name = file.path.rsplit('/').next().unwrap_or_default();
    let document = Includer::new(&mut composer.shelf).read(own_name, &file)?;
    let folder = file
        .path
        .folder()
        .file_name()
        .and_then(|name| name.to_str());
    let name = one_line(document.name.as_deref().or(folder).unwrap_or("contract"));
    let skips_unchanged_turns = document.skips_unchanged_turns.unwrap_or_default();
    composer.add(document, file.clone(), None, None)?;
    finish(&mut composer)?;

    let Composer {
        shelf,
        parts,
        checks,
        defaults,
    } = composer;
    let digests = shelf
        .taken
        .iter()
        .map(|(name, file)| (name.clone(), file.digest));
    Ok(Parsed {
        name,
        fingerprint: Fingerprint::of(file.digest, &digests.collect()),
        skips_unchanged_turns,
        defaults,
        files: shelf.taken,
        parts,
        checks: checks.into_iter().map(Arc::new).collect(),
    })
}

struct Composer {
    shelf: Shelf,
    parts: Vec<Arc<Part>>,
    checks: Vec<ParsedCheck>,
    defaults: BTreeMap<String, String>,
}

impl Composer {
    fn add(
        &mut self,
        document: Document,
        file: Arc<ContractFile>,
        folder: Option<String>,
        parent: Option<&Part>,
    ) -> Result<()> {
        let mut own_vars = parent
            .map(|parent| parent.own_vars.clone())
            .unwrap_or_default();
        let inherited = parent
            .map(|parent| parent.confine.clone())
            .unwrap_or_default();
        let prefix = folder
            .as_ref()
            .map(|folder| format!("{folder}/"))
            .unwrap_or_default();
        for (name, value) in document.defaults {
            if folder.is_none() || is_of_turn(&name) {
                self.defaults.entry(name).or_insert(value);
            } else {
                self.defaults.insert(format!("{prefix}{name}"), value);
                own_vars.insert(name.clone(), format!("{prefix}{name}"));
            }
        }
        let part = Part {
            root: file.path.folder().into(),
            confine: document.confine.within(folder.as_deref()).over(&inherited),
            file,
            folder,
            task: None,
            prefix,
            protect: document.protect,
            subjects: document.subjects,
            limits: document.limits,
            own_vars,
        };
        let part = self.push(part, document.checks)?;
        self.add_members(&part, &document.members)
    }

    /// Its paths start where the contract's do, wherever its file is.
    fn add_task(&mut self, task: &Arc<AddedTask>, root: &Path) -> crate::Result<()> {
        let (file, document) = task.document(root)?;
        let part = Part {
            root: root.into(),
            file,
            folder: None,
            task: Some(task.clone()),
            prefix: task::prefix(&task.criteria.name),
            protect: document.protect,
            subjects: document.subjects,
            limits: document.limits.or(self.parts[0].limits),
            confine: document.confine.over(&self.parts[0].confine),
            own_vars: BTreeMap::new(),
        };
        self.push(part, document.checks)?;
        Ok(())
    }

    fn push(&mut self, part: Part, checks: Vec<ParsedCheck>) -> Result<Arc<Part>> {
        let prefix = &part.prefix;
        for mut check in checks {
            check.name = CheckName::parse(&format!("{prefix}{}", check.key))
                .map_err(|error| check.error(format!("with {prefix} before it: {error}").into()))?;
            check.part = self.parts.len();
            self.checks.push(check);
        }
        let part = Arc::new(part);
        self.parts.push(part.clone());
        Ok(part)
    }

    fn add_members(&mut self, parent: &Part, globs: &[String]) -> Result<()> {
        let refuse = |why| parent.file.error_at(TopKey::Members, why);
        for folder in self.find_members(parent, globs).map_err(refuse)? {
            // `**` finds a member's own members too.
            if self
                .parts
                .iter()
                .any(|part| part.folder.as_ref() == Some(&folder))
            {
                continue;
            }
            if self.parts.len() > MAX_MEMBERS {
                return Err(refuse(format!(
                    "there are over {MAX_MEMBERS} members; split the contract"
                )));
            }
            let name = join(&folder, FILE_NAME);
            let file = self.shelf.take(&name).map_err(refuse)?;
            let document = Includer::new(&mut self.shelf).read(&name, &file)?;
            self.add(document, file, Some(folder), Some(parent))?;
        }
        Ok(())
    }

    fn find_members(
        &self,
        parent: &Part,
        globs: &[String],
    ) -> std::result::Result<BTreeSet<String>, String> {
        let folder = parent.folder.as_deref().unwrap_or(".");
        let patterns = Patterns::new(folder, globs);
        let mut members = BTreeSet::new();
        for glob in globs.iter().filter(|glob| !glob.starts_with('!')) {
            if is_outside(&normalise(glob)) {
                return Err(format!(
                    "{glob} is outside the contract's folder, where no member can be"
                ));
            }
            let mut found = self.shelf.members(folder, glob)?;
            found.retain(|member| !patterns.exclude(member));
            if found.is_empty() {
                return Err(format!("{glob} matches no folder with a {FILE_NAME} in it"));
            }
            members.extend(found);
        }
        Ok(members)
    }
}
