//! Sorting what a work tree holds, by how it gets into a copy.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    blueprint::{Blueprint, Item},
    failed,
};
use crate::{
    capability::{Root, World, git::Repository},
    record::request::Fault,
    system::WorkTree,
};

/// An ignored file or folder that is over either bound is left out. Through a link, a clean
/// step would empty the real one.
const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 256 << 20;
/// Tools write to these, so each copy has its own.
const CACHES: [&str; 6] = [
    "__pycache__",
    "target",
    ".cache",
    ".tmp",
    ".vite",
    ".vite-temp",
];

pub(crate) struct Contents {
    /// What git does not ignore.
    pub files: Vec<String>,
    /// The ignored files that are copied.
    pub ignored: Vec<String>,
    /// So far, with only installed packages.
    blueprint: Blueprint,
}

impl Contents {
    pub async fn list(world: &World, repository: &Repository) -> Result<Self, Fault> {
        let (top, state) = (&repository.top, world.root.state());
        let (mut files, mut ignored) = tokio::try_join!(repository.files(), repository.ignored())?;
        for paths in [&mut files, &mut ignored] {
            paths.retain(|path| !top.join(path).starts_with(state));
        }
        let mut contents = Self {
            files: Vec::new(),
            ignored: Vec::new(),
            blueprint: Blueprint {
                from: Root::open(top, state.into()).map_err(failed)?,
                for_another: world.access.run_as.is_some(),
                items: [].into(),
                build_folders: Vec::new(),
            },
        };
        for path in ignored {
            contents.take_ignored(top, path);
        }
        contents.borrow_from_main(top).await?;
        // The index still lists what has been removed.
        files.retain(|path| {
            let is_there = top
                .join(path)
                .symlink_metadata()
                .is_ok_and(|entry| !entry.is_dir());
            is_there && !path.split('/').any(|part| part == "__pycache__")
        });
        files.sort();
        contents.files = files;
        Ok(contents)
    }

    /// With installed packages, and nothing else that git ignores.
    pub fn without_ignored(self) -> Blueprint {
        let mut blueprint = self.blueprint;
        // Backwards, so that a link which has replaced a folder replaces its files too.
        for path in self.files.into_iter().rev() {
            blueprint.put(&path, Item::Work);
        }
        blueprint
    }

    pub fn with_ignored(mut self) -> Blueprint {
        for path in self.ignored.drain(..) {
            self.blueprint.put(&path, Item::Ignored);
        }
        self.without_ignored()
    }

    fn take_ignored(&mut self, top: &Path, path: String) {
        if self.take_if_special(top, &path) {
            return;
        }
        let mut found = Found::default();
        if found.walk(top, path.clone()) {
            self.ignored.extend(found.files);
            for special in found.special {
                self.take_if_special(top, &special);
            }
        }
    }

    fn take_if_special(&mut self, top: &Path, path: &str) -> bool {
        let real = top.join(path);
        match Special::of(&real) {
            Some(Special::NodeModules) => self.mirror(&real, path, top),
            Some(Special::Environment) => self.blueprint.put(path, Item::Link(real)),
            Some(Special::Cache) if real.ends_with("target") => {
                self.blueprint.build_folders.push(real)
            }
            Some(Special::Cache | Special::WorkTree) => {}
            None => return false,
        }
        true
    }

    /// A new work tree has nothing installed, so it uses the main checkout's packages.
    async fn borrow_from_main(&mut self, top: &Path) -> Result<(), Fault> {
        let main = WorkTree::at(top).and_then(|tree| Repository::find(&tree.main()?.top));
        let Some(main) = main else { return Ok(()) };
        for path in main.ignored().await? {
            let here = top.join(&path);
            if !here.exists() && here.parent().is_some_and(Path::is_dir) {
                self.take_if_special(&main.top, &path);
            }
        }
        Ok(())
    }

    /// A link to each package. A link that is there already keeps its text, so that one to a
    /// package of the workspace leads to the copy's.
    fn mirror(&mut self, folder: &Path, path: &str, top: &Path) {
        for (name, real) in entries(folder) {
            let path = format!("{path}/{name}");
            if let Ok(target) = real.read_link() {
                let target = match target.strip_prefix(top) {
                    Ok(inside) => Path::new(&"../".repeat(path.matches('/').count())).join(inside),
                    Err(_) => target,
                };
                self.blueprint.put(&path, Item::Link(target));
            } else if name.starts_with('@') || name == ".bin" {
                self.mirror(&real, &path, top);
            } else if !CACHES.contains(&name.as_str()) {
                self.blueprint.put(&path, Item::Link(real));
            }
        }
    }
}

enum Special {
    NodeModules,
    /// Python's.
    Environment,
    Cache,
    WorkTree,
}

impl Special {
    fn of(folder: &Path) -> Option<Self> {
        let has = |name: &str| folder.join(name).exists();
        if !folder.is_dir() {
            None
        } else if folder.ends_with("node_modules") {
            Some(Self::NodeModules)
        } else if has("pyvenv.cfg") || has("conda-meta") {
            Some(Self::Environment)
        } else if has("CACHEDIR.TAG")
            || folder.ends_with("__pycache__")
            || folder.ends_with("target")
        {
            Some(Self::Cache)
        } else {
            let is_linked = WorkTree::at(folder).is_some_and(|tree| !tree.lenders().is_empty());
            is_linked.then_some(Self::WorkTree)
        }
    }
}

#[derive(Default)]
struct Found {
    files: Vec<String>,
    special: Vec<String>,
    bytes: u64,
}

impl Found {
    /// False as soon as it is over a bound.
    fn walk(&mut self, top: &Path, path: String) -> bool {
        let real = top.join(&path);
        let Ok(metadata) = real.symlink_metadata() else {
            return true;
        };
        if !metadata.is_dir() {
            self.bytes += metadata.len();
            self.files.push(path);
            return self.files.len() <= MAX_FILES && self.bytes <= MAX_BYTES;
        }
        if Special::of(&real).is_some() {
            self.special.push(path);
            return true;
        }
        entries(&real).all(|(name, _)| name == ".git" || self.walk(top, format!("{path}/{name}")))
    }
}

/// In order, and without those that cannot be read or named.
fn entries(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut named: Vec<_> = entries
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
        .collect();
    named.sort();
    named.into_iter()
}
