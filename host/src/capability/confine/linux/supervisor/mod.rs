//! The supervisor: a thread of the host that answers the calls which the filter hands over.
//!
//! The caller's other threads can change its memory and its files at any time. So a call that
//! names its target through those is never let through: we copy its arguments, open the target,
//! judge what we have opened, and perform the call ourselves. Only a signal, whose target is a
//! number, goes on to the kernel.

mod call;
mod metadata;
mod signals;
mod sockets;

use std::{
    io,
    os::fd::OwnedFd,
    sync::{Arc, mpsc},
    thread,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
    process::Pid,
};

use self::call::{Answer, Call};
use super::Places;

/// A call can block, as a connection does. Each has a thread, and a few of our files.
const AT_ONCE: usize = 64;

/// It ends when the command's last process has. Should it fail, their calls fail too.
pub(super) fn start(listener: OwnedFd, keeper: Pid, places: Arc<Places>) -> io::Result<()> {
    let serving = move || serve(&Arc::new(listener), keeper, &places);
    thread::Builder::new().spawn(serving).map(drop)
}

fn serve(listener: &Arc<OwnedFd>, keeper: Pid, places: &Arc<Places>) {
    let (free, seats) = mpsc::channel();
    let mut taken = 0;
    while has_call(listener) {
        let Some(call) = Call::receive(listener) else {
            continue;
        };
        if let Some(target) = signals::target(&call) {
            call.answer(signals::judge(&call, target, keeper));
            continue;
        }
        taken -= seats.try_iter().count();
        if taken == AT_ONCE && seats.recv().is_ok() {
            taken -= 1;
        }
        let (call, places, free) = (Arc::new(call), places.clone(), free.clone());
        let same = call.clone();
        let performing = thread::Builder::new().spawn(move || {
            call.answer(perform(&call, &places));
            let _ = free.send(());
        });
        match performing {
            Ok(_) => taken += 1,
            Err(error) => same.answer(Err(error)),
        }
    }
}

/// Waits for one. False once no process is left to make any.
fn has_call(listener: &OwnedFd) -> bool {
    let mut watched = [PollFd::new(listener, PollFlags::IN)];
    loop {
        match poll(&mut watched, None) {
            Err(Errno::INTR) => {}
            Ok(_) if watched[0].revents() == PollFlags::ERR => {}
            result => return result.is_ok() && watched[0].revents().contains(PollFlags::IN),
        }
    }
}

/// On a thread of its own, which may take on the caller's user.
fn perform(call: &Call, places: &Places) -> io::Result<Answer> {
    let caller = call.caller()?;
    if call.number() == libc::SYS_connect {
        sockets::connect(call, &caller, places)?;
    } else {
        metadata::change(call, &caller, places)?;
    }
    Ok(Answer::Done)
}
