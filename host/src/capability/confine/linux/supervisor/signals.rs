//! Signals, where Landlock does not judge them: a command may send them only to its own processes.

use std::{fs, io};

use rustix::{
    io::Errno,
    process::{Pid, getpgid},
};

use super::call::{Answer, Call};
use crate::capability::confine::kernel::processes::{descendants, descends_from};

/// Whom the call would signal, as `kill` takes it. `None` for another kind of call.
pub(super) fn target(call: &Call) -> Option<i32> {
    match call.number() {
        libc::SYS_kill | libc::SYS_tkill | libc::SYS_rt_sigqueueinfo => Some(call.int(0)),
        libc::SYS_tgkill | libc::SYS_rt_tgsigqueueinfo => Some(call.int(1)),
        libc::SYS_fcntl => Some(call.int(2)),
        _ => None,
    }
}

/// The command has sessions of its own, so a group that has one of its processes has no other's.
pub(super) fn judge(call: &Call, target: i32, keeper: Pid) -> io::Result<Answer> {
    let is_own = match target {
        _ if has_own_namespace(call) => true,
        0 => true,
        -1 => false,
        1.. => descends_from(target, keeper).or(Err(Errno::SRCH))?,
        _ if has_group(keeper, target) => true,
        _ => return Err(Errno::SRCH.into()),
    };
    if is_own {
        Ok(Answer::Proceed)
    } else {
        Err(Errno::PERM.into())
    }
}

/// Whether one of the command's processes is in the group that a negative `target` names.
fn has_group(keeper: Pid, target: i32) -> bool {
    descendants(keeper)
        .into_iter()
        .filter_map(|id| getpgid(Pid::from_raw(id)).ok())
        .any(|group| -group.as_raw_pid() == target)
}

/// As in a browser's sandbox. Its ids then mean other processes, and all of those are its own.
fn has_own_namespace(call: &Call) -> bool {
    let theirs = fs::read_link(format!("/proc/{}/ns/pid", call.thread()));
    matches!((theirs, fs::read_link("/proc/self/ns/pid")), (Ok(theirs), Ok(ours)) if theirs != ours)
}
