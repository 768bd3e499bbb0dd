//! DSSE: a payload, and a signature over it and its type.

use serde::{Deserialize, Serialize};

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

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    payload_type: String,
    #[serde(with = "base64")]
    payload: Vec<u8>,
    signatures: [Signature; 1],
}

#[derive(Serialize, Deserialize)]
struct Signature {
    #[serde(default)]
    keyid: String,
    #[serde(with = "base64")]
    sig: Vec<u8>,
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

    pub fn from_envelope(line: &str) -> Result<Self> {
        require!(
            !line.starts_with("{\"donegate_bundle\""),
            "it is a bundle, not a receipt; use `donegate replay`"
        );

        let Envelope {
            payload_type,
            payload,
            signatures: [signature],
        } = serde_json::from_str(line).map_err(malformed)?;
        require!(
            payload_type == PAYLOAD_TYPE,
            "its payload type is not {PAYLOAD_TYPE}"
        );
        Ok(Self {
            payload: String::from_utf8(payload).map_err(malformed)?,
            key: signature.keyid.parse().ok(),
            signature: signature.sig,
        })
    }

    pub fn envelope(&self) -> String {
        let signature = Signature {
            keyid: self.key.map(String::from).unwrap_or_default(),
            sig: self.signature.clone(),
        };
        text::json(&Envelope {
            payload_type: PAYLOAD_TYPE.into(),
            payload: self.payload.clone().into(),
            signatures: [signature],
        })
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
