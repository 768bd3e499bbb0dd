//! What this kernel can enforce, and by which means.

use std::{env, fs, os::fd::AsRawFd, ptr, sync::LazyLock, thread};

use rustix::{
    fs::{CWD, Mode, OFlags, ResolveFlags, openat2},
    process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open},
};

use super::filter::Filter;
use crate::system::task::on_thread;

/// Linux 5.19. Before it, no file could move to another folder, which most builds need.
const OLDEST: i32 = 2;
/// Linux 6.2, 6.12 and 7.1.
pub(super) const GUARDS_TRUNCATION: i32 = 3;
pub(super) const GUARDS_SIGNALS: i32 = 6;
const GUARDS_SOCKETS: i32 = 9;
/// Has us act as on an older kernel.
const CAP: &str = "DONEGATE_LANDLOCK_ABI";

#[derive(Clone, Copy)]
pub(in crate::capability::confine) struct Means {
    /// Landlock's, up to the newest that we have a use for.
    pub(super) abi: i32,
    pub(super) is_supervised: bool,
    pub(super) sockets: Sockets,
}

/// What keeps a command from the Unix sockets of the user's session, such as D-Bus's or Docker's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sockets {
    Landlock,
    Supervisor,
    /// It gets none at all, not even for its own processes.
    Refused,
    Open,
}

impl Means {
    /// Where sockets cannot be told apart, `is_strict` refuses them all.
    pub fn find(is_strict: bool) -> Result<Self, &'static str> {
        static FOUND: LazyLock<Result<Means, &str>> = LazyLock::new(Means::detect);
        let mut means = (*FOUND)?;
        if is_strict && means.sockets == Sockets::Open {
            means.sockets = Sockets::Refused;
        }
        Ok(means)
    }

    /// Why it is not full confinement.
    pub fn shortfall(&self) -> Option<&'static str> {
        if !self.is_supervised {
            return Some(
                "donegate cannot supervise its system calls, which takes /proc, \
                 a `ptrace_scope` below 2, and no other supervisor",
            );
        }
        (self.sockets == Sockets::Open).then_some("Unix sockets are open to it")
    }

    fn detect() -> Result<Self, &'static str> {
        let cap = env::var(CAP).ok().and_then(|cap| cap.parse().ok());
        let abi = landlock_abi()
            .min(cap.unwrap_or(i32::MAX))
            .min(GUARDS_SOCKETS);
        if abi < OLDEST {
            return Err("that takes Landlock as Linux 5.19 has it, switched on in the kernel");
        }
        // Our own filter is one that forbids it.
        if openat2(
            CWD,
            "/",
            OFlags::PATH | OFlags::CLOEXEC,
            Mode::empty(),
            ResolveFlags::empty(),
        )
        .is_err()
        {
            return Err("donegate is itself confined, and may not use `openat2`");
        }
        let is_supervised = can_install(true) && can_see_into_children();
        if !is_supervised && !can_install(false) {
            return Err("the kernel refuses a seccomp filter");
        }
        let sockets = if abi >= GUARDS_SOCKETS {
            Sockets::Landlock
        } else if is_supervised && can_borrow_files() {
            Sockets::Supervisor
        } else {
            Sockets::Open
        };
        Ok(Self {
            abi,
            is_supervised,
            sockets,
        })
    }
}

/// Negative if there is none.
fn landlock_abi() -> i32 {
    const VERSION: u32 = 1;
    // SAFETY: with this flag, it reads no memory and makes no ruleset.
    unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            ptr::null::<u8>(),
            0_usize,
            VERSION,
        ) as i32
    }
}

/// A filter holds for one thread, and goes with it.
fn can_install(has_listener: bool) -> bool {
    let installing = move || Filter::allowing_all(has_listener).install().is_ok();
    on_thread(thread::Builder::new(), installing).unwrap_or_default()
}

fn can_see_into_children() -> bool {
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let own = fs::read_link("/proc/self").unwrap_or_default();
    !matches!(scope.trim(), "2" | "3") && own.as_os_str() == &*std::process::id().to_string()
}

/// A container's own filter may forbid it.
fn can_borrow_files() -> bool {
    pidfd_open(getpid(), PidfdFlags::empty())
        .and_then(|own| pidfd_getfd(&own, own.as_raw_fd(), PidfdGetfdFlags::empty()))
        .is_ok()
}
