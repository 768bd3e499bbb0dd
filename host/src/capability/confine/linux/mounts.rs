//! Other paths to the same files. A container's volume is often mounted twice, and WSL mounts its
//! whole root again.

use std::{
    ffi::OsString,
    fs,
    os::unix::{ffi::OsStringExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

struct Mount {
    device: Vec<u8>,
    /// The folder of its file system that it shows.
    root: PathBuf,
    point: PathBuf,
}

/// Where these, or something within them, can be reached too.
pub(in crate::capability::confine) fn aliases(paths: &[PathBuf]) -> Vec<PathBuf> {
    let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let mounts = Vec::from_iter(table.split(|byte| *byte == b'\n').filter_map(Mount::parse));
    let mut aliases = Vec::new();
    for path in paths {
        let holders = mounts.iter().filter(|mount| path.starts_with(&mount.point));
        let Some(own) = holders.max_by_key(|mount| mount.point.as_os_str().len()) else {
            continue;
        };
        let inner = own.root.join(path.strip_prefix(&own.point).unwrap_or(path));
        for other in mounts
            .iter()
            .filter(|other| other.device == own.device && other.point != own.point)
        {
            let (alias, original) = match (
                inner.strip_prefix(&other.root),
                other.root.strip_prefix(&inner),
            ) {
                (Ok(below), _) => (other.point.join(below), path.clone()),
                (_, Ok(below)) => (other.point.clone(), path.join(below)),
                _ => continue,
            };
            // Another mount may cover it.
            if is_same_file(&alias, &original) {
                aliases.push(alias.components().collect());
            }
        }
    }
    aliases
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    match (one.metadata(), other.metadata()) {
        (Ok(one), Ok(other)) => one.dev() == other.dev() && one.ino() == other.ino(),
        _ => false,
    }
}

impl Mount {
    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.split(|byte| *byte == b' ').skip(2);
        Some(Self {
            device: fields.next()?.into(),
            root: unescape(fields.next()?)?,
            point: unescape(fields.next()?)?,
        })
    }
}

/// The kernel writes a space as `\040`.
fn unescape(field: &[u8]) -> Option<PathBuf> {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut bytes = parts.next()?.to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(3)?;
        bytes.push(u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok()?);
        bytes.extend(rest);
    }
    Some(OsString::from_vec(bytes).into())
}
