//! Confinement on Linux, with no privilege and no namespace.
//!
//! Landlock guards what files hold, and keeps the command from tracing or looking into any process
//! outside. A seccomp filter refuses the calls that would get round that, and hands to a
//! supervisor those that depend on their target: changes of a file's mode, owner or times, and,
//! where Landlock is too old to judge them, signals and connections.

mod filter;
mod means;
mod meter;
mod mounts;
mod processes;
mod rules;
mod supervisor;

use std::{
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::net::UnixDatagram,
    },
    sync::Arc,
};

use rustix::{
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
        SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
    },
    process::{Pid, Resource, Rlimit, setrlimit},
    thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs},
};
use tokio::process::Command;

use self::{filter::Filter, meter::Bounds};
pub(super) use self::{means::Means, mounts::aliases};
use super::{Places, failed};
use crate::record::{Confine, request::Fault};

/// What root keeps. Work in a container needs these, and none gets past Landlock.
const KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

pub(super) struct Restraint {
    means: Means,
    places: Arc<Places>,
    has_network: bool,
    bounds: Bounds,
    /// The filter's listener comes through this, from the command's process.
    mailbox: Option<UnixDatagram>,
}

/// What the command's process needs to confine itself, all made before the fork.
struct Entry {
    ruleset: OwnedFd,
    filter: Filter,
    processes: Rlimit,
    mailbox: UnixDatagram,
}

impl Restraint {
    pub fn new(means: Means, confine: &Confine, places: &Arc<Places>) -> Self {
        Self {
            means,
            places: places.clone(),
            has_network: confine.network,
            bounds: Bounds::new(confine),
            mailbox: None,
        }
    }

    pub fn enclose(&mut self, command: &mut Command) -> io::Result<()> {
        let (ours, mailbox) = UnixDatagram::pair()?;
        let entry = Entry {
            ruleset: rules::ruleset(self.means.abi, &self.places)?,
            filter: Filter::new(self.means, self.has_network, self.places.is_sealed)?,
            processes: self.bounds.backstop(),
            mailbox,
        };
        self.mailbox = self.means.is_supervised.then_some(ours);
        // SAFETY: `enter` makes system calls with what is already there, and allocates nothing.
        unsafe { command.pre_exec(move || entry.enter()) };
        Ok(())
    }

    /// `keeper` is the process that all of the command's descend from.
    pub fn guard(&mut self, keeper: Option<Pid>) -> impl Future<Output = Fault> + use<> {
        let (bounds, supervising) = (self.bounds, self.supervise(keeper));
        async move {
            match supervising {
                Ok(keeper) => bounds.exceeded(keeper).await,
                Err(error) => failed(error),
            }
        }
    }

    fn supervise(&mut self, keeper: Option<Pid>) -> io::Result<Pid> {
        let keeper = keeper.ok_or(io::ErrorKind::NotFound)?;
        if let Some(mailbox) = self.mailbox.take() {
            supervisor::start(receive(&mailbox)?, keeper, self.places.clone())?;
        }
        Ok(keeper)
    }
}

impl Entry {
    fn enter(&self) -> io::Result<()> {
        setrlimit(Resource::Nproc, self.processes)?;
        let mut held = capabilities(None)?;
        for set in [
            &mut held.effective,
            &mut held.permitted,
            &mut held.inheritable,
        ] {
            *set &= KEPT;
        }
        set_capabilities(None, held)?;
        set_no_new_privs(true)?;
        // SAFETY: these take only numbers. The first keeps from the command any file that the
        // host itself was left by its parent, and closes none before the exec.
        unsafe {
            checked(libc::syscall(
                libc::SYS_close_range,
                3,
                u32::MAX,
                libc::CLOSE_RANGE_CLOEXEC,
            ))?;
            checked(libc::syscall(
                libc::SYS_landlock_restrict_self,
                self.ruleset.as_raw_fd(),
                0,
            ))?;
        }
        match self.filter.install()? {
            Some(listener) => send(&self.mailbox, &listener),
            None => Ok(()),
        }
    }
}

fn checked(result: impl Into<i64>) -> io::Result<i64> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

fn send(mailbox: &UnixDatagram, file: &OwnedFd) -> io::Result<()> {
    let files = [file.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut extra = SendAncillaryBuffer::new(&mut space);
    extra.push(SendAncillaryMessage::ScmRights(&files));
    sendmsg(
        mailbox,
        &[IoSlice::new(&[0])],
        &mut extra,
        SendFlags::empty(),
    )?;
    Ok(())
}

/// It was sent before the command started.
fn receive(mailbox: &UnixDatagram) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut extra = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
    recvmsg(mailbox, &mut [IoSliceMut::new(&mut [0])], &mut extra, flags)?;
    let file = match extra.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut files)) => files.next(),
        _ => None,
    };
    file.ok_or_else(|| io::Error::other("too many files are open"))
}
