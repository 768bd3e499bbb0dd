//! Bundles: a tick with all that it rests on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Contents, Digest, Fingerprint, Sources, gzip, workspace::Bytes};
use crate::{
    Error, Result,
    error::require,
    text::{self, units::show_size},
};

const FORMAT: u64 = 1;
/// A replay holds a bundle three times over.
pub(crate) const MAX_BUNDLE: u64 = 1 << 30;

/// Each part comes out only against a digest, which the caller takes from the verified receipt.
#[derive(Serialize, Deserialize)]
pub(crate) struct Bundle {
    donegate_bundle: u64,
    /// One DSSE envelope each.
    receipt: Vec<String>,
    contract: Bytes,
    /// Its included and member files, by their paths from its folder.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    files: BTreeMap<String, Bytes>,
    /// Gzipped components. The built-ins are here too, since a later release has others.
    probes: BTreeMap<Digest, Bytes>,
    /// Each check's evidence, and every answer in it.
    contents: BTreeMap<Digest, Bytes>,
}

#[derive(Deserialize)]
struct Header {
    donegate_bundle: u64,
}

impl Bundle {
    pub fn new(receipt: &str, contract: Sources, contents: Contents) -> Self {
        Self {
            donegate_bundle: FORMAT,
            receipt: receipt.lines().map(Into::into).collect(),
            contract: Bytes(contract.own),
            files: contract
                .others
                .into_iter()
                .map(|(name, bytes)| (name, Bytes(bytes)))
                .collect(),
            probes: BTreeMap::new(),
            contents: contents
                .into_iter()
                .map(|(digest, bytes)| (digest, Bytes(bytes.into())))
                .collect(),
        }
    }

    pub fn add_probe(&mut self, digest: Digest, component: &[u8]) {
        self.probes.insert(digest, Bytes(gzip::pack(component)));
    }

    /// As against a receipt.
    pub fn is_one(text: &str) -> bool {
        text.trim_start()
            .strip_prefix('{')
            .is_some_and(|rest| rest.trim_start().starts_with("\"donegate_bundle\""))
    }

    pub fn parse(json: &str) -> Result<Self> {
        require!(
            json.len() as u64 <= MAX_BUNDLE,
            "the bundle is over the limit of {}",
            show_size(MAX_BUNDLE)
        );
        let Header {
            donegate_bundle: format,
        } = serde_json::from_str(json).map_err(malformed)?;
        require!(
            format == FORMAT,
            "the bundle has format {format}, and this release reads format {FORMAT}; \
             upgrade donegate"
        );
        serde_json::from_str(json).map_err(malformed)
    }

    pub fn receipt(&self) -> String {
        self.receipt.join("\n")
    }

    pub fn contract(&self, signed: Fingerprint) -> Result<Sources> {
        let others = self
            .files
            .iter()
            .map(|(name, bytes)| (name.clone(), bytes.0.clone()));
        let sources = Sources {
            own: self.contract.0.clone(),
            others: others.collect(),
        };
        require!(
            sources.fingerprint() == signed,
            "the contract in the bundle is not the one that the tick ran"
        );
        Ok(sources)
    }

    pub fn probe(&self, signed: Digest, max_size: u64) -> std::result::Result<Vec<u8>, String> {
        let packed = self
            .probes
            .get(&signed)
            .ok_or("the probe is not in the bundle")?;
        match gzip::unpack(&packed.0, max_size) {
            Ok(component) if Digest::of(&component) == signed => Ok(component),
            _ => Err("the probe in the bundle was changed".into()),
        }
    }

    /// Moves the contents out, if each has the digest that it is filed under.
    pub fn take_contents(&mut self) -> Result<Contents> {
        let mut contents = Contents::new();
        for (digest, Bytes(bytes)) in std::mem::take(&mut self.contents) {
            require!(
                Digest::of(&bytes) == digest,
                "the evidence {} was changed",
                digest.short()
            );
            contents.insert(digest, bytes.into());
        }
        Ok(contents)
    }
}

fn malformed(error: serde_json::Error) -> Error {
    Error::Refused(format!(
        "it is not a whole bundle ({}); `donegate check --bundle` writes one",
        text::clean(&error.to_string(), 200)
    ))
}
