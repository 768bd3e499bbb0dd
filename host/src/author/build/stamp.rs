//! What a component was built from, to tell when it is stale.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use ignore::{DirEntry, WalkBuilder};
use serde::{Deserialize, Serialize};

use super::Project;
use crate::{
    Result,
    author::{COMPONENT, Language},
    record::Digest,
    system::file,
    text::{self, pattern::join},
};

const STAMP: &str = "build/stamp.json";
/// At the top of a project or a package, these are no input of a build.
const NOT_SOURCES: [&str; 6] = [
    COMPONENT,
    "build",
    "target",
    "tests",
    "done.toml",
    "done.lock",
];
/// Too many files to read each time, so each goes by its size and its time.
const INSTALLED: [&str; 2] = ["node_modules", ".venv"];
/// A build may write these itself.
const LOCK_FILES: [&str; 2] = ["Cargo.lock", "go.sum"];
/// A checkout writes its files in any order.
const CHECKOUT_TIME: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Stamp {
    component: Digest,
    own: Sources,
    /// What else the toolchain has named: files, and local packages.
    others: BTreeMap<PathBuf, Sources>,
}

/// A digest for each source file in a folder, and one for each folder of installed packages.
#[derive(Serialize, Deserialize)]
pub(super) struct Sources(BTreeMap<String, Digest>);

impl Sources {
    pub fn of(folder: &Path) -> Self {
        let files = source_files(folder)
            .filter_map(|path| Some((name_in(folder, &path), file::digest(&path).ok()?)));
        let installed = INSTALLED.map(|name| (name.into(), listing_digest(&folder.join(name))));
        Self(files.chain(installed).collect())
    }

    /// Whether an input is among these, or is the build's own work.
    fn covers(&self, folder: &Path, input: &Path) -> bool {
        let Ok(name) = input.strip_prefix(folder) else {
            return false;
        };
        let is_apart = INSTALLED
            .iter()
            .chain(&["build"])
            .any(|top| name.starts_with(top));
        // A package under `tests` or in a hidden folder has no file among these.
        is_apart || self.0.keys().any(|file| Path::new(file).starts_with(name))
    }

    fn first_change(&self, folder: &Path) -> Option<String> {
        let now = Self::of(folder);
        let mut names = self.0.keys().chain(now.0.keys());
        names
            .find(|name| self.0.get(*name) != now.0.get(*name))
            .cloned()
    }
}

/// `own` is from before the build, so that an edit during it counts.
pub(super) fn write(
    project: &Project,
    mut own: Sources,
    inputs: Vec<PathBuf>,
    component: &[u8],
) -> Result<()> {
    for name in LOCK_FILES {
        if let Ok(digest) = file::digest(&project.path(name)) {
            own.0.insert(name.into(), digest);
        }
    }
    let inputs = inputs
        .iter()
        .filter_map(|input| project.path(input).canonicalize().ok());
    let others = BTreeSet::from_iter(inputs.filter(|input| !own.covers(project.folder(), input)));
    let stamp = Stamp {
        component: Digest::of(component),
        own,
        others: others
            .into_iter()
            .map(|folder| (folder.clone(), Sources::of(&folder)))
            .collect(),
    };
    project.write(STAMP, serde_json::to_vec(&stamp).unwrap_or_default())
}

/// Why a project's component needs building, if it does. A folder with no sources never does.
pub(crate) fn why_stale(project: &Path) -> Option<String> {
    Language::of(project).ok()?;
    let Ok(component) = file::digest(&project.join(COMPONENT)) else {
        return Some(format!("there is no {COMPONENT}"));
    };
    let stamp = fs::read(project.join(STAMP)).unwrap_or_default();
    let changed = match serde_json::from_slice::<Stamp>(&stamp) {
        Ok(stamp) if stamp.component == component => stamp.first_change(project)?,
        // Something else has built it.
        _ => first_newer(project)?,
    };
    Some(format!(
        "{} has changed since {COMPONENT} was built",
        text::one_line(&changed)
    ))
}

impl Stamp {
    fn first_change(&self, project: &Path) -> Option<String> {
        let mut others = self.others.iter().filter_map(|(input, sources)| {
            let name = sources.first_change(input)?;
            Some(join(&input.to_string_lossy(), &name))
        });
        self.own.first_change(project).or_else(|| others.next())
    }
}

fn first_newer(project: &Path) -> Option<String> {
    let built = modified(&project.join(COMPONENT))? + CHECKOUT_TIME;
    let newer = source_files(project).find(|path| modified(path) > Some(built))?;
    Some(name_in(project, &newer))
}

fn source_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    files(folder, |entry| {
        let name = entry.file_name().to_string_lossy();
        let is_hidden = name.starts_with('.') && name != ".cargo";
        let is_set_apart = entry.depth() == 1 && NOT_SOURCES.contains(&&*name);
        !is_hidden && !is_set_apart && !INSTALLED.contains(&&*name)
    })
}

fn listing_digest(folder: &Path) -> Digest {
    // Tools keep their caches in hidden folders there, and pnpm its packages.
    let is_kept = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') || name == ".pnpm"
    };
    let lines = files(folder, is_kept).filter_map(|path| {
        let metadata = path.metadata().ok()?;
        let (size, time) = (metadata.len(), metadata.modified().ok()?);
        Some(format!("{} {size} {time:?}\n", name_in(folder, &path)))
    });
    Digest::of(lines.collect::<String>())
}

fn files(folder: &Path, is_kept: fn(&DirEntry) -> bool) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = WalkBuilder::new(folder)
        .standard_filters(false)
        .follow_links(true)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| entry.file_name() != "__pycache__" && is_kept(entry))
        .build();
    walk.flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .map(DirEntry::into_path)
}

fn name_in(folder: &Path, path: &Path) -> String {
    path.strip_prefix(folder)
        .unwrap_or(path)
        .display()
        .to_string()
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
