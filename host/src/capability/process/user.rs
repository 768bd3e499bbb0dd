//! Running commands as someone other than the key's owner.

use std::process::Command;

use crate::{Error, Result, error::SystemContext};

#[derive(Clone, Debug)]
pub(crate) struct User {
    name: String,
    pub(super) uid: u32,
    pub(super) gid: u32,
    home: String,
}

impl User {
    pub fn find(name: &str) -> Result<Self> {
        let output = Command::new("getent")
            .args(["passwd", "--", name])
            .output()
            .system_context("look up a user with getent")?;
        let entry = String::from_utf8_lossy(&output.stdout);
        let user = match entry.trim().split(':').collect::<Vec<_>>()[..] {
            [name, _, uid, gid, _, home, _] => {
                uid.parse()
                    .ok()
                    .zip(gid.parse().ok())
                    .map(|(uid, gid)| Self {
                        name: name.into(),
                        uid,
                        gid,
                        home: home.into(),
                    })
            }
            _ => None,
        };
        let ours = rustix::process::geteuid();
        match user {
            None => Err(Error::Usage(format!("there is no user `{name}`"))),
            Some(user) if user.uid == 0 || user.uid == ours.as_raw() => Err(Error::Usage(format!(
                "`{name}` could read the key; name another user"
            ))),
            // A capability to change user would pass to the command, and let it change back.
            Some(_) if !ours.is_root() => Err(Error::Usage(
                "only root can run commands as another user".into(),
            )),
            Some(user) => Ok(user),
        }
    }

    /// The server's environment is not the command's to see. Its groups are dropped too.
    pub(super) fn assume(&self, command: &mut tokio::process::Command) {
        let kept = ["PATH", "LANG", "TZ"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        command
            .uid(self.uid)
            .gid(self.gid)
            .env_clear()
            .envs(kept)
            .envs([
                ("HOME", &self.home),
                ("USER", &self.name),
                ("LOGNAME", &self.name),
            ]);
    }
}
