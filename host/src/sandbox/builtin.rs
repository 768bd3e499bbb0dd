//! The built-in probes, as `cargo xtask probes` built them.

use super::Code;
use crate::record::Digest;

const MANIFEST: &str = include_str!("../../builtin/manifest.toml");
const RELEASED: &str = include_str!("../../builtin/released.toml");

macro_rules! builtins {
    ($($name:literal)*) => { [$(($name, include_bytes!(concat!("../../builtin/", $name, ".wasm")))),*] };
}

pub(crate) static BUILTINS: [(&str, &[u8]); 10] = builtins!("http-head" "file-parse" "git-remote" "svg-parse" "db-length" "command" "red-green" "text-search" "quotes" "tool-log");

/// The digest comes from the manifest, which a test holds to the bytes, so that no tick has to hash them.
pub(crate) fn builtin(name: &str) -> Option<Code> {
    let (name, bytes) = BUILTINS.iter().find(|(known, _)| *known == name)?;
    Some(Code::held(
        name,
        true,
        digests(MANIFEST, name).next()?,
        (*bytes).into(),
    ))
}

/// Whether this or an earlier release had these bytes as that built-in.
pub(crate) fn is_released(name: &str, digest: Digest) -> bool {
    digests(MANIFEST, name)
        .chain(digests(RELEASED, name))
        .any(|known| known == digest)
}

fn digests(listing: &'static str, name: &str) -> impl Iterator<Item = Digest> {
    listing.lines().filter_map(move |line| {
        line.strip_prefix(name)?
            .strip_prefix(" = ")?
            .trim_matches('"')
            .parse()
            .ok()
    })
}
