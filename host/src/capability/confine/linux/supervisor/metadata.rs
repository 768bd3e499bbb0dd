//! Changing a file's mode, owner, times or length, which Landlock does not judge.

use std::{fs, io, os::unix::fs::PermissionsExt};

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW, c_int};
use rustix::{
    fs::{AtFlags, Gid, Timespec, Timestamps, UTIME_NOW, Uid, chownat, utimensat},
    io::Errno,
};

use super::call::{Call, Caller, Target};
use crate::capability::confine::{Places, kernel::filter::SYS_FCHMODAT2};

enum Change {
    Mode(u32),
    Owner(Option<Uid>, Option<Gid>),
    Times(Timestamps),
    Length(u64),
}

pub(super) fn change(call: &Call, caller: &Caller, places: &Places) -> io::Result<()> {
    let (target, change) = decode(call, caller)?;
    let touches_device = matches!(change, Change::Times(_)) && target.is_within(&places.devices)?;
    if !touches_device && !target.is_within(&places.writable)? {
        return Err(Errno::PERM.into());
    }
    caller.impersonate()?;
    match change {
        // The filter refuses these bits as a file is made.
        Change::Mode(mode)
            if mode & (libc::S_ISUID | libc::S_ISGID) != 0 && !target.0.metadata()?.is_dir() =>
        {
            Err(Errno::PERM.into())
        }
        Change::Mode(mode) => {
            fs::set_permissions(target.handle(), fs::Permissions::from_mode(mode))
        }
        Change::Owner(user, group) => Ok(chownat(&target.0, "", user, group, AtFlags::EMPTY_PATH)?),
        Change::Times(times) => Ok(utimensat(&target.0, "", &times, AtFlags::EMPTY_PATH)?),
        // Opening a FIFO would wait for a reader.
        Change::Length(_) if !target.0.metadata()?.is_file() => Err(Errno::INVAL.into()),
        Change::Length(length) => fs::File::options()
            .write(true)
            .open(target.handle())?
            .set_len(length),
    }
}

fn decode(call: &Call, caller: &Caller) -> io::Result<(Target, Change)> {
    let mode = |place| Change::Mode(call.int(place).cast_unsigned() & 0o7777);
    let id = |place| Some(call.int(place).cast_unsigned()).filter(|id| *id != u32::MAX);
    let owner = |place| {
        Change::Owner(
            id(place).map(Uid::from_raw),
            id(place + 1).map(Gid::from_raw),
        )
    };
    let open = || caller.file(call.int(0));
    let named = |flags| find(caller, AT_FDCWD, call.word(0), flags);
    let at = |flags| find(caller, call.int(0), call.word(1), flags);
    Ok(match call.number() {
        libc::SYS_fchmod => (open()?, mode(1)),
        libc::SYS_fchmodat => (at(0)?, mode(2)),
        SYS_FCHMODAT2 => (at(call.int(3))?, mode(2)),
        libc::SYS_fchown => (open()?, owner(1)),
        libc::SYS_fchownat => (at(call.int(4))?, owner(2)),
        libc::SYS_utimensat if call.word(1) == 0 => (open()?, times(caller, call.word(2))?),
        libc::SYS_utimensat => (at(call.int(3))?, times(caller, call.word(2))?),
        libc::SYS_truncate => (named(0)?, Change::Length(call.word(1))),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => (named(0)?, mode(1)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chown => (named(0)?, owner(1)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_lchown => (named(AT_SYMLINK_NOFOLLOW)?, owner(1)),
        _ => return Err(Errno::NOSYS.into()),
    })
}

fn find(caller: &Caller, folder: c_int, path: u64, flags: c_int) -> io::Result<Target> {
    let path = caller.read_path(path)?;
    if path.as_os_str().is_empty() && flags & AT_EMPTY_PATH != 0 {
        return caller.file(folder);
    }
    caller.find(folder, &path, flags & AT_SYMLINK_NOFOLLOW == 0)
}

fn times(caller: &Caller, address: u64) -> io::Result<Change> {
    let mut words = [0, UTIME_NOW, 0, UTIME_NOW].map(i64::to_ne_bytes);
    if address != 0 {
        caller.read(address, words.as_flattened_mut())?;
    }
    let words = words.map(i64::from_ne_bytes);
    let [last_access, last_modification] = [0, 2].map(|at| Timespec {
        tv_sec: words[at],
        tv_nsec: words[at + 1],
    });
    Ok(Change::Times(Timestamps {
        last_access,
        last_modification,
    }))
}
