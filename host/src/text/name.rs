//! File names as text. Evidence is JSON, and a name need not be UTF-8.
//!
//! Each stray byte becomes one of the last 128 private-use characters, which leads back to it.

use std::{borrow::Cow, ffi::OsString, os::unix::ffi::OsStringExt, path::Path};

const FIRST: u32 = 0x10_FF00;

pub(crate) fn from_bytes(name: &[u8]) -> String {
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        for c in chunk.valid().chars() {
            match stray_byte(c) {
                Some(_) => text.extend(c.to_string().bytes().filter_map(stand_in)),
                None => text.push(c),
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(stand_in));
    }
    text
}

pub(crate) fn to_path(name: &str) -> Cow<'_, Path> {
    if name.is_ascii() {
        return Path::new(name).into();
    }
    let mut bytes = Vec::new();
    for c in name.chars() {
        match stray_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    Cow::Owned(OsString::from_vec(bytes).into())
}

fn stand_in(byte: u8) -> Option<char> {
    char::from_u32(FIRST + u32::from(byte))
}

/// Never an ASCII one, so no name can spell a `/` or a `..` this way.
fn stray_byte(c: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(c).checked_sub(FIRST)?).ok()?;
    (!byte.is_ascii()).then_some(byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_comes_back_as_it_was() {
        for name in [
            &b"caf\xE9/\xFF"[..],
            "café".as_bytes(),
            "\u{10FFE9}".as_bytes(),
        ] {
            assert_eq!(
                to_path(&from_bytes(name)).as_os_str().as_encoded_bytes(),
                name
            );
        }
        assert_eq!(to_path("\u{10FF2F}"), Path::new("\u{10FF2F}"));
    }
}
