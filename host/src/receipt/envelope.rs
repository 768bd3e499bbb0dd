//! DSSE: a payload, and a signature over it and its type.

use serde::{Deserialize, Serialize};

use crate::{
    Error, PublicKey, Result,
    digest::Digest,
    error::require,
    key::Key,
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

/// The bytes that are signed: DSSE's pre-authentication encoding.
fn message(payload: &str) -> Vec<u8> {
    format!(
        "DSSEv1 {} {PAYLOAD_TYPE} {} {payload}",
        PAYLOAD_TYPE.len(),
        payload.len()
    )
    .into_bytes()
}

impl Signed {
    pub fn new(payload: String, key: &Key) -> Self {
        Self {
            signature: key.sign(&message(&payload)),
            key: Some(key.public.id()),
            payload,
        }
    }

    pub fn from_envelope(line: &str) -> Result<Self> {
        require!(
            !line.starts_with("{\"donegate_bundle\""),
            "it is a bundle, not a receipt; use `donegate replay`"
        );
        let malformed = |error: &dyn std::fmt::Display| {
            Error::Refused(format!(
                "it is not a DSSE envelope: {}",
                text::clean(&error.to_string(), 200)
            ))
        };
        let Envelope {
            payload_type,
            payload,
            signatures: [signature],
        } = serde_json::from_str(line).map_err(|error| malformed(&error))?;
        require!(
            payload_type == PAYLOAD_TYPE,
            "its payload type is not {PAYLOAD_TYPE}"
        );
        Ok(Self {
            payload: String::from_utf8(payload).map_err(|error| malformed(&error))?,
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

    /// The trusted key that signed this.
    pub fn signer<'k>(&self, trusted: &'k [PublicKey]) -> Result<&'k PublicKey> {
        let message = message(&self.payload);
        let hinted = trusted.iter().find(|key| Some(key.id()) == self.key);
        match hinted {
            Some(key) if key.signed(&message, &self.signature) => Ok(key),
            Some(_) => Err(Error::Refused("its signature does not match: it was edited after it was signed".into())),
            None => trusted.iter().find(|key| key.signed(&message, &self.signature)).ok_or_else(|| {
                Error::Refused(
                    "no trusted key signed it; --key must be what `donegate key show` prints for its signer".into(),
                )
            }),
        }
    }
}
