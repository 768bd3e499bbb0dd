//! Go, with the standard toolchain alone.

use super::{Built, OUTPUT, Project};
use crate::Result;

const INSTALL: &str = "Install Go 1.24 or later from https://go.dev/dl";
/// For `go list`: each package's name, and of a local one, its module's folder and what it embeds.
const LISTING: &str = "{{.ImportPath}}{{with .Module}}{{if or .Main .Replace}}\t{{.Dir}}\
    {{range $.EmbedFiles}}\t{{$.Dir}}/{{.}}{{end}}{{end}}{{end}}";

pub(super) fn build(project: &Project) -> Result<Built> {
    let go = project.tool("go", INSTALL)?;
    let project = project
        .with_env("GOOS", "wasip1")
        .with_env("GOARCH", "wasm");
    let listing = project.run(&go, &["list", "-deps", "-f", LISTING, "."])?;
    let packages = listing.lines().map(|line| line.split('\t'));
    // The helper's transport would link in all of net/http.
    let tags = if packages
        .clone()
        .any(|mut fields| fields.next() == Some("net/http"))
    {
        "-tags=timetzdata,donegate_net_http"
    } else {
        "-tags=timetzdata"
    };
    // Without the last two, the digest would depend on the folder and on the commit.
    let flags = ["-buildmode=c-shared", tags, "-trimpath", "-buildvcs=false"];
    project.run(
        &go,
        &[&["build"], &flags[..], &["-o", OUTPUT, "."]].concat(),
    )?;
    Ok(Built {
        inputs: packages
            .flat_map(|fields| fields.skip(1))
            .map(Into::into)
            .collect(),
        ..Built::default()
    })
}
