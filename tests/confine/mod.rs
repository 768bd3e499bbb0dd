//! `confine`: real commands, on this kernel and on older ones as far as it can act them.

mod contract;
#[cfg(target_os = "linux")]
mod escapes;
mod leftovers;
mod levels;
mod server;
mod work;

use std::os::unix::process::CommandExt;

use crate::support::{BINARY, Project};

/// Has donegate use no more of Landlock than this version has.
const ABI: &str = "DONEGATE_LANDLOCK_ABI";
const NOBODY: u32 = 65534;

impl Project {
    /// With a contract of one `command` check. `top` and `keys` are lines of TOML.
    fn one_command(&self, top: &str, keys: &str) -> &Self {
        self.contract(format!("{top}\n[check.a]\nprobe = 'command'\n{keys}"))
    }

    /// With a binary that any user can run, as `../donegate`.
    fn for_any_user() -> Self {
        let project = Self::cold();
        std::fs::copy(BINARY, project.outside.join("donegate")).unwrap();
        project.sh("chmod 777 .. ../tmp .");
        project
    }

    fn as_user(&self, user: u32, script: &str) -> std::process::Command {
        let mut command = self.command("sh");
        command.uid(user).gid(user).args(["-ec", script]);
        command
    }
}
