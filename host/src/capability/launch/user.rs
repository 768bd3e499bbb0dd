//! Running commands as someone other than the key's owner.

use std::{io, path::PathBuf, ptr};

use tokio::process::Command;

#[derive(Clone, Debug)]
pub(crate) struct User {
    name: String,
    pub uid: u32,
    pub gid: u32,
    pub home: PathBuf,
}

impl User {
    /// Takes a name or a user id.
    #[cfg(feature = "cli")]
    pub fn find(name: &str) -> crate::Result<Self> {
        use nix::unistd::{self, Uid};

        use crate::{Error, error::SystemContext};

        let found = match name.parse() {
            Ok(uid) => unistd::User::from_uid(Uid::from_raw(uid)),
            Err(_) => unistd::User::from_name(name),
        };
        let Some(user) = found.system_context(format_args!("look up the user `{name}`"))? else {
            return Err(Error::Usage(format!("there is no user `{name}`")));
        };
        if user.uid.is_root() || user.uid == Uid::effective() {
            return Err(Error::Usage(format!(
                "`{name}` could read the key; name another user"
            )));
        }
        // A capability to change user would pass to the command, and let it change back.
        if !Uid::effective().is_root() {
            return Err(Error::Usage(
                "only root can run commands as another user".into(),
            ));
        }
        Ok(Self {
            name: user.name,
            uid: user.uid.as_raw(),
            gid: user.gid.as_raw(),
            home: user.dir,
        })
    }

    /// The server's environment is not the command's to see. Its groups are dropped too.
    ///
    /// `Command::uid` would change the keeper's user as well, and leave it at the command's mercy.
    pub(in crate::capability) fn assume(&self, command: &mut Command) {
        let (uid, gid) = (self.uid, self.gid);
        let change_user = move || {
            // SAFETY: these take numbers, and an empty list.
            let has_changed = unsafe {
                libc::setgroups(0, ptr::null()) == 0
                    && libc::setgid(gid) == 0
                    && libc::setuid(uid) == 0
            };
            has_changed
                .then_some(())
                .ok_or_else(io::Error::last_os_error)
        };
        // SAFETY: in a process with one thread, they are system calls and no more.
        unsafe { command.pre_exec(change_user) };
        command.env_clear();
        for name in ["PATH", "LANG", "TZ"] {
            if let Some(value) = std::env::var_os(name) {
                command.env(name, value);
            }
        }
        command
            .env("HOME", &self.home)
            .env("USER", &self.name)
            .env("LOGNAME", &self.name);
    }
}
