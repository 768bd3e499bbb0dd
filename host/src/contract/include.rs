//! `include`: a file's settings and checks, as if they stood in the one that names it.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    ContractFile,
    confine::Setting,
    keys::TopKey,
    lock,
    parse::{self, Document},
    shelf::Shelf,
};
use crate::{ContractError, probe::ProbeRef, text::pattern::join};

/// Files that include one another, this deep, are no longer something that a person can review.
const MAX_DEPTH: usize = 16;

/// Reads one part's file, and all that it includes.
pub(super) struct Includer<'a> {
    shelf: &'a mut Shelf,
    /// The files that are being read, the outermost first.
    open: Vec<String>,
    finished: BTreeSet<String>,
}

impl<'a> Includer<'a> {
    pub fn new(shelf: &'a mut Shelf) -> Self {
        Self {
            shelf,
            open: Vec::new(),
            finished: BTreeSet::new(),
        }
    }

    /// `name` is the file's path from the top contract's folder.
    pub fn read(
        &mut self,
        name: &str,
        file: &Arc<ContractFile>,
    ) -> Result<Document, ContractError> {
        let folder = join(name, "..");
        let mut own = parse::document(file)?;
        for check in &mut own.checks {
            // A probe lies beside the file that names it, wherever that is included from.
            if let ProbeRef::File(path) = &mut check.probe
                && folder != "."
            {
                *path = join(&folder, path);
            }
        }
        lock::attach(&mut own.checks, name, self.shelf)?;
        self.open.push(name.into());
        let mut included = Document::default();
        for path in std::mem::take(&mut own.include) {
            if let Some(mut next) = self.follow(&join(&folder, &path), file)? {
                next.defaults
                    .retain(|name, _| !own.defaults.contains_key(name));
                agree(&included, &next, &own.confine)
                    .map_err(|why| file.error_at(TopKey::Include, why))?;
                included = next.after(included);
            }
        }
        self.open.pop();
        self.finished.insert(name.into());
        Ok(own.after(included))
    }

    /// `None` for a file that is in already, by another way.
    fn follow(
        &mut self,
        name: &str,
        from: &ContractFile,
    ) -> Result<Option<Document>, ContractError> {
        let refuse = |why| from.error_at(TopKey::Include, why);
        if self.finished.contains(name) {
            return Ok(None);
        }
        if self.open.iter().any(|open| open == name) {
            let round = self.open.join(" → ");
            return Err(refuse(format!(
                "`include` goes round in a cycle: {round} → {name}; remove one of these"
            )));
        }
        if self.open.len() > MAX_DEPTH {
            return Err(refuse(format!(
                "includes nest more than {MAX_DEPTH} deep; name them side by side"
            )));
        }
        let file = self.shelf.take(name).map_err(refuse)?;
        let document = self.read(name, &file)?;
        if !document.members.is_empty() {
            let why =
                "an included file cannot have `members`; move them to the one that includes it";
            return Err(file.error_at(TopKey::Members, why.into()));
        }
        Ok(Some(document))
    }
}

/// Otherwise the order of two includes would decide what is checked, or what a command may do.
/// `own` is the including file's `confine`, which has the last word.
fn agree(one: &Document, other: &Document, own: &Setting) -> Result<(), String> {
    for (name, value) in &one.defaults {
        if other.defaults.get(name).is_some_and(|other| other != value) {
            return Err(format!(
                "two included files have different defaults for `{name}`; give it one here, under [vars]"
            ));
        }
    }
    if strictness(own, &one.confine, &other.confine)
        != strictness(own, &other.confine, &one.confine)
    {
        return Err("two included files differ in `confine`; set here what they differ in".into());
    }
    Ok(())
}

/// `if_available` and `network` when the files come in this order, or `None` if nothing is confined.
fn strictness(own: &Setting, earlier: &Setting, later: &Setting) -> Option<(bool, bool)> {
    let confine = own.clone().over(later).over(earlier).settle()?;
    Some((confine.if_available, confine.network))
}

impl Document {
    /// With what an earlier one has. Where both set something, this one counts.
    fn after(mut self, mut earlier: Self) -> Self {
        earlier.defaults.append(&mut self.defaults);
        earlier.checks.append(&mut self.checks);
        self.protect.patterns.append(&mut earlier.protect.patterns);
        self.protect.absent.append(&mut earlier.protect.absent);
        self.subjects.append(&mut earlier.subjects);
        Self {
            defaults: earlier.defaults,
            checks: earlier.checks,
            limits: self.limits.or(earlier.limits),
            confine: self.confine.over(&earlier.confine),
            skips_unchanged_turns: self.skips_unchanged_turns.or(earlier.skips_unchanged_turns),
            ..self
        }
    }
}
