//! A component as an OCI artifact, in the layout of the CNCF's Wasm working group.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    record::{Digest, Locked},
    text,
};

pub(super) const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
/// An index is accepted only to say that it is no probe, which a 404 would not.
pub(super) const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.oci.image.index.v1+json";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
/// The manifest's annotation, so that the signature goes wherever the artifact is copied.
const SIGNATURE: &str = "donegate.signature";
/// Ours take under 1 KiB, and each is written to a lock.
const MAX_SIGNATURE: usize = 16 << 10;

/// What a manifest says of its component.
pub(crate) struct Artifact {
    pub locked: Locked,
    pub size: u64,
}

/// What a push says of its component.
pub(crate) struct About<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub summary: &'a str,
    pub imports: &'a [String],
    pub signature: String,
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    layers: Vec<Layer>,
    annotations: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
    size: u64,
}

impl Artifact {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let Manifest {
            mut layers,
            annotations,
        } = serde_json::from_slice(bytes).map_err(|error| {
            format!(
                "its manifest is malformed ({})",
                text::clean(&error.to_string(), 200)
            )
        })?;
        // `oras push` calls a file a tar archive, unless it is told the type.
        if layers.len() > 1 {
            layers.retain(|layer| layer.media_type == LAYER_TYPE);
        }
        let [layer] = &layers[..] else {
            return Err(format!(
                "it must have exactly one layer of the type {LAYER_TYPE}"
            ));
        };
        let sha256 = layer
            .digest
            .strip_prefix("sha256:")
            .and_then(|hex| hex.parse().ok());
        let signature = annotations.unwrap_or_default().remove(SIGNATURE);
        Ok(Self {
            locked: Locked {
                sha256: sha256.ok_or("its layer's digest is no SHA-256")?,
                manifest: Digest::of(bytes),
                signature: signature.filter(|signature| signature.len() <= MAX_SIGNATURE),
            },
            size: layer.size,
        })
    }
}

/// The config and the manifest. The same component and key give the same bytes.
pub(super) fn describe(component: &[u8], about: &About<'_>) -> (String, String) {
    let mut layer = descriptor(LAYER_TYPE, component);
    // `oras pull` writes only a layer that has a title.
    layer["annotations"] = json!({ "org.opencontainers.image.title": "probe.wasm" });
    let config = text::json(&json!({
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [layer["digest"]],
        "component": { "exports": ["describe", "check"], "imports": about.imports },
    }));
    let manifest = text::json(&json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": descriptor(CONFIG_TYPE, config.as_bytes()),
        "layers": [layer],
        "annotations": {
            "org.opencontainers.image.title": about.name,
            "org.opencontainers.image.version": about.version,
            "org.opencontainers.image.description": about.summary,
            SIGNATURE: about.signature,
        },
    }));
    (config, manifest)
}

fn descriptor(media_type: &str, blob: &[u8]) -> Value {
    let digest = format!("sha256:{}", Digest::of(blob));
    json!({ "mediaType": media_type, "digest": digest, "size": blob.len() })
}
