//! Bytes in JSON, for `#[serde(with = "base64")]`.

use base64::{
    DecodeError, Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD},
};
use serde::{Deserialize, Deserializer, Serializer, de::Error};

pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&encode(bytes))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    let text = String::deserialize(deserializer)?;
    STANDARD.decode(text).map_err(Error::custom)
}

pub fn encode(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

/// In the standard alphabet or the URL-safe one, with or without padding.
pub fn decode_any(text: &str) -> Result<Vec<u8>, DecodeError> {
    STANDARD_NO_PAD.decode(
        text.trim_end_matches('=')
            .replace('-', "+")
            .replace('_', "/"),
    )
}
