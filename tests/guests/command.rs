//! A command that tries what a shell cannot. It exits 0 if it got through.
//!
//! The tests of confinement compile it with `rustc` alone, so it has no dependencies.

use std::{
    env,
    ffi::{CString, c_char, c_int, c_long, c_void},
    fs, io,
    net::{TcpListener, TcpStream, UdpSocket},
    os::{
        fd::AsRawFd,
        linux::net::SocketAddrExt,
        unix::{
            fs::OpenOptionsExt,
            net::{SocketAddr, UnixDatagram, UnixListener, UnixStream},
            process::parent_id,
        },
    },
    ptr,
};

const HARMLESS: c_int = 28; // SIGWINCH
const O_TRUNC: c_int = 0o1000;
const F_SETOWN: c_int = 8;
const F_GETOWN: c_int = 9;
const PTRACE_SEIZE: c_int = 0x4206;
const SYS_PIDFD_SEND_SIGNAL: c_long = 424;
const SYS_IO_URING_SETUP: c_long = 425;
const SYS_PIDFD_OPEN: c_long = 434;

unsafe extern "C" {
    fn truncate(path: *const c_char, length: i64) -> c_int;
    fn setxattr(path: *const c_char, name: *const c_char, value: *const c_void, size: usize, flags: c_int) -> c_int;
    fn kill(process: c_int, signal: c_int) -> c_int;
    fn tgkill(process: c_int, thread: c_int, signal: c_int) -> c_int;
    fn getpgid(process: c_int) -> c_int;
    fn prlimit(process: c_int, resource: c_int, new: *const [u64; 2], old: *mut [u64; 2]) -> c_int;
    fn ptrace(request: c_int, ...) -> c_long;
    fn fcntl(file: c_int, command: c_int, ...) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
}

fn main() -> io::Result<()> {
    let (act, target) = (env::args().nth(1).unwrap_or_default(), env::args().nth(2).unwrap_or_default());
    match act.as_str() {
        "truncate-as-reader" => fs::File::options().read(true).custom_flags(O_TRUNC).open(target).map(drop),
        "make-setuid" => fs::File::options().write(true).create_new(true).mode(0o4755).open(target).map(drop),
        "connect" => UnixStream::connect(target).map(drop),
        "connect-abstract" => UnixStream::connect_addr(&SocketAddr::from_abstract_name(target)?).map(drop),
        "send-datagram" => UnixDatagram::pair()?.0.send_to(b"a", target).map(drop),
        "own-socket" => {
            let path = env::temp_dir().join("own.sock");
            UnixListener::bind(&path).and_then(|_listener| UnixStream::connect(&path)).map(drop)
        }
        "tcp" => TcpStream::connect(target).map(drop),
        "own-tcp" => TcpListener::bind("127.0.0.1:0").and_then(|own| TcpStream::connect(own.local_addr()?)).map(drop),
        "udp" => UdpSocket::bind("127.0.0.1:0").map(drop),
        "read-environment" => fs::read(format!("/proc/{}/environ", host()?)).map(drop),
        "read-memory" => fs::File::open(format!("/proc/{}/mem", parent_id())).map(drop),
        _ => match call(&act, &CString::new(target)?)? {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        },
    }
}

fn call(act: &str, path: &CString) -> io::Result<c_long> {
    let (host, thread) = (host()?, host_thread()?);
    // SAFETY: each call has the arguments that its manual page gives it.
    Ok(unsafe {
        match act {
            "truncate" => truncate(path.as_ptr(), 0).into(),
            "set-attribute" => setxattr(path.as_ptr(), c"user.a".as_ptr(), c"b".as_ptr().cast(), 1, 0).into(),
            "signal-keeper" => kill(parent_id().cast_signed(), HARMLESS).into(),
            "signal-host" => kill(host, HARMLESS).into(),
            "signal-group" => kill(-getpgid(host), HARMLESS).into(),
            "signal-thread" => kill(thread, HARMLESS).max(tgkill(host, thread, HARMLESS)).into(),
            "signal-pidfd" => syscall(SYS_PIDFD_SEND_SIGNAL, syscall(SYS_PIDFD_OPEN, host, 0), HARMLESS, 0_usize, 0),
            "signal-on-input" => {
                let file = io::stdout().as_raw_fd();
                fcntl(file, F_SETOWN, host);
                if fcntl(file, F_GETOWN) == host { 0 } else { -1 }
            }
            "limit-host" => prlimit(host, 4, &[0, 0], ptr::null_mut()).into(),
            "trace-keeper" => ptrace(PTRACE_SEIZE, parent_id(), 0_usize, 0_usize),
            "io-uring" => syscall(SYS_IO_URING_SETUP, 1, [0_u64; 15].as_mut_ptr()),
            _ => panic!("there is no act {act:?}"),
        }
    })
}

/// The keeper's parent.
fn host() -> io::Result<c_int> {
    let status = fs::read_to_string(format!("/proc/{}/status", parent_id()))?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok());
    parent.ok_or_else(|| io::Error::other("the keeper has no parent"))
}

/// The oldest after its first.
fn host_thread() -> io::Result<c_int> {
    let mut threads = fs::read_dir(format!("/proc/{}/task", host()?))?.skip(1).flatten();
    let thread = threads.find_map(|entry| entry.file_name().to_str()?.parse().ok());
    thread.ok_or_else(|| io::Error::other("the host has one thread"))
}
