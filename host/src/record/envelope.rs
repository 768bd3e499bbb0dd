//! DSSE: a payload, and a signature over it and its type.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Digest;
use crate::{
    Error, Result,
    error::require,
    text::{self, base64},
};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

#[derive(Clone, Debug)]
pub(crate) struct Signed {
    pub payload: String,
    /// A hint at the key, which proves nothing.
    pub key: Option<Digest>,
    pub signature: Vec<u8>,
}

/// Each is tried against each trusted key.
const MAX_SIGNATURES: usize = 64;

/// DSSE allows either alphabet of base64, several signatures, and fields that we don't know.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<Signature>,
}

#[derive(Serialize, Deserialize)]
struct Signature {
    #[serde(skip_serializing_if = "Option::is_none")]
    keyid: Option<String>,
    sig: String,
}

impl Envelope {
    /// Those of a receipt, on one line each or on several.
    pub fn read_all(receipt: &str) -> impl Iterator<Item = Result<Self>> {
        let envelopes = serde_json::Deserializer::from_str(receipt).into_iter();
        envelopes.map(|envelope| envelope.map_err(malformed))
    }

    /// The payload under a signature that is `wanted`, or else under its first.
    pub fn open(self, wanted: impl Fn(&Signed) -> bool) -> Result<Signed> {
        require!(
            self.payload_type == PAYLOAD_TYPE,
            "its payload type is not {PAYLOAD_TYPE}"
        );
        let count = self.signatures.len();
        require!(
            (1..=MAX_SIGNATURES).contains(&count),
            "it has {count} signatures, and may have 1 to {MAX_SIGNATURES}"
        );
        let payload = base64::decode_any(&self.payload).map_err(malformed)?;
        let mut signed = Signed {
            payload: String::from_utf8(payload).map_err(malformed)?,
            key: None,
            signature: Vec::new(),
        };
        // The first is tried last, so that it is the one left if none is wanted.
        let (first, others) = self.signatures.split_at(1);
        for Signature { keyid, sig } in others.iter().chain(first) {
            signed.key = keyid.as_ref().and_then(|id| id.parse().ok());
            signed.signature = base64::decode_any(sig).unwrap_or_default();
            if count > 1 && wanted(&signed) {
                break;
            }
        }
        Ok(signed)
    }
}

impl Signed {
    /// The bytes that a signature covers: DSSE's pre-authentication encoding.
    pub fn message(payload: &str) -> Vec<u8> {
        format!(
            "DSSEv1 {} {PAYLOAD_TYPE} {} {payload}",
            PAYLOAD_TYPE.len(),
            payload.len()
        )
        .into_bytes()
    }

    pub fn envelope(&self) -> String {
        let keyid = self.key.map(String::from).unwrap_or_default();
        text::json(&self.enveloped(Some(keyid)))
    }

    /// A Sigstore bundle, version 0.3, for a key that its reader has, and with no log entry.
    pub fn sigstore_bundle(&self) -> String {
        let hint = base64::encode(&self.key.map(Digest::bytes).unwrap_or_default());
        text::json(&json!({
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": { "publicKey": { "hint": hint } },
            // Cosign passes over a signature whose key id is not in its own form.
            "dsseEnvelope": self.enveloped(None),
        }))
    }

    fn enveloped(&self, keyid: Option<String>) -> Envelope {
        let signature = Signature {
            keyid,
            sig: base64::encode(&self.signature),
        };
        Envelope {
            payload_type: PAYLOAD_TYPE.into(),
            payload: base64::encode(self.payload.as_bytes()),
            signatures: vec![signature],
        }
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.payload)
    }
}

fn malformed(error: impl ToString) -> Error {
    Error::Refused(format!(
        "it is not a DSSE envelope: {}",
        text::clean(&error.to_string(), 200)
    ))
}
