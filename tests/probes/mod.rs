//! The built-in probes, on inputs that fool other checks.

mod agent_logs;
pub mod command;
mod corpora;
mod db_length;
mod db_servers;
mod file_parse;
mod file_values;
mod git_remote;
mod git_setups;
mod git_transport;
mod http_bodies;
mod http_head;
mod http_transport;
mod listings;
mod quotes;
mod red_green;
mod scale;
mod shell;
mod svg_parse;
mod tests;
mod text_search;
pub mod tool_log;

#[path = "../../probes/xtask/src/sources.rs"]
mod sources;

use crate::support::{checkout, sha256};

#[test]
fn the_committed_components_are_those_of_the_sources() {
    let folder = checkout().join("host/builtin");
    let manifest: toml::Table = std::fs::read_to_string(folder.join("manifest.toml")).unwrap().parse().unwrap();
    assert_eq!(
        manifest["sources"].as_str().unwrap(),
        sources::digest(&checkout()).unwrap(),
        "run `cargo xtask probes`"
    );
    for (name, digest) in manifest["sha256"].as_table().unwrap() {
        assert_eq!(
            digest.as_str().unwrap(),
            sha256(std::fs::read(folder.join(format!("{name}.wasm"))).unwrap()),
            "{name}"
        );
    }
}
