//! Taking envelopes apart and forging them, with no help from donegate.

use base64::{Engine, engine::general_purpose::STANDARD};
use ed25519_dalek::{Signer, SigningKey, pkcs8::DecodePrivateKey};
use serde_json::{Value, json};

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
        self.forge_all(envelopes, |results, last| {
            edit(&mut results[0]);
            last["verdict"] = verdict.into();
        })
    }

    /// The same, for an edit to the predicates of all the results and of the verdict.
    pub fn forge_all(&self, envelopes: &[String], edit: impl FnOnce(&mut Vec<Value>, &mut Value)) -> Vec<String> {
        let key =
            SigningKey::from_pkcs8_pem(&std::fs::read_to_string(self.home.join("keys/default.pem")).unwrap()).unwrap();
        let sign = |model: &str, predicate: &Value| {
            let (mut envelope, mut statement) = (serde_json::from_str::<Value>(model).unwrap(), statement(model));
            statement["predicate"] = predicate.clone();
            let payload = statement.to_string();
            envelope["signatures"][0]["sig"] = encode(key.sign(&signed_bytes(payload.as_bytes())).to_bytes());
            envelope["payload"] = encode(&payload);
            (envelope.to_string(), sha256(payload))
        };
        let mut results: Vec<Value> =
            envelopes.iter().map(|envelope| statement(envelope)["predicate"].take()).collect();
        let mut verdict = results.pop().unwrap();
        edit(&mut results, &mut verdict);

        let (mut forged, mut listed) = (Vec::new(), Vec::new());
        for result in &results {
            let (envelope, digest) = sign(&envelopes[0], result);
            listed.push(json!({ "name": result["name"], "required": result["required"], "result": digest }));
            forged.push(envelope);
        }
        verdict["checks"] = listed.into();
        forged.push(sign(envelopes.last().unwrap(), &verdict).0);
        forged
    }
}
