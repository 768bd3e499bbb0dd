//! One digest over everything that the committed components are built from.
//! The test suite includes this file, to notice when they are stale.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

pub fn digest(root: &Path) -> io::Result<String> {
    let mut files = vec![PathBuf::from("tests/guests/hazards.rs")];
    for folder in ["wit", "probes"] {
        collect(root, Path::new(folder), &mut files)?;
    }
    files.sort();
    let mut hash = Sha256::new();
    for file in files {
        hash.update(file.as_os_str().as_encoded_bytes());
        hash.update(Sha256::digest(fs::read(root.join(file))?));
    }
    Ok(hex::encode(hash.finalize()))
}

fn collect(root: &Path, folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        if entry.file_type()?.is_dir() && entry.file_name() != "target" {
            collect(root, &path, files)?;
        } else if path.extension().is_some_and(|extension| {
            ["rs", "toml", "lock", "wit", "py", "js", "cjs", "mjs"].iter().any(|known| extension == *known)
        }) {
            files.push(path);
        }
    }
    Ok(())
}
