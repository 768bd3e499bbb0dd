//! Telling that a file is as it was, without reading it.
//!
//! A program can put a file's size and mtime back, but not its ctime. That holds only on a
//! filesystem that has a real one, and only once the clock has moved on from the last write.

use std::{
    collections::HashMap,
    io,
    os::fd::AsFd,
    path::Path,
    sync::Mutex,
    time::{Duration, SystemTime},
};

use rustix::fs::{AtFlags, FileType, Mode, RawMode, Stat, StatFs};

use super::task::lock;

/// The coarsest clock of a filesystem that we trust counts seconds.
const SETTLES_IN: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    device: u64,
    inode: u64,
    pub size: u64,
    /// These two are in nanoseconds.
    modified: u64,
    changed: u64,
    mode: RawMode,
}

impl Stamp {
    pub const SIZE: usize = 40;

    pub fn of(file: impl AsFd) -> Option<Self> {
        rustix::fs::fstat(file).ok().map(Self::new)
    }

    /// Of a link itself, and not of its target.
    pub fn at(folder: impl AsFd, path: &Path) -> io::Result<Self> {
        let stat = rustix::fs::statat(folder, path, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(Self::new(stat))
    }

    fn new(stat: Stat) -> Self {
        let nanoseconds = |seconds, part| {
            word(seconds)
                .wrapping_mul(1_000_000_000)
                .wrapping_add(word(part))
        };
        Self {
            device: word(stat.st_dev),
            inode: word(stat.st_ino),
            size: word(stat.st_size),
            modified: nanoseconds(stat.st_mtime, stat.st_mtime_nsec),
            changed: nanoseconds(stat.st_ctime, stat.st_ctime_nsec),
            mode: stat.st_mode,
        }
    }

    pub fn is_file(&self) -> bool {
        FileType::from_raw_mode(self.mode).is_file()
    }

    pub fn is_folder(&self) -> bool {
        FileType::from_raw_mode(self.mode).is_dir()
    }

    pub fn is_link(&self) -> bool {
        FileType::from_raw_mode(self.mode).is_symlink()
    }

    pub fn is_executable(&self) -> bool {
        Mode::from_raw_mode(self.mode).contains(Mode::XUSR)
    }

    /// A change of mode or kind shows in the ctime.
    pub fn bytes(&self) -> [u8; Self::SIZE] {
        let words = [
            self.inode,
            self.device,
            self.size,
            self.modified,
            self.changed,
        ];
        let mut bytes = [0; Self::SIZE];
        bytes.copy_from_slice(words.map(u64::to_be_bytes).as_flattened());
        bytes
    }
}

/// Each platform has widths and signs of its own for these.
fn word(field: impl Into<i128>) -> u64 {
    field.into() as u64
}

/// Says which stamps any later write is bound to change. Make it before the stamps are taken.
pub(crate) struct Witness {
    settled_by: u64,
    /// Whether each device so far has a real ctime.
    devices: Mutex<HashMap<u64, bool>>,
}

impl Witness {
    pub fn now() -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self {
            settled_by: now.saturating_sub(SETTLES_IN).as_nanos() as u64,
            devices: Mutex::default(),
        }
    }

    /// `path` is asked for only where the device is new.
    pub fn vouches_for<P: AsRef<Path>>(&self, stamp: &Stamp, path: impl FnOnce() -> P) -> bool {
        stamp.changed < self.settled_by
            && *lock(&self.devices).entry(stamp.device).or_insert_with(|| {
                rustix::fs::statfs(path().as_ref()).is_ok_and(|system| has_real_ctime(&system))
            })
    }
}

/// FAT, FUSE and shared folders make theirs up, a file server has another clock, and tmpfs
/// misses a write through a mapping.
#[cfg(target_os = "linux")]
fn has_real_ctime(system: &StatFs) -> bool {
    const EXT: u32 = 0xEF53;
    const XFS: u32 = 0x5846_5342;
    const BTRFS: u32 = 0x9123_683E;
    const F2FS: u32 = 0xF2F5_2010;
    const ZFS: u32 = 0x2FC1_2FC1;
    const OVERLAY: u32 = 0x794C_7630;
    [EXT, XFS, BTRFS, F2FS, ZFS, OVERLAY].contains(&(word(system.f_type) as u32))
}

#[cfg(not(target_os = "linux"))]
fn has_real_ctime(system: &StatFs) -> bool {
    let name = system.f_fstypename.map(|byte| byte as u8);
    name.starts_with(b"apfs\0")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_changed_just_now_is_not_vouched_for() {
        let witness = Witness::now();
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert!(!witness.vouches_for(&Stamp::of(&file).unwrap(), || file.path()));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn nor_is_one_on_a_filesystem_that_makes_its_times_up() {
        let stamp = Stamp::of(std::fs::File::open("/proc/version").unwrap()).unwrap();
        let old = Stamp {
            changed: 0,
            ..stamp
        };
        assert!(!Witness::now().vouches_for(&old, || "/proc/version"));
    }
}
