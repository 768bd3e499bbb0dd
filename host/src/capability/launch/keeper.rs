//! The keeper: a process between the host and a program, which ends all of that program's
//! processes when it exits, when the host says so, and when the host dies.
//!
//! On Linux it is a subreaper, so a process that loses its parent becomes the keeper's child,
//! however often it has forked. Elsewhere it ends the program's process group.
//!
//! It is a fork of the host with no exec, since an embedder's program cannot be started again in
//! this role. Other threads may have held locks at the fork, so `Post` and all that it calls
//! allocate nothing, and make only system calls.

use std::{
    ffi::{CString, c_int},
    io::{self, Read, Write},
    mem::MaybeUninit,
    os::{
        fd::{AsRawFd, BorrowedFd},
        unix::{ffi::OsStrExt, net::UnixStream, process::ExitStatusExt},
    },
    process::ExitStatus,
    ptr,
    time::Duration,
};

use rustix::process::{
    Pid, Resource, Signal, WaitOptions, getpid, getrlimit, kill_process, kill_process_group,
    setsid, wait,
};
use tokio::process::Command;

use super::scratch::{REMOVE, Scratch};

/// A process that is stuck in the kernel does not die, and is not waited for.
const PATIENCE: Duration = Duration::from_secs(2);
/// Anything deeper comes up to the keeper as its ancestors die.
const MAX_DEPTH: u32 = 32;
/// The keeper's end of its line to the host, and its only open file.
const LINE: c_int = 0;

/// What becomes of the processes that are left when the program exits by itself.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::capability) enum Leftovers {
    End,
    /// Such as a shared SSH connection, which is meant to outlast git.
    Spare,
}

/// The host's end of the line. A byte down it dismisses the keeper, and the program's wait status
/// comes up it. If it closes without that byte, the host has died.
pub(super) struct Keeper(UnixStream);

impl Keeper {
    pub fn attach(
        command: &mut Command,
        leftovers: Leftovers,
        scratch: &[&Scratch],
    ) -> io::Result<Self> {
        let (ours, line) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        let shell = REMOVE.map(str::as_bytes);
        let folders = scratch
            .iter()
            .map(|folder| folder.path().as_os_str().as_bytes());
        let removal = shell.into_iter().chain(folders).map(CString::new);
        let post = Post {
            line,
            leftovers,
            removal: removal.collect::<Result<_, _>>()?,
        };
        // SAFETY: `take_up` allocates nothing and takes no lock.
        unsafe { command.pre_exec(move || post.take_up()) };
        Ok(Self(ours))
    }

    /// How the program ended, once the keeper has.
    pub fn report(&mut self) -> io::Result<ExitStatus> {
        let mut status = [0; 4];
        match self.0.read_exact(&mut status) {
            Ok(()) => Ok(ExitStatus::from_raw(i32::from_ne_bytes(status))),
            Err(_) => Err(io::Error::other("the process that kept it was killed")),
        }
    }

    /// Returns once the program's processes are gone.
    pub fn dismiss(&mut self, keeper: Pid) {
        let _ = self.0.write(&[0]);
        let _ = kill_process(keeper, Signal::CONT);
        let _ = io::copy(&mut self.0, &mut io::sink());
    }
}

/// What the keeper takes with it across the fork.
struct Post {
    line: UnixStream,
    leftovers: Leftovers,
    /// The argv that removes the scratch folders.
    removal: Vec<CString>,
}

enum Event {
    Exited(i32),
    Dismissed,
    HostDied,
}

impl Post {
    /// Forks again. The child returns, to become the program, and the parent is the keeper. Each
    /// has a session of its own, so the program has no terminal, and no group outside to join.
    fn take_up(&self) -> io::Result<()> {
        setsid()?;
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(getpid()))?;
        // SAFETY: this process has one thread.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            child => match Pid::from_raw(child) {
                Some(program) => self.keep(program),
                None => Ok(setsid().map(drop)?),
            },
        }
    }

    fn keep(&self, program: Pid) -> ! {
        let event = wait_for_event(program, self.take_line());
        if !matches!(event, Event::Exited(_)) || self.leftovers == Leftovers::End {
            end_all(program);
        }
        match event {
            Event::Exited(status) => drop(rustix::io::write(line(), &status.to_ne_bytes())),
            Event::Dismissed => {}
            Event::HostDied => self.remove_scratch(),
        }
        // SAFETY: it runs none of the host's exit handlers.
        unsafe { libc::_exit(0) }
    }

    /// Lets go of the host's files, such as its locks and other programs' pipes, and of its signal
    /// handlers. Gives the mask under which only a child's exit interrupts.
    fn take_line(&self) -> libc::sigset_t {
        extern "C" fn wake(_: c_int) {}

        let mut signals = MaybeUninit::uninit();
        // SAFETY: `sigfillset` initialises the set, and `wake` does nothing. The files that are
        // closed have owners, but this process never returns to them.
        unsafe {
            libc::sigfillset(signals.as_mut_ptr());
            libc::sigprocmask(libc::SIG_SETMASK, signals.as_ptr(), ptr::null_mut());
            libc::signal(libc::SIGCHLD, wake as *const () as libc::sighandler_t);
            libc::sigdelset(signals.as_mut_ptr(), libc::SIGCHLD);
            libc::dup2(self.line.as_raw_fd(), LINE);
            close_from(LINE + 1);
            signals.assume_init()
        }
    }

    fn remove_scratch(&self) {
        let mut argv = [ptr::null(); 8];
        for (place, argument) in argv[..7].iter_mut().zip(&self.removal) {
            *place = argument.as_ptr();
        }
        // SAFETY: these are C strings, and the last place is null.
        unsafe { libc::execv(argv[0], argv.as_ptr()) };
    }
}

fn line() -> BorrowedFd<'static> {
    // SAFETY: the keeper never closes it.
    unsafe { BorrowedFd::borrow_raw(LINE) }
}

/// # Safety
/// Nothing may use those files afterwards.
unsafe fn close_from(first: c_int) {
    #[cfg(target_os = "linux")]
    // SAFETY: the caller's word.
    if unsafe { libc::syscall(libc::SYS_close_range, first, c_int::MAX, 0) } == 0 {
        return;
    }
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    for file in first..limit.min(1 << 16) as c_int {
        // SAFETY: the caller's word.
        unsafe { libc::close(file) };
    }
}

fn wait_for_event(program: Pid, mask: libc::sigset_t) -> Event {
    loop {
        while let Ok(Some((child, status))) = wait(WaitOptions::NOHANG) {
            if child == program {
                return Event::Exited(status.as_raw());
            }
        }
        if line_has_news(&mask) {
            return match rustix::io::read(line(), &mut [0]) {
                Ok(1) => Event::Dismissed,
                _ => Event::HostDied,
            };
        }
    }
}

/// Waits for that, or for a signal that `mask` lets through.
fn line_has_news(mask: &libc::sigset_t) -> bool {
    let mut files = MaybeUninit::zeroed();
    let none = ptr::null_mut();
    // SAFETY: zeroes are an empty set, which has room for `LINE`.
    unsafe {
        libc::FD_SET(LINE, files.as_mut_ptr());
        libc::pselect(LINE + 1, files.as_mut_ptr(), none, none, ptr::null(), mask) > 0
    }
}

fn end_all(program: Pid) {
    let _ = kill_process_group(program, Signal::KILL);
    while end_children(getpid(), MAX_DEPTH) && wait(WaitOptions::empty()).is_ok() {
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
    }
}

/// Says whether it ended any. A process is stopped before its children are listed, so that it
/// starts no more, and reaps none whose id could then be a stranger's.
fn end_children(parent: Pid, depth: u32) -> bool {
    let mut listing = [0; 1024];
    let mut ended_any = false;
    for child in children(parent, &mut listing) {
        if depth > 0 && kill_process(child, Signal::STOP).is_ok() {
            end_children(child, depth - 1);
        }
        ended_any |= kill_process(child, Signal::KILL).is_ok();
    }
    ended_any
}

/// As many as fit in `listing`.
fn children(parent: Pid, listing: &mut [u8]) -> impl Iterator<Item = Pid> {
    let length = list_children(parent, listing).unwrap_or_default();
    let words = listing[..length].split_inclusive(|byte| *byte == b' ');
    words.filter_map(|word| {
        let id = str::from_utf8(word).ok()?.strip_suffix(' ')?;
        Pid::from_raw(id.parse().ok()?)
    })
}

fn list_children(parent: Pid, listing: &mut [u8]) -> io::Result<usize> {
    use rustix::fs::{Mode, OFlags, open};

    let mut path = [0; 64];
    let id = parent.as_raw_nonzero();
    write!(&mut path[..], "/proc/{id}/task/{id}/children")?;
    let path = std::ffi::CStr::from_bytes_until_nul(&path).or(Err(io::ErrorKind::InvalidInput))?;
    let file = open(path, OFlags::RDONLY, Mode::empty())?;
    Ok(rustix::io::read(file, listing)?)
}
