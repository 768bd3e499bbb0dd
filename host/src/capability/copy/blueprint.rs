//! What a copy is to hold.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::failed;
use crate::{
    capability::{Root, files::Entry},
    record::request::Fault,
};

pub(crate) struct Blueprint {
    /// The work tree.
    pub(super) from: Root,
    /// The copy is for another user, who gets nothing that the tree's owner could not read.
    pub(super) for_another: bool,
    pub(super) items: BTreeMap<String, Item>,
    /// The user's own cargo `target` folders.
    pub(super) build_folders: Vec<PathBuf>,
}

pub(super) enum Item {
    /// As the work tree has it.
    Work,
    /// The same, with its time: a build tool must not take old output for new.
    Ignored,
    File {
        bytes: Vec<u8>,
        mode: u32,
    },
    /// As a file of our own has it.
    Stored(PathBuf),
    Link(PathBuf),
}

impl Blueprint {
    /// A file, or a folder with all that is in it.
    pub fn remove(&mut self, path: &str) {
        let below: Vec<String> = self.below(path).cloned().collect();
        for path in below.iter().map(String::as_str).chain([path]) {
            self.items.remove(path);
        }
    }

    /// To the work tree's own.
    pub fn link(&mut self, path: &str) {
        if path != "." {
            self.put(path, Item::Link(self.from.path().join(path)));
        }
    }

    pub fn write(&mut self, path: &str, bytes: Vec<u8>) {
        self.put(path, Item::File { bytes, mode: 0o644 });
    }

    /// `file` must last until the copy is made.
    pub fn store(&mut self, path: &str, file: PathBuf) {
        self.put(
            path,
            file.read_link().map_or(Item::Stored(file), Item::Link),
        );
    }

    /// Takes the file from another folder, or leaves it out if that has none.
    pub fn take_from(&mut self, folder: &Path, path: &str) -> Result<(), Fault> {
        let source = folder.join(path);
        let is_behind_link = source
            .ancestors()
            .skip(1)
            .take_while(|above| *above != folder)
            .any(Path::is_symlink);
        match source.symlink_metadata() {
            _ if is_behind_link => self.remove(path),
            Ok(link) if link.is_symlink() => {
                self.put(path, Item::Link(source.read_link().map_err(failed)?));
            }
            Ok(file) if file.is_file() => {
                let (bytes, mode) = (fs::read(source).map_err(failed)?, file.mode());
                self.put(path, Item::File { bytes, mode });
            }
            _ => self.remove(path),
        }
        Ok(())
    }

    /// What is not a file stays as it is.
    pub fn append(&mut self, path: &str, more: &[u8]) -> Result<(), Fault> {
        let source = match self.items.get(path) {
            Some(Item::Work | Item::Ignored) => self.open(path),
            Some(Item::Stored(file)) => fs::File::open(file).map(Some),
            _ => Ok(None),
        };
        if let Some(mut file) = source.map_err(failed)? {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).map_err(failed)?;
            let mode = file.metadata().map_err(failed)?.mode();
            self.items.insert(path.into(), Item::File { bytes, mode });
        }
        if let Some(Item::File { bytes, .. }) = self.items.get_mut(path) {
            bytes.extend(more);
        }
        Ok(())
    }

    /// One side of a change may have a file where the other has a folder.
    pub(super) fn put(&mut self, path: &str, item: Item) {
        for (end, _) in path.match_indices('/') {
            self.items.remove(&path[..end]);
        }
        self.remove(path);
        self.items.insert(path.into(), item);
    }

    pub(super) fn below(&self, folder: &str) -> impl Iterator<Item = &String> {
        // `0` follows `/`.
        let range = format!("{folder}/")..format!("{folder}0");
        self.items.range(range).map(|(path, _)| path)
    }

    /// A regular file of the work tree.
    pub(super) fn open(&self, path: &str) -> io::Result<Option<fs::File>> {
        if self.from.path().join(path).is_symlink() {
            return Ok(None);
        }
        let file = match self.from.open_unlinked(Path::new(path)) {
            Ok(Entry::File(file, _)) => file,
            Err(error) if !is_absent(&error) => return Err(error),
            _ => return Ok(None),
        };
        let is_withheld = self.for_another && self.is_private(path, &file)?;
        Ok((!is_withheld).then_some(file))
    }

    /// Whether it, or a folder above it, is someone else's and closed to others.
    fn is_private(&self, path: &str, file: &fs::File) -> io::Result<bool> {
        let owner = self.from.path().metadata()?.uid();
        let is_closed =
            |entry: fs::Metadata, right: u32| entry.uid() != owner && entry.mode() & right == 0;
        for (end, _) in path.match_indices('/') {
            if is_closed(
                self.from.path().join(&path[..end]).symlink_metadata()?,
                0o001,
            ) {
                return Ok(true);
            }
        }
        Ok(is_closed(file.metadata()?, 0o004))
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}
