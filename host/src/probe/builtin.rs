//! The built-in probes, as `cargo xtask probes` built them.

use crate::record::Digest;

const MANIFEST: &str = include_str!("../../builtin/manifest.toml");
const RELEASED: &str = include_str!("../../builtin/released.toml");

macro_rules! embed {
    ($($name:literal),*) => {
        &[$(($name, include_bytes!(concat!("../../builtin/", $name, ".wasm")))),*]
    };
}

static COMPONENTS: &[(&str, &[u8])] = embed![
    "http-head",
    "file-parse",
    "git-remote",
    "svg-parse",
    "db-length",
    "command",
    "tests",
    "red-green",
    "text-search",
    "quotes",
    "tool-log"
];

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    COMPONENTS.iter().map(|(name, _)| *name)
}

/// The digest comes from the manifest, which a test compares with the bytes, so
/// that no tick has to hash them.
pub(super) fn find(name: &str) -> Option<(Digest, &'static [u8])> {
    let (_, component) = COMPONENTS.iter().find(|(known, _)| *known == name)?;
    Some((digests(MANIFEST, name).next()?, component))
}

/// Whether this or an earlier release had these bytes as that built-in.
pub(crate) fn is_released(name: &str, digest: Digest) -> bool {
    digests(MANIFEST, name)
        .chain(digests(RELEASED, name))
        .any(|known| known == digest)
}

fn digests(listing: &'static str, name: &str) -> impl Iterator<Item = Digest> {
    listing.lines().filter_map(move |line| {
        let value = line.strip_prefix(name)?.strip_prefix(" = ")?;
        value.trim_matches('"').parse().ok()
    })
}
