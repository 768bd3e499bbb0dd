//! Each runner, for real: the cheats that it allows, and honest changes.

mod go;
mod javascript;
mod python;
mod rust;

use crate::support::Project;

/// Commits and approves the project, with a `tests` check that has these keys.
fn gated(project: Project, keys: &str) -> Project {
    project.contract(format!("[check.tests]\nprobe = 'tests'\n{keys}")).published();
    project.approved()
}
