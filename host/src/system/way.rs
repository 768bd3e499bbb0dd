//! The way to a path, for telling who could change where it leads.

use std::path::{Component, Path, PathBuf};

/// As on Linux.
const MAX_LINKS: usize = 40;

#[derive(Default)]
pub(crate) struct Way {
    /// With no link in it. It need not exist.
    pub end: PathBuf,
    /// Where each link on the way lies.
    pub links: Vec<PathBuf>,
    /// Each in which a name is looked up.
    folders: Vec<PathBuf>,
}

impl Way {
    /// The path must be absolute.
    pub fn to(path: &Path) -> Self {
        let mut way = Self::default();
        way.walk(path);
        way
    }

    /// Whether one who can write this place chooses what is found at the end.
    pub fn depends_on(&self, place: &Path) -> bool {
        let mut steps = self.folders.iter().chain([&self.end]);
        steps.any(|step| step.starts_with(place))
    }

    /// Whether it has too many links to follow, so that `end` still has one.
    pub fn is_endless(&self) -> bool {
        self.links.len() > MAX_LINKS
    }

    fn walk(&mut self, path: &Path) {
        for step in path.components() {
            match step {
                Component::CurDir => {}
                Component::ParentDir => drop(self.end.pop()),
                Component::RootDir | Component::Prefix(_) => self.end.push(step),
                Component::Normal(name) => {
                    self.folders.push(self.end.clone());
                    self.end.push(name);
                    let Ok(target) = self.end.read_link() else {
                        continue;
                    };
                    self.links.push(self.end.clone());
                    if !self.is_endless() {
                        self.end.pop();
                        self.walk(&target);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::Way;

    #[test]
    fn a_way_depends_on_each_folder_that_it_passes_through() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        fs::create_dir_all(top.join("work/tools")).unwrap();
        for (link, target) in [
            ("work/out", "../bin"),
            ("in", "work"),
            ("via", "work/out"),
            ("loop", "loop"),
        ] {
            symlink(target, top.join(link)).unwrap();
        }
        for (path, end, depends) in [
            ("bin", "bin", false),
            ("work", "work", true),
            ("work/../bin", "bin", false),
            ("work/tools/../../bin", "bin", true),
            ("work/out/a", "bin/a", true),
            ("in/missing", "work/missing", true),
            ("via", "bin", true),
            ("loop", "loop", false),
        ] {
            let way = Way::to(&top.join(path));
            assert_eq!(way.depends_on(&top.join("work")), depends, "{path}");
            assert_eq!(way.end, top.join(end));
            assert_eq!(way.is_endless(), path == "loop");
        }
    }
}
