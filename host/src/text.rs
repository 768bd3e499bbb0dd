//! Text from outside, on its way in and on its way to a reader.

use std::path::Path;

/// Decodes a file as editors save it: UTF-8 or UTF-16, with or without a mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (units, rest) = bytes.as_chunks();
        let text = String::from_utf16(&units.iter().copied().map(unit).collect::<Vec<_>>());
        text.ok()
            .filter(|_| rest.is_empty())
            .ok_or_else(|| "it is damaged UTF-16; save it as UTF-8".to_owned())
    };
    match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
            Err("it is in UTF-32; save it as UTF-8".into())
        }
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=127, 0, 1..=127, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=127, 0, 1..=127, ..] => utf16(bytes, u16::from_be_bytes),
        _ => {
            let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
            str::from_utf8(bytes).map(Into::into).map_err(|error| {
                let line = bytes[..error.valid_up_to()]
                    .split(|&byte| byte == b'\n')
                    .count();
                format!("line {line} is not UTF-8; save the file as UTF-8")
            })
        }
    }
}

/// Reads a file that the user named.
pub(crate) fn read(path: &Path) -> crate::Result<String> {
    let text = std::fs::read(path)
        .map_err(|error| error.to_string())
        .and_then(|bytes| decode(&bytes));
    text.map_err(|why| crate::Error::Usage(format!("cannot read {}: {why}", path.display())))
}

/// At most `max` characters, and none that moves a cursor or reorders a line.
pub(crate) fn clean(text: &str, max: usize) -> String {
    let hidden = |c: char| matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' | '\u{FFFE}' | '\u{FFFF}' | '\u{E0000}'..='\u{E007F}');
    let mut kept = text
        .chars()
        .map(|c| if c == '\t' { ' ' } else { c })
        .filter(|&c| c == '\n' || !(c.is_control() || hidden(c)));
    let mut cleaned: String = kept.by_ref().take(max).collect();
    cleaned.extend(kept.next().map(|_| '…'));
    cleaned
}

pub(crate) fn one_line(text: &str) -> String {
    clean(text, 4096).replace('\n', " ")
}

/// A hint for a name that is not among the known ones.
pub(crate) fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let plain = |name: &str| name.to_lowercase().replace('-', "_");
    let distance = |other: &str| strsim::damerau_levenshtein(&plain(name), &plain(other));
    match known.iter().min_by_key(|other| distance(other)) {
        Some(nearest) if distance(nearest) <= 2.max(name.len() / 3) => {
            format!("did you mean `{nearest}`?")
        }
        Some(_) => format!("the choices are {}", clean(&known.join(", "), 600)),
        None => "there is none to choose from".into(),
    }
}

/// A number with its noun: `1 file`, `2 files`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Bytes in JSON, as base64.
pub(crate) mod base64 {
    use ::base64::{Engine, engine::general_purpose::STANDARD};
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        STANDARD
            .decode(String::deserialize(deserializer)?)
            .map_err(serde::de::Error::custom)
    }
}

/// The JSON of one of our own records.
pub(crate) fn json(record: &impl serde::Serialize) -> String {
    serde_json::to_string(record)
        .expect("our records have string keys, and hold no path that is not UTF-8")
}
