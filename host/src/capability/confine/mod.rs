//! Confinement: keeping a command, and all that it starts, from the key, the user's secrets and
//! the rest of the machine. `docs/confinement.md` has the promises.

mod environment;
mod hint;
#[cfg_attr(
    all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ),
    path = "linux/mod.rs"
)]
mod kernel;
mod known;
mod places;

use std::{env, io, os::unix::fs::chown, path::Path, sync::Arc};

pub(crate) use self::hint::{Hint, Hints};
use self::{
    kernel::{Means, Restraint},
    places::Places,
};
pub(super) use self::{known::distrust_caches, places::Layout};
use super::launch::{Launch, Running, Scratch};
use crate::{
    Confinement,
    record::{Confine, request::Fault},
};

/// What a check's `confine` comes to on this system.
pub(super) struct Terms<'a> {
    confine: &'a Confine,
    /// `if-available` is then no excuse.
    is_demanded: bool,
    /// `None` where it runs as if it had no `confine`.
    means: Option<Means>,
}

/// The confinement of one command.
pub(super) struct Cell<'a> {
    confine: &'a Confine,
    places: Arc<Places>,
    restraint: Restraint,
    withheld: Vec<String>,
    pub level: Confinement,
    /// The command's `TMPDIR`.
    pub temporary: Scratch,
}

impl<'a> Terms<'a> {
    pub fn settle(confine: &'a Confine, is_demanded: bool) -> Result<Self, Fault> {
        let means = Means::find(is_demanded || !confine.if_available);
        let shortfall = means
            .as_ref()
            .map_or_else(|why| Some(*why), Means::shortfall);
        let terms = Self {
            confine,
            is_demanded,
            means: means.ok(),
        };
        if let Some(why) = shortfall {
            terms.excuse(
                &format!("{why}; run it on another system"),
                "`confine = \"if-available\"`",
            )?;
        }
        Ok(terms)
    }

    /// Fails unless less than full confinement will do.
    fn excuse(&self, why: &str, setting: &str) -> Result<(), Fault> {
        let otherwise = match (self.is_demanded, self.confine.if_available) {
            (true, _) => String::new(),
            (false, false) => format!(", or set {setting}"),
            (false, true) => return Ok(()),
        };
        Err(Fault::Unavailable(format!(
            "the command cannot be confined here: {why}{otherwise}"
        )))
    }

    pub fn cell(&self, layout: &Layout<'_>) -> Result<Option<Cell<'a>>, Fault> {
        let Some(means) = self.means else {
            return Ok(None);
        };
        let parent = layout.sealed_in.map_or_else(env::temp_dir, Into::into);
        let temporary = Scratch::within(&parent).map_err(failed)?;
        if let Some(user) = layout.user {
            chown(temporary.path(), Some(user.uid), Some(user.gid)).map_err(failed)?;
        }
        let places = Arc::new(Places::new(layout, self.confine, temporary.path())?);
        if let Some(path) = &places.way_out {
            let why = format!(
                "it could write {}, and so choose what donegate's git runs; \
                 keep that out of the work tree and of `confine.write`",
                places.show(path)
            );
            self.excuse(&why, "`confine.if_available = true`")?;
        }
        let falls_short = means.shortfall().is_some() || places.way_out.is_some();
        Ok(Some(Cell {
            level: if falls_short {
                Confinement::Partial
            } else {
                Confinement::Full
            },
            confine: self.confine,
            restraint: Restraint::new(means, self.confine, &places),
            places,
            withheld: environment::secrets(&self.confine.env),
            temporary,
        }))
    }
}

impl Cell<'_> {
    /// The command enters the cell as the last thing before it starts.
    pub fn enclose(&mut self, launch: &mut Launch) -> Result<(), Fault> {
        for name in &self.withheld {
            launch.command.env_remove(name);
        }
        let temporary = self.temporary.path();
        launch.command.env("TMPDIR", temporary);
        if self.places.is_sealed {
            launch.command.envs(known::caches_within(temporary));
        }
        self.restraint.enclose(&mut launch.command).map_err(failed)
    }

    /// Must be polled while the command runs. It ends only if that goes past a bound.
    pub fn guard(&mut self, running: &Running) -> impl Future<Output = Fault> + use<> {
        self.restraint.guard(running.root())
    }

    /// For a command that ran in `folder`, and has said this.
    pub fn hints(&self, folder: &Path, output: &[u8]) -> Hints {
        Hints::of(self, folder, output)
    }
}

fn failed(error: io::Error) -> Fault {
    Fault::Unavailable(format!("cannot confine the command: {error}"))
}
