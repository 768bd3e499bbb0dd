//! What the commands of one run share.

use std::{collections::BTreeSet, sync::Mutex};

use crate::{
    Confinement,
    capability::confine::Hints,
    record::{
        Digest,
        workspace::{Edit, Trial},
    },
    system::task::lock,
};

#[derive(Default)]
pub(in crate::capability) struct Session {
    confined: Mutex<Confined>,
    /// Of the held-out tests that the probe has read.
    held_out: Mutex<BTreeSet<Digest>>,
}

/// How a run's commands fared under `confine`.
#[derive(Default)]
pub(crate) struct Confined {
    /// `None` if it started none that way.
    pub level: Option<Confinement>,
    /// From the last of them.
    pub hints: Hints,
}

impl Session {
    pub fn note_level(&self, level: Confinement) {
        lock(&self.confined).level = Some(level);
    }

    pub fn note_hints(&self, hints: Hints) {
        lock(&self.confined).hints = hints;
    }

    pub fn take_confined(&self) -> Confined {
        std::mem::take(&mut lock(&self.confined))
    }

    pub fn note_held_out(&self, test: &[u8]) {
        lock(&self.held_out).insert(Digest::of(test));
    }

    pub fn has_held_out(&self, trial: &Trial) -> bool {
        let held_out = lock(&self.held_out);
        !held_out.is_empty()
            && trial.edits.iter().any(|edit| {
                matches!(edit, Edit::Write(_, content) if held_out.contains(&content.digest))
            })
    }
}
