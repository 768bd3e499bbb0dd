//! Building a probe with its language's own toolchain.

mod c;
mod component;
mod go;
mod js;
mod project;
mod python;
mod rust;
mod stamp;

use std::{
    fs,
    path::{Path, PathBuf},
};

pub(crate) use self::stamp::why_stale;
use self::{project::Project, stamp::Sources};
use super::{COMPONENT, Language, support};
use crate::{Error, Result, error::SystemContext, system::file};

/// Where a toolchain is told to write.
const OUTPUT: &str = "build/probe.wasm";

/// What a toolchain made.
struct Built {
    /// A component or a core module.
    wasm: PathBuf,
    /// The files that went into it, or the folders of their packages, as far as the toolchain tells.
    inputs: Vec<PathBuf>,
    warning: Option<&'static str>,
}

impl Default for Built {
    fn default() -> Self {
        Self {
            wasm: OUTPUT.into(),
            inputs: Vec::new(),
            warning: None,
        }
    }
}

/// Writes the project's `probe.wasm`, and gives its path.
pub(crate) fn build(folder: &Path, warn: impl Fn(&str)) -> Result<PathBuf> {
    let language = Language::of(folder)?;
    let project = Project::open(folder)?;
    support::add(project.folder(), language)?;
    fs::create_dir_all(project.path("build")).system_context("make the build folder")?;
    let sources = Sources::of(project.folder());
    let built = match language {
        Language::Rust => rust::build(&project),
        Language::Python => python::build(&project),
        Language::Js => js::build(&project, "probe.js"),
        Language::Ts => js::build(&project, "probe.ts"),
        Language::Go => go::build(&project),
        Language::C => c::build(&project),
    }?;
    if let Some(warning) = built.warning {
        warn(warning);
    }
    let path = project.path(&built.wasm);
    let wasm = fs::read(&path).system_context(format_args!("read {}", path.display()))?;
    // Go has no bindings generator here to have put the WIT in.
    let wit = (language == Language::Go).then(|| project.path("wit"));
    let bytes = component::from(wasm, wit.as_deref()).map_err(|error| {
        Error::Usage(format!(
            "{} cannot be made a component: {error:#}",
            path.display()
        ))
    })?;
    let component = project.path(COMPONENT);
    file::save(&component, &bytes)?;
    stamp::write(&project, sources, built.inputs, &bytes)?;
    Ok(component)
}
