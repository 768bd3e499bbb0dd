//! Taking envelopes apart and forging them, with no help from donegate.

use base64::{Engine, engine::general_purpose::STANDARD};
use ed25519_dalek::{Signer, SigningKey, pkcs8::DecodePrivateKey};
use serde_json::Value;

use super::{Project, sha256};

pub fn decode(text: &Value) -> Vec<u8> {
    STANDARD.decode(text.as_str().unwrap()).unwrap()
}

pub fn encode(bytes: impl AsRef<[u8]>) -> Value {
    STANDARD.encode(bytes).into()
}

pub fn statement(envelope: &str) -> Value {
    serde_json::from_slice(&decode(&serde_json::from_str::<Value>(envelope).unwrap()["payload"])).unwrap()
}

/// DSSE's pre-authentication encoding.
pub fn signed_bytes(payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 28 application/vnd.in-toto+json {} ", payload.len()).as_bytes(), payload].concat()
}

impl Project {
    /// Edits the first result, and signs it and a verdict that fits it with the true key.
    pub fn forge(&self, envelopes: &[String], verdict: &str, edit: impl FnOnce(&mut Value)) -> Vec<String> {
        let key =
            SigningKey::from_pkcs8_pem(&std::fs::read_to_string(self.home.join("keys/default.pem")).unwrap()).unwrap();
        let sign = |envelope: &mut String, statement: &Value| {
            let (mut forged, payload) = (serde_json::from_str::<Value>(envelope).unwrap(), statement.to_string());
            forged["signatures"][0]["sig"] = encode(key.sign(&signed_bytes(payload.as_bytes())).to_bytes());
            forged["payload"] = encode(payload);
            *envelope = forged.to_string();
        };
        let mut envelopes = envelopes.to_vec();
        let (mut result, mut last) = (statement(&envelopes[0]), statement(envelopes.last().unwrap()));
        edit(&mut result["predicate"]);
        last["predicate"]["checks"][0]["result"] = sha256(result.to_string()).into();
        last["predicate"]["verdict"] = verdict.into();
        sign(&mut envelopes[0], &result);
        sign(envelopes.last_mut().unwrap(), &last);
        envelopes
    }
}
