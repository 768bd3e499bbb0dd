//! Sharing probes through a registry.

mod lock;
mod protocol;
mod registry;

use crate::support::{HAZARDS, Project};

/// A publisher, whose `probe.wasm` passes when it is let read `ok.txt`.
fn publisher() -> Project {
    let project = Project::new();
    project.write("probe.wasm", HAZARDS);
    project
}

/// A user of that probe, with a state folder of its own. `more` are further keys of its check.
fn user(reference: &str, more: &str) -> Project {
    let project = Project::new();
    project.write("ok.txt", "").contract(check(reference, more));
    project
}

fn check(reference: &str, more: &str) -> String {
    format!("[check.a]\nprobe = '{reference}'\nhazard = 'none'\nallow.read = 'ok.txt'\n{more}\n")
}

fn trust(user: &Project, publisher: &Project) {
    user.write("key.pem", publisher.sh("donegate key show"));
}

/// The same probe, in other bytes: with a custom section at its end.
fn rebuilt() -> Vec<u8> {
    [HAZARDS, b"\x00\x02\x01x"].concat()
}
