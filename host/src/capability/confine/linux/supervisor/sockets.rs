//! Connections, where Landlock does not judge those to Unix sockets. A filter cannot tell one kind
//! of socket from another, so we make them all.

use std::{
    ffi::OsStr,
    io,
    os::{fd::AsRawFd, unix::ffi::OsStrExt},
    path::Path,
};

use rustix::{io::Errno, net::SocketAddrUnix};

use super::call::{Call, Caller};
use crate::capability::confine::{Places, kernel::checked};

pub(super) fn connect(call: &Call, caller: &Caller, places: &Places) -> io::Result<()> {
    let socket = call.borrow(caller, call.int(0))?;
    let mut room = [0; size_of::<libc::sockaddr_storage>()];
    let address = room.get_mut(..call.int(2) as usize).ok_or(Errno::INVAL)?;
    caller.read(call.word(1), address)?;

    let unix = (libc::AF_UNIX as libc::sa_family_t).to_ne_bytes();
    let Some(name) = address.strip_prefix(&unix) else {
        caller.impersonate()?;
        let length = address.len() as libc::socklen_t;
        // SAFETY: the kernel copies that many bytes, with no need for alignment.
        let result = unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), length) };
        return checked(result).map(drop);
    };
    // An abstract name starts with a NUL, and nothing says whose it is.
    let path = name
        .split(|byte| *byte == 0)
        .next()
        .filter(|path| !path.is_empty());
    let path = Path::new(OsStr::from_bytes(path.ok_or(Errno::PERM)?));
    let target = caller.find(libc::AT_FDCWD, path, true)?;
    if !target.is_within(&places.connectable)? {
        return Err(Errno::ACCESS.into());
    }
    caller.impersonate()?;
    Ok(rustix::net::connect(
        socket,
        &SocketAddrUnix::new(target.handle())?,
    )?)
}
