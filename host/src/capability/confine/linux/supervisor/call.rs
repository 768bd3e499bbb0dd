//! One system call that waits for our answer, and the thread that made it.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{
            ffi::OsStrExt,
            fs::{FileExt, MetadataExt},
        },
    },
    path::{Path, PathBuf},
    sync::Arc,
};

use libc::{c_int, c_long};
use rustix::{
    fs::{Mode, OFlags, ResolveFlags, openat, openat2},
    io::Errno,
    process::{Gid, Pid, PidfdFlags, PidfdGetfdFlags, Uid, geteuid, pidfd_getfd, pidfd_open},
    thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid},
};

use crate::capability::confine::{
    kernel::{checked, processes::Facts},
    places::covers,
};

/// These would lead to our own files, and libc uses them to name an open one.
const OPEN_FILES: [&str; 3] = ["/proc/self/fd", "/proc/thread-self/fd", "/dev/fd"];

pub(super) struct Call {
    listener: Arc<OwnedFd>,
    request: libc::seccomp_notif,
}

pub(super) enum Answer {
    /// We have performed it.
    Done,
    /// The kernel may.
    Proceed,
}

pub(super) struct Caller {
    /// Its folder in /proc, which stays its own even if its id is used again.
    folder: File,
    status: Facts,
}

/// A file that a call names, held open so that it stays the same one.
pub(super) struct Target(pub File);

impl Call {
    /// `None` if the caller was interrupted in the meantime.
    pub fn receive(listener: &Arc<OwnedFd>) -> Option<Self> {
        // SAFETY: zeroes are valid for it, and the kernel wants them. It is what this request fills.
        let (result, request) = unsafe {
            let mut request: libc::seccomp_notif = std::mem::zeroed();
            let result = libc::ioctl(
                listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                &mut request,
            );
            (result, request)
        };
        (result == 0).then(|| Self {
            listener: listener.clone(),
            request,
        })
    }

    pub fn answer(&self, answer: io::Result<Answer>) {
        let (error, flags) = match answer {
            Ok(Answer::Done) => (0, 0),
            Ok(Answer::Proceed) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(error) => (-error.raw_os_error().unwrap_or(libc::EPERM), 0),
        };
        let response = libc::seccomp_notif_resp {
            id: self.request.id,
            val: 0,
            error,
            flags,
        };
        // SAFETY: it is what this request reads. If the caller is gone, nobody needs the answer.
        unsafe {
            libc::ioctl(
                self.listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &response,
            )
        };
    }

    pub fn number(&self) -> c_long {
        self.request.data.nr.into()
    }

    pub fn thread(&self) -> u32 {
        self.request.pid
    }

    pub fn word(&self, place: usize) -> u64 {
        self.request.data.args[place]
    }

    pub fn int(&self, place: usize) -> c_int {
        self.word(place) as c_int
    }

    pub fn caller(&self) -> io::Result<Caller> {
        let caller = Caller {
            folder: File::open(format!("/proc/{}", self.thread()))?,
            status: Facts::read(self.thread(), "status")?,
        };
        self.confirm().map(|()| caller)
    }

    /// The very file that the caller has open under this number.
    pub fn borrow(&self, caller: &Caller, file: c_int) -> io::Result<OwnedFd> {
        let process = caller
            .status
            .number("Tgid")
            .and_then(Pid::from_raw)
            .ok_or(Errno::SRCH)?;
        let process = pidfd_open(process, PidfdFlags::empty())?;
        self.confirm()?;
        Ok(pidfd_getfd(process, file, PidfdGetfdFlags::empty())?)
    }

    /// Succeeds if the caller still waits, so that its id has meant it all along.
    fn confirm(&self) -> io::Result<()> {
        let (listener, id) = (self.listener.as_raw_fd(), &self.request.id);
        // SAFETY: this request reads one `u64`.
        checked(unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, id) }).map(drop)
    }
}

impl Caller {
    pub fn read(&self, address: u64, into: &mut [u8]) -> io::Result<()> {
        Ok(self
            .memory()?
            .read_exact_at(into, address)
            .or(Err(Errno::FAULT))?)
    }

    pub fn read_path(&self, address: u64) -> io::Result<PathBuf> {
        let mut bytes = [0; libc::PATH_MAX as usize];
        // This stops short at the end of what is mapped.
        let length = self
            .memory()?
            .read_at(&mut bytes, address)
            .or(Err(Errno::FAULT))?;
        let end = bytes[..length]
            .iter()
            .position(|byte| *byte == 0)
            .ok_or(Errno::NAMETOOLONG)?;
        Ok(OsStr::from_bytes(&bytes[..end]).into())
    }

    /// One of its open files, or with `AT_FDCWD` its working folder.
    pub fn file(&self, file: c_int) -> io::Result<Target> {
        let name = match file {
            libc::AT_FDCWD => "cwd".into(),
            file => format!("fd/{file}"),
        };
        match openat(
            &self.folder,
            name,
            OFlags::PATH | OFlags::CLOEXEC,
            Mode::empty(),
        ) {
            Err(Errno::NOENT) => Err(Errno::BADF.into()),
            file => Ok(Target(file?.into())),
        }
    }

    /// What a path means to it. A relative one starts at `folder`.
    pub fn find(&self, folder: c_int, path: &Path, follows: bool) -> io::Result<Target> {
        if let Some((file, rest)) = through_open_file(path) {
            return if rest.as_os_str().is_empty() {
                self.file(file)
            } else {
                self.find(file, rest, follows)
            };
        }
        let start = self.file(if path.is_absolute() {
            libc::AT_FDCWD
        } else {
            folder
        })?;
        let mut flags = OFlags::PATH | OFlags::CLOEXEC;
        flags.set(OFlags::NOFOLLOW, !follows);
        // We may follow the links in /proc to the files of processes that it may not look into.
        let file = openat2(
            start.0,
            path,
            flags,
            Mode::empty(),
            ResolveFlags::NO_MAGICLINKS,
        )?;
        Ok(Target(file.into()))
    }

    /// If we are root and it is not, this thread has its rights from now on.
    pub fn impersonate(&self) -> io::Result<()> {
        let effective = |name| self.status.numbers::<u32>(name).nth(1).ok_or(Errno::SRCH);
        let (user, group) = (
            Uid::from_raw(effective("Uid")?),
            Gid::from_raw(effective("Gid")?),
        );
        if user != geteuid() {
            set_thread_groups(&Vec::from_iter(
                self.status.numbers("Groups").map(Gid::from_raw),
            ))?;
            set_thread_res_gid(None, group, None)?;
            set_thread_res_uid(None, user, None)?;
        }
        Ok(())
    }

    fn memory(&self) -> io::Result<File> {
        Ok(openat(
            &self.folder,
            "mem",
            OFlags::RDONLY | OFlags::CLOEXEC,
            Mode::empty(),
        )?
        .into())
    }
}

/// The file's number, and the rest of the path.
fn through_open_file(path: &Path) -> Option<(c_int, &Path)> {
    let below = OPEN_FILES
        .iter()
        .find_map(|folder| path.strip_prefix(folder).ok())?;
    let mut steps = below.iter();
    Some((steps.next()?.to_str()?.parse().ok()?, steps.as_path()))
}

impl Target {
    /// A path that leads to this very file, whatever is renamed.
    pub fn handle(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }

    /// A file with no name left is nobody else's concern.
    pub fn is_within(&self, places: &[PathBuf]) -> io::Result<bool> {
        Ok(self.0.metadata()?.nlink() == 0 || covers(places, &fs::read_link(self.handle())?))
    }
}
