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
    text::pattern::Pattern,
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
    Link(PathBuf),
}

impl Blueprint {
    pub fn remove(&mut self, path: &str) {
        self.items.remove(path);
    }

    pub fn write(&mut self, path: &str, bytes: Vec<u8>) {
        self.put(path, Item::File { bytes, mode: 0o644 });
    }

    /// Takes the file from another folder, or leaves it out if that has none.
    pub fn take_from(&mut self, folder: &Path, path: &str) -> Result<(), Fault> {
        let source = folder.join(path);
        match source.symlink_metadata() {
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
        if let Some(Item::Work | Item::Ignored) = self.items.get(path)
            && let Some(mut file) = self.open(path).map_err(failed)?
        {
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

    /// Leaves out a linked folder into which the command is to write these files.
    pub fn make_way_for(&mut self, files: &Pattern) {
        self.clear_above(&format!("{}/", files.base));
    }

    /// One side of a change may have a file where the other has a folder.
    pub(super) fn put(&mut self, path: &str, item: Item) {
        self.clear_above(path);
        let below: Vec<String> = self.below(path).cloned().collect();
        for inner in below {
            self.items.remove(&inner);
        }
        self.items.insert(path.into(), item);
    }

    fn clear_above(&mut self, path: &str) {
        for (end, _) in path.match_indices('/') {
            self.items.remove(&path[..end]);
        }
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
        let metadata = file.metadata()?;
        let is_private =
            metadata.mode() & 0o004 == 0 && metadata.uid() != self.from.path().metadata()?.uid();
        Ok((!self.for_another || !is_private).then_some(file))
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}
