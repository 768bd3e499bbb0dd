//! JavaScript and TypeScript, with jco. Its bundler strips types, and does not check them.

use std::fs;

use super::{Built, OUTPUT, Project};
use crate::{Error, Result, system::file, text::one_line};

const INSTALL: &str =
    "Run `npm install --global @bytecodealliance/jco@1.42 @bytecodealliance/componentize-js`";
const HOST: &str = "donegate-host.js";
const ENTRY: &str = "build/entry.js";
const BUNDLER_CONFIG: &str = "build/bundle.config.mjs";
/// Without `external`, the bundler warns of each host import.
const BUNDLER: &str = r#"import { writeFileSync } from "node:fs";

function buildEnd() {
  writeFileSync("build/inputs.json", JSON.stringify([...this.getModuleIds()]));
}

export default { external: [/^donegate:/], plugins: [{ name: "inputs", buildEnd }] };
"#;

pub(super) fn build(project: &Project, source: &str) -> Result<Built> {
    let tool = project.tool("jco", INSTALL)?;
    project.write(BUNDLER_CONFIG, BUNDLER)?;
    // The helper of 0.1.0 imports the host by itself.
    let entry = if project.path(HOST).exists() {
        let both = format!("import \"../{HOST}\";\nexport * from \"../{source}\";\n");
        project.write(ENTRY, both)?;
        ENTRY
    } else {
        source
    };
    project.run(
        &tool,
        &["guest-types", "wit", "--quiet", "--out-dir", "build/types"],
    )?;
    let componentized = project.run(
        &tool,
        &[
            "componentize",
            entry,
            "--bundle",
            "--bundle-config",
            BUNDLER_CONFIG,
            "--wit",
            "wit",
            "--world-name",
            "probe",
            "--disable",
            "fetch-event",
            "--out",
            OUTPUT,
        ],
    );
    if let Err(error) = componentized {
        require_dependencies(project)?;
        return Err(error);
    }
    let inputs = fs::read(project.path("build/inputs.json")).unwrap_or_default();
    Ok(Built {
        inputs: serde_json::from_slice(&inputs).unwrap_or_default(),
        ..Built::default()
    })
}

/// The bundler's own words for a missing package lead elsewhere.
fn require_dependencies(project: &Project) -> Result<()> {
    let manifest = file::read_text(&project.path("package.json")).unwrap_or_default();
    let manifest: serde_json::Value = serde_json::from_str(&manifest).unwrap_or_default();
    let mut names = manifest["dependencies"]
        .as_object()
        .into_iter()
        .flat_map(|all| all.keys());
    let is_installed = |name: &str| {
        project
            .folder()
            .ancestors()
            .any(|folder| folder.join("node_modules").join(name).exists())
    };
    match names.find(|name| !is_installed(name)) {
        Some(name) => Err(Error::Usage(format!(
            "the package {} is not installed. Run `npm install`",
            one_line(name)
        ))),
        None => Ok(()),
    }
}
