//! One pass that says whether a text is JSON, with no repeated key and no excess depth.
//!
//! serde_json finds repeated keys only while it builds values, which takes several times as long.
//! Each step takes the text that is left, and gives what is left after it. The small ones are
//! inlined, since every call pays for fuel and the deadline.

use std::borrow::Cow;

/// Nesting that the recursive readers of a tree have stack for.
pub const MAX_DEPTH: usize = 512;

#[derive(Debug, PartialEq)]
pub enum Flaw {
    Syntax,
    TooDeep,
    Repeated { key: String, offset: usize },
}

pub fn scan(text: &str, allows_duplicates: bool) -> Result<(), Flaw> {
    let mut scanner = Scanner { text, allows_duplicates, keys: Vec::new(), flaw: Flaw::Syntax };
    match scanner.value(text.as_bytes(), 0) {
        Some([]) => Ok(()),
        _ => Err(scanner.flaw),
    }
}

struct Scanner<'a> {
    text: &'a str,
    allows_duplicates: bool,
    /// Those of all open objects.
    keys: Vec<Key<'a>>,
    /// Why a step gave `None`.
    flaw: Flaw,
}

/// With its offset.
type Key<'a> = (Cow<'a, [u8]>, usize);

impl<'a> Scanner<'a> {
    /// With the blanks on both sides.
    #[inline(always)]
    fn value(&mut self, rest: &'a [u8], depth: usize) -> Option<&'a [u8]> {
        let rest = match blanks(rest) {
            [b'"', rest @ ..] => string(rest)?.0,
            [b'[' | b'{', ..] if depth == MAX_DEPTH => return self.stop(Flaw::TooDeep),
            [b'[', rest @ ..] => self.list(rest, depth + 1)?,
            [b'{', rest @ ..] => self.object(rest, depth + 1)?,
            [b't', b'r', b'u', b'e', rest @ ..]
            | [b'f', b'a', b'l', b's', b'e', rest @ ..]
            | [b'n', b'u', b'l', b'l', rest @ ..] => rest,
            [b'-', rest @ ..] | rest => number(rest)?,
        };
        Some(blanks(rest))
    }

    fn list(&mut self, mut rest: &'a [u8], depth: usize) -> Option<&'a [u8]> {
        if let [b']', rest @ ..] = blanks(rest) {
            return Some(rest);
        }
        loop {
            match self.value(rest, depth)? {
                [b',', next @ ..] => rest = next,
                [b']', rest @ ..] => return Some(rest),
                _ => return None,
            }
        }
    }

    fn object(&mut self, mut rest: &'a [u8], depth: usize) -> Option<&'a [u8]> {
        if let [b'}', rest @ ..] = blanks(rest) {
            return Some(rest);
        }
        let first = self.keys.len();
        let after = loop {
            let [b':', value @ ..] = blanks(self.key(blanks(rest))?) else { return None };
            match self.value(value, depth)? {
                [b',', next @ ..] => rest = next,
                [b'}', after @ ..] => break after,
                _ => return None,
            }
        };
        if let Some((key, offset)) = repeated(&mut self.keys[first..]) {
            let flaw = Flaw::Repeated { key: String::from_utf8_lossy(key).into(), offset: *offset };
            return self.stop(flaw);
        }
        self.keys.truncate(first);
        Some(after)
    }

    #[inline(always)]
    fn key(&mut self, rest: &'a [u8]) -> Option<&'a [u8]> {
        let [b'"', inside @ ..] = rest else { return None };
        let (after, has_escapes) = string(inside)?;
        if !self.allows_duplicates {
            let quoted = &rest[..rest.len() - after.len()];
            // Half a surrogate pair is no text, so such a key goes by its spelling.
            let unescaped = has_escapes.then(|| serde_json::from_slice::<String>(quoted).ok()).flatten();
            let key = unescaped.map_or(Cow::Borrowed(&quoted[1..quoted.len() - 1]), |key| key.into_bytes().into());
            self.keys.push((key, self.text.len() - rest.len()));
        }
        Some(after)
    }

    fn stop(&mut self, flaw: Flaw) -> Option<&'a [u8]> {
        self.flaw = flaw;
        None
    }
}

#[inline(always)]
fn blanks(mut rest: &[u8]) -> &[u8] {
    while let [b' ' | b'\t' | b'\n' | b'\r', next @ ..] = rest {
        rest = next;
    }
    rest
}

/// After its sign.
#[inline(always)]
fn number(rest: &[u8]) -> Option<&[u8]> {
    let rest = match rest {
        [b'0', rest @ ..] => rest,
        _ => digits(rest)?,
    };
    let rest = match rest {
        [b'.', rest @ ..] => digits(rest)?,
        _ => rest,
    };
    match rest {
        [b'e' | b'E', b'+' | b'-', rest @ ..] | [b'e' | b'E', rest @ ..] => digits(rest),
        _ => Some(rest),
    }
}

/// At least one.
#[inline(always)]
fn digits(start: &[u8]) -> Option<&[u8]> {
    let mut rest = start;
    while let [b'0'..=b'9', next @ ..] = rest {
        rest = next;
    }
    (rest.len() < start.len()).then_some(rest)
}

/// After its opening quote. Also says whether it has an escape.
#[inline(always)]
fn string(mut rest: &[u8]) -> Option<(&[u8], bool)> {
    let mut has_escapes = false;
    loop {
        rest = match plain_text(rest) {
            [b'"', rest @ ..] => return Some((rest, has_escapes)),
            [b'\\', rest @ ..] => escape(rest)?,
            _ => return None,
        };
        has_escapes = true;
    }
}

fn escape(rest: &[u8]) -> Option<&[u8]> {
    match rest {
        [b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', rest @ ..] => Some(rest),
        [b'u', rest @ ..] => {
            let (code, rest) = rest.split_at_checked(4)?;
            code.iter().all(u8::is_ascii_hexdigit).then_some(rest)
        }
        _ => None,
    }
}

/// Up to a quote, a backslash or a control character, eight bytes at a time. Most strings are too
/// short for `memchr` to earn its set-up.
#[inline(always)]
fn plain_text(mut rest: &[u8]) -> &[u8] {
    const ONES: u64 = u64::MAX / 255;
    // The lowest bit that this sets is in the first byte which is below `limit`.
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    while let Some((word, next)) = rest.split_first_chunk() {
        let word = u64::from_le_bytes(*word);
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = equal(b'"') | equal(b'\\') | below(word, 0x20);
        if found != 0 {
            return &rest[found.trailing_zeros() as usize / 8..];
        }
        rest = next;
    }
    &rest[rest.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()..]
}

fn repeated<'k, 'a>(keys: &'k mut [Key<'a>]) -> Option<&'k Key<'a>> {
    // Most objects are small, and comparing their few keys beats sorting them.
    if keys.len() <= 16 {
        return (1..keys.len())
            .find(|&index| keys[..index].iter().any(|earlier| earlier.0 == keys[index].0))
            .map(|index| &keys[index]);
    }
    keys.sort_unstable();
    keys.windows(2).find(|pair| pair[0].0 == pair[1].0).map(|pair| &pair[1])
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;

    use super::*;

    fn assert_agrees_with_serde(text: &str) -> bool {
        let is_json = serde_json::from_str::<IgnoredAny>(text).is_ok();
        assert_eq!(scan(text, true).is_ok(), is_json, "{text:?}");
        is_json
    }

    #[test]
    fn every_short_text_is_json_just_where_serde_says_so() {
        let mut texts = vec![String::new()];
        let mut valid = 0;
        for _ in 0..5 {
            let pieces = ["{", "}", "[", "]", ",", ":", "\"", "\\", "\"a\":", "0", "1", "-", "+", ".", "e", " "];
            texts = texts.iter().flat_map(|text| pieces.map(|piece| format!("{text}{piece}"))).collect();
            valid += texts.iter().filter(|text| assert_agrees_with_serde(text)).count();
        }
        assert!(valid > 3000, "{valid}");
    }

    #[test]
    fn so_is_any_character_at_any_place_of_a_document() {
        let document = r#" {"a": [true, false, null, -10.25E+3], "0123456789abcdef": "\u00e9\n", "": {}} "#;
        let characters = ('\0'..='\u{A0}').chain(['\u{2028}', '\u{FEFF}', '😀']);
        for (character, at) in characters.flat_map(|character| (0..document.len()).map(move |at| (character, at))) {
            let (before, after) = document.split_at(at);
            assert_agrees_with_serde(before);
            assert_agrees_with_serde(&format!("{before}{character}{after}"));
            assert_agrees_with_serde(&format!("{before}{character}{}", &after[1..]));
        }
    }

    #[test]
    fn a_key_is_repeated_within_one_object_however_it_is_spelled() {
        let many: String = (0..20).map(|index| format!("\"{index}\":0,")).collect();
        for (members, key) in [(r#""a":{"b":0},"#, r#""a""#), (r#""é":0,"#, r#""\u00e9""#), (&many, r#""7""#)] {
            let text = format!("[{{{members} {key}:0}}]");
            let flaw = Flaw::Repeated { key: serde_json::from_str(key).unwrap(), offset: members.len() + 3 };
            assert_eq!(scan(&text, false), Err(flaw));
            assert_eq!(scan(&text, true), Ok(()));
        }
        assert_eq!(scan(r#"{"a":{"a":{"b":0},"b":0},"b":[{"a":0},{"a":0}]}"#, false), Ok(()));
    }

    #[test]
    fn nesting_ends_at_the_limit() {
        for (open, close) in [("[", "]"), ("{\"a\":", "}")] {
            let nested = |depth| format!("{}0{}", open.repeat(depth), close.repeat(depth));
            assert_eq!(scan(&nested(MAX_DEPTH), false), Ok(()));
            assert_eq!(scan(&nested(MAX_DEPTH + 1), false), Err(Flaw::TooDeep));
        }
    }
}
