//! The seccomp filter: the system calls that would get round Landlock.

use std::{
    collections::BTreeMap,
    io,
    os::fd::{FromRawFd, OwnedFd},
};

use libc::{c_int, c_long};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

use super::{
    checked,
    means::{GUARDS_SIGNALS, GUARDS_TRUNCATION, Means, Sockets},
};

/// These have one number on every architecture, and libc has no name for them yet.
pub(super) const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;
const SYS_OPEN_TREE_ATTR: c_long = 467;
/// Any later call is one that we have not judged. So is each of the x32 ABI's.
const LAST_JUDGED: u32 = 468;
const F_SETOWN_EX: c_int = 15;
const FIOSETOWN: c_int = 0x8901;
const SIOCSPGRP: c_int = 0x8902;
const SOCKET_KIND: c_int = 0xf;

/// Each call that opens a file, with the places of its flags and its mode.
const OPENS: &[(c_long, u8, u8)] = &[
    (libc::SYS_openat, 2, 3),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1, 2),
];
/// The others that make one, with the place of its mode.
const MAKES: &[(c_long, u8)] = &[
    (libc::SYS_mknodat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, 1),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, 1),
];
const CHANGE_METADATA: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
];
/// Programs do without these on an older kernel. The first two hide their arguments from a filter.
const ABSENT: &[c_long] = &[
    libc::SYS_io_uring_setup,
    libc::SYS_openat2,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_keyctl,
    libc::SYS_open_tree,
    SYS_OPEN_TREE_ATTR,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_mount_setattr,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];
/// An ACL is an attribute. Programs that copy files expect a file system with none.
const CHANGE_ATTRIBUTES: &[c_long] = &[
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SYS_SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    SYS_REMOVEXATTRAT,
];
const SHARE_WITH_OTHERS: &[c_long] = &[
    libc::SYS_socket,
    libc::SYS_bind,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_mq_open,
];

pub(super) struct Filter {
    program: BpfProgram,
    has_listener: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Action {
    Fail(c_int),
    Supervise,
}

const REFUSE: Action = Action::Fail(libc::EPERM);

/// A test of one argument, by its place.
#[derive(Clone, Copy)]
enum Argument {
    Is(u8, c_int),
    IsNot(u8, c_int),
    Has(u8, c_int),
    /// Under a mask.
    Matches(u8, c_int, c_int),
    IsPointer(u8),
}

/// A call gets the first action for which it passes all the tests of one list.
#[derive(Default)]
struct Policy(BTreeMap<Action, BTreeMap<c_long, Vec<Vec<Argument>>>>);

impl Filter {
    pub fn new(mut means: Means, has_network: bool, is_sealed: bool) -> io::Result<Self> {
        let mut policy = Policy::default();
        policy.always(Action::Fail(libc::ENOSYS), ABSENT);
        policy.guard_files(means);
        policy.guard_processes(means);
        if is_sealed {
            policy.always(REFUSE, SHARE_WITH_OTHERS);
            means.sockets = Sockets::Refused;
        }
        policy.guard_sockets(means.sockets, has_network);
        if !means.is_supervised {
            policy.0.remove(&Action::Supervise);
        }
        Ok(Self {
            program: policy.compile().map_err(io::Error::other)?,
            has_listener: means.is_supervised,
        })
    }

    pub fn allowing_all(has_listener: bool) -> Self {
        Self {
            program: vec![give(libc::SECCOMP_RET_ALLOW)],
            has_listener,
        }
    }

    /// For this thread, and all that it starts. It allocates nothing.
    pub fn install(&self) -> io::Result<Option<OwnedFd>> {
        let program = libc::sock_fprog {
            len: self.program.len() as u16,
            filter: self.program.as_ptr().cast_mut().cast(),
        };
        // Otherwise a signal could make a call start again that we have already performed.
        let listening =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        let flags = if self.has_listener { listening } else { 0 };
        rustix::thread::set_no_new_privs(true)?;
        // SAFETY: the kernel only reads the program, whose instructions have its layout. Asked for
        // a listener, it gives a new file.
        unsafe {
            let result = libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &program,
            );
            let file = checked(result)? as c_int;
            Ok(self.has_listener.then(|| OwnedFd::from_raw_fd(file)))
        }
    }
}

impl Policy {
    fn guard_files(&mut self, means: Means) {
        use Argument::{Has, Matches};

        self.always(Action::Supervise, CHANGE_METADATA);
        self.always(Action::Fail(libc::EOPNOTSUPP), CHANGE_ATTRIBUTES);
        // Another user could run such a file, and have our rights with no confinement.
        for bit in [libc::S_ISUID, libc::S_ISGID].map(u32::cast_signed) {
            for &(call, flags, mode) in OPENS {
                self.when(REFUSE, call, &[Has(flags, libc::O_CREAT), Has(mode, bit)]);
                self.when(REFUSE, call, &[Has(flags, libc::O_TMPFILE), Has(mode, bit)]);
            }
            for &(call, mode) in MAKES {
                self.when(REFUSE, call, &[Has(mode, bit)]);
            }
        }
        if means.abi < GUARDS_TRUNCATION {
            self.always(Action::Supervise, &[libc::SYS_truncate]);
            // Landlock takes these for a read, and for no access at all.
            for access in [libc::O_RDONLY, 3] {
                for &(call, flags, _) in OPENS {
                    let truncates = Matches(flags, 3 | libc::O_TRUNC, access | libc::O_TRUNC);
                    self.when(REFUSE, call, &[truncates]);
                }
            }
        }
    }

    fn guard_processes(&mut self, means: Means) {
        use Argument::{Is, IsNot, IsPointer};

        // A limit on its processor time would kill the host.
        self.when(REFUSE, libc::SYS_prlimit64, &[IsNot(0, 0), IsPointer(2)]);
        // These type into a terminal.
        for request in [libc::TIOCSTI, libc::TIOCLINUX] {
            self.when(REFUSE, libc::SYS_ioctl, &[Is(1, request as c_int)]);
        }
        if means.abi >= GUARDS_SIGNALS {
            return;
        }
        for (call, signal) in [
            (libc::SYS_kill, 1),
            (libc::SYS_tkill, 1),
            (libc::SYS_tgkill, 2),
            (libc::SYS_rt_sigqueueinfo, 1),
            (libc::SYS_rt_tgsigqueueinfo, 2),
        ] {
            // Go sends itself SIGURG all the time. Others ignore it.
            self.when(
                Action::Supervise,
                call,
                &[IsNot(signal, 0), IsNot(signal, libc::SIGURG)],
            );
        }
        self.always(Action::Fail(libc::ENOSYS), &[libc::SYS_pidfd_send_signal]);
        // A file's owner gets a signal whenever the file is ready.
        self.when(Action::Supervise, libc::SYS_fcntl, &[Is(1, libc::F_SETOWN)]);
        self.when(REFUSE, libc::SYS_fcntl, &[Is(1, F_SETOWN_EX)]);
        for request in [FIOSETOWN, SIOCSPGRP] {
            self.when(REFUSE, libc::SYS_ioctl, &[Is(1, request)]);
        }
    }

    fn guard_sockets(&mut self, sockets: Sockets, has_network: bool) {
        use Argument::{Is, IsNot, Matches};

        let mut families = vec![libc::AF_NETLINK];
        if sockets != Sockets::Refused {
            families.push(libc::AF_UNIX);
        }
        if has_network {
            families.extend([libc::AF_INET, libc::AF_INET6]);
        }
        let is_another = Vec::from_iter(families.into_iter().map(|family| IsNot(0, family)));
        self.when(REFUSE, libc::SYS_socket, &is_another);
        if sockets == Sockets::Supervisor {
            self.always(Action::Supervise, &[libc::SYS_connect]);
        }
        // A datagram needs no connection to reach any socket.
        if matches!(sockets, Sockets::Supervisor | Sockets::Refused) {
            for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
                for call in [libc::SYS_socket, libc::SYS_socketpair] {
                    self.when(
                        REFUSE,
                        call,
                        &[Is(0, libc::AF_UNIX), Matches(1, SOCKET_KIND, kind)],
                    );
                }
            }
        }
    }

    fn always(&mut self, action: Action, calls: &[c_long]) {
        for &call in calls {
            self.when(action, call, &[]);
        }
    }

    fn when(&mut self, action: Action, call: c_long, tests: &[Argument]) {
        self.0
            .entry(action)
            .or_default()
            .entry(call)
            .or_default()
            .push(tests.into());
    }

    /// seccompiler makes a program for one action, and each filter is slow to install. So they are
    /// joined: where one would allow a call, it goes on to the next.
    fn compile(self) -> Result<BpfProgram, BackendError> {
        // seccompiler has no action for a listener, so another stands in.
        let stand_in = SeccompAction::Trace(0);
        let mut program = vec![
            instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0),
            sock_filter {
                jf: 1,
                ..instruction(libc::BPF_JMP | libc::BPF_JGT, LAST_JUDGED)
            },
            give(SeccompAction::Errno(libc::ENOSYS.cast_unsigned()).into()),
        ];
        for (action, calls) in self.0 {
            let action = match action {
                Action::Fail(errno) => SeccompAction::Errno(errno.cast_unsigned()),
                Action::Supervise => stand_in.clone(),
            };
            let part = compile_one(action, calls)?;
            for (step, steps_left) in part.iter().zip((0..part.len() as u32).rev()) {
                program.push(if *step == give(libc::SECCOMP_RET_ALLOW) {
                    instruction(libc::BPF_JMP | libc::BPF_JA, steps_left)
                } else if *step == give(stand_in.clone().into()) {
                    give(libc::SECCOMP_RET_USER_NOTIF)
                } else {
                    step.clone()
                });
            }
        }
        program.push(give(libc::SECCOMP_RET_ALLOW));
        Ok(program)
    }
}

/// It also kills a process that makes a call of another architecture.
fn compile_one(
    action: SeccompAction,
    calls: BTreeMap<c_long, Vec<Vec<Argument>>>,
) -> Result<BpfProgram, BackendError> {
    let mut rules = BTreeMap::new();
    for (call, mut lists) in calls {
        // With no rule, seccompiler matches every call.
        if lists.iter().any(Vec::is_empty) {
            lists.clear();
        }
        let chain = lists.into_iter().map(|tests| {
            SeccompRule::new(
                tests
                    .into_iter()
                    .map(Argument::condition)
                    .collect::<Result<_, _>>()?,
            )
        });
        rules.insert(call, chain.collect::<Result<_, _>>()?);
    }
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(rules, SeccompAction::Allow, action, architecture)?.try_into()
}

impl Argument {
    /// The kernel ignores the upper half of an `int`, so we must too.
    fn condition(self) -> Result<SeccompCondition, BackendError> {
        use SeccompCmpArgLen::{Dword, Qword};
        use SeccompCmpOp::{Eq, MaskedEq, Ne};

        let wide = |value: c_int| u64::from(value.cast_unsigned());
        let (place, width, operator, value) = match self {
            Self::Is(place, value) => (place, Dword, Eq, value),
            Self::IsNot(place, value) => (place, Dword, Ne, value),
            Self::Has(place, bits) => (place, Dword, MaskedEq(wide(bits)), bits),
            Self::Matches(place, mask, value) => (place, Dword, MaskedEq(wide(mask)), value),
            Self::IsPointer(place) => (place, Qword, Ne, 0),
        };
        SeccompCondition::new(place, width, operator, wide(value))
    }
}

fn give(result: u32) -> sock_filter {
    instruction(libc::BPF_RET, result)
}

fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k,
    }
}
