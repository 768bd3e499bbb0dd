//! From a file's bytes to its text.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// Decodes a file as editors save it: UTF-8 or UTF-16, with or without a mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, String> {
    let unless_marked = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
            return Err("it is in UTF-32; save it as UTF-8".into());
        }
        // The Encoding Standard never guesses UTF-16, but such files have always opened here.
        [1..=127, 0, 1..=127, 0, ..] => UTF_16LE,
        [0, 1..=127, 0, 1..=127, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, encoding, is_damaged) = unless_marked.decode(bytes);
    if !is_damaged {
        return Ok(text.into_owned());
    }
    if encoding != UTF_8 {
        return Err("it is damaged UTF-16; save it as UTF-8".into());
    }
    let valid = &bytes[..Encoding::utf8_valid_up_to(bytes)];
    let line = valid.split(|&byte| byte == b'\n').count();
    Err(format!("line {line} is not UTF-8; save the file as UTF-8"))
}

#[cfg(test)]
mod tests {
    use super::decode;

    fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(unit).collect()
    }

    #[test]
    fn each_way_to_save_a_file_gives_the_same_text() {
        let plain = "name = \"café 🦀\"\r\n";
        for text in [plain.to_owned(), format!("\u{FEFF}{plain}")] {
            assert_eq!(decode(text.as_bytes()).unwrap(), plain);
            assert_eq!(decode(&utf16(&text, u16::to_le_bytes)).unwrap(), plain);
            assert_eq!(decode(&utf16(&text, u16::to_be_bytes)).unwrap(), plain);
        }
    }

    #[test]
    fn damage_is_named_and_never_replaced() {
        let cases: [(&[u8], &str); 6] = [
            (b"a\nb\ncaf\xE9", "line 3 is not UTF-8"),
            (b"\xEF\xBB\xBFa\n\xE9", "line 2 is not UTF-8"),
            (b"\xFF\xFEa\0b", "it is damaged UTF-16"),
            (b"\xFF\xFE\x00\xD8a\0", "it is damaged UTF-16"),
            (b"\xFF\xFE\0\0a\0\0\0", "it is in UTF-32"),
            (b"\0\0\xFE\xFF\0\0\0a", "it is in UTF-32"),
        ];
        for (bytes, cause) in cases {
            let message = decode(bytes).unwrap_err();
            assert!(message.starts_with(cause), "{bytes:?}: {message}");
        }
    }
}
