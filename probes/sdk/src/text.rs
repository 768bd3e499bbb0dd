//! Turning bytes into text the way that people save it, and text into findings.

use std::{borrow::Cow, sync::LazyLock};

use encoding_rs::Encoding;
use regex::{Captures, Regex};

/// Decodes UTF-8, UTF-16 or UTF-32, and drops a byte order mark.
///
/// ```
/// use donegate_probe::text::decode;
///
/// assert_eq!(decode(b"\xFF\xFEh\0i\0".to_vec()).unwrap(), "hi");
/// assert!(decode(b"caf\xE9".to_vec()).unwrap_err().contains("UTF-8"));
/// ```
///
/// # Errors
/// Says where the bytes stop being text, and how to mend that.
pub fn decode(mut bytes: Vec<u8>) -> Result<String, String> {
    match bytes.as_slice() {
        [0xFF, 0xFE, 0, 0, rest @ ..] => return utf32(rest, u32::from_le_bytes),
        [0, 0, 0xFE, 0xFF, rest @ ..] => return utf32(rest, u32::from_be_bytes),
        [0xFF, 0xFE, rest @ ..] => return utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => return utf16(rest, u16::from_be_bytes),
        // Without a mark, two leading ASCII characters give UTF-16 away.
        [1..=127, 0, 1..=127, 0, ..] if bytes.len().is_multiple_of(2) => return utf16(&bytes, u16::from_le_bytes),
        [0, 1..=127, 0, 1..=127, ..] if bytes.len().is_multiple_of(2) => return utf16(&bytes, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, ..] => drop(bytes.drain(..3)),
        _ => {}
    }
    String::from_utf8(bytes).map_err(|error| {
        let (good, bad) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
        let line = good.iter().filter(|&&byte| byte == b'\n').count() + 1;
        format!(
            "byte 0x{:02X} on line {line} is not UTF-8; if the file is in Windows-1252 or another legacy encoding, save it as UTF-8",
            bad[0]
        )
    })
}

/// Decodes text that names its encoding, as XML and HTTP do. A byte order mark
/// overrules the label.
///
/// # Errors
/// When the label is unknown, or the bytes are not in that encoding.
pub fn decode_labelled(bytes: Vec<u8>, label: &str) -> Result<String, String> {
    let encoding = Encoding::for_label(label.as_bytes()).ok_or_else(|| format!("unknown encoding {label:?}"))?;
    // A label that could be read as ASCII was not written in UTF-16.
    if encoding.output_encoding() == encoding_rs::UTF_8 || Encoding::for_bom(&bytes).is_some() {
        return decode(bytes);
    }
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
    text.map(Into::into).ok_or_else(|| format!("not valid {}, which it declares", encoding.name()))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (units, rest) = bytes.as_chunks();
    let text: Option<String> = char::decode_utf16(units.iter().copied().map(unit)).map(Result::ok).collect();
    text.filter(|_| rest.is_empty()).ok_or_else(|| damaged("UTF-16"))
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Result<String, String> {
    let (units, rest) = bytes.as_chunks();
    let text: Option<String> = units.iter().copied().map(unit).map(char::from_u32).collect();
    text.filter(|_| rest.is_empty()).ok_or_else(|| damaged("UTF-32"))
}

fn damaged(encoding: &str) -> String {
    format!("it starts as {encoding} but is not valid {encoding}; save it as UTF-8")
}

/// Turns CRLF or CR line ends into LF, so that text compares alike from any system.
pub fn unix_lines(text: String) -> String {
    match (text.contains('\r'), text.contains('\n')) {
        (false, _) => text,
        (true, true) => text.replace("\r\n", "\n"),
        (true, false) => text.replace('\r', "\n"),
    }
}

/// Whether text matches a pattern in which `*` stands for any text.
///
/// ```
/// assert!(donegate_probe::text::wildcard("mcp__*__search", "mcp__docs__search"));
/// ```
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let inner = text.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// The line and column of a byte offset, counted from 1, in characters.
pub fn position(text: &str, offset: usize) -> (usize, usize) {
    let before = &text[..text.floor_char_boundary(offset)];
    let start = before.rfind('\n').map_or(0, |end| end + 1);
    (before.bytes().filter(|&byte| byte == b'\n').count() + 1, before[start..].chars().count() + 1)
}

/// The first `max` characters, with an ellipsis where there were more.
pub fn excerpt(text: &str, max: usize) -> String {
    match text.char_indices().nth(max) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// With an escape for each character that would not show, or would pass for a space.
///
/// ```
/// assert_eq!(donegate_probe::text::visible("é\u{A0}b\u{200B}"), r"é\u00a0b\u200b");
/// ```
pub fn visible(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        if is_unseen(c) {
            shown.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            shown.push(c);
        }
    }
    shown
}

fn is_unseen(c: char) -> bool {
    let is_blank = matches!(c, '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{206F}');
    let is_mark = matches!(c, '\u{34F}' | '\u{61C}' | '\u{180E}' | '\u{3164}' | '\u{FEFF}');
    let is_tag_or_selector = matches!(c, '\u{FE00}'..='\u{FE0F}' | '\u{E0000}'..='\u{E01EF}');
    c != ' ' && (c.is_whitespace() || c.is_control()) || is_blank || is_mark || is_tag_or_selector
}

/// JSON with each half of an emoji replaced, as JavaScript writes one that it cut in two.
/// Every offset stays as it was.
pub fn mend_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("a valid regex")
    });
    ESCAPES.replace_all(json, |found: &Captures<'_>| found.get(1).map_or(&found[0], |_| r"\ufffd").to_owned())
}

/// What to say of a file that is only Git LFS's pointer to the real one.
pub fn lfs_pointer(bytes: &[u8]) -> Option<&'static str> {
    let is_pointer = bytes.len() < 1024
        && bytes.starts_with(b"version https://git-lfs.github.com/spec/")
        && bytes.windows(11).any(|window| window == b"oid sha256:");
    is_pointer.then_some("a Git LFS pointer; run `git lfs pull`")
}

/// What to say of a text that starts with a Markdown code fence.
pub fn code_fence(text: &str) -> Option<&'static str> {
    let fenced = ["```", "~~~"].iter().any(|fence| text.trim_start().starts_with(fence));
    fenced.then_some("a Markdown code fence is around it; remove the first and last lines")
}

/// A number with its noun: `1 row`, `2 rows`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Findings for the `contains` and `lacks` options of a probe. A banned text
/// that is present is located in `path`.
pub fn presence(path: &str, text: &str, contains: &[String], lacks: &[String]) -> Vec<crate::Finding> {
    use crate::Finding;
    let find = |needle: &str| text.find(needle).or_else(|| text.find(&needle.replace('\n', "\r\n")));
    let wanted = contains.iter().map(|needle| match find(needle) {
        Some(_) => Finding::pass("contains", format!("{needle:?}")),
        None => Finding::fail("contains", format!("{needle:?}"), format!("absent from {:?}", excerpt(text, 80))),
    });
    let banned = lacks.iter().map(|needle| match find(needle) {
        Some(offset) => Finding::fail("lacks", format!("no {needle:?}"), "present").at_offset(path, text, offset),
        None => Finding::pass("lacks", format!("no {needle:?}")),
    });
    wanted.chain(banned).collect()
}

/// A finding for a `same_as` option: `bytes` are exactly those of `original`.
pub fn same_as(path: &str, original: &[u8], bytes: &[u8]) -> crate::Finding {
    let expected = format!("the {} of {path}", count(original.len(), "byte"));
    if bytes == original {
        return crate::Finding::pass("same_as", expected);
    }
    let shared = original.iter().zip(bytes).take_while(|(a, b)| a == b).count();
    let bare = |bytes: &[u8]| bytes.iter().copied().filter(|&byte| byte != b'\r').collect::<Vec<u8>>();
    let how = if shared == bytes.len() {
        "cut short".into()
    } else if bare(original) == bare(bytes) {
        "with other line ends".into()
    } else {
        format!("differing from byte {}", shared + 1)
    };
    crate::Finding::fail("same_as", expected, format!("{}, {how}", count(bytes.len(), "byte")))
}

/// The text between the fences at the top of a Markdown file.
#[derive(Debug, PartialEq)]
pub enum FrontMatter<'a> {
    /// Between `---` lines.
    Yaml(&'a str),
    /// Between `+++` lines.
    Toml(&'a str),
}

/// Finds the front matter, which starts on line 2.
///
/// # Errors
/// Says which fence is missing.
pub fn front_matter(text: &str) -> Result<FrontMatter<'_>, String> {
    let mut lines = text.split_inclusive('\n');
    let opening = lines.next().unwrap_or_default();
    let fence = opening.trim_end();
    if fence != "---" && fence != "+++" {
        return Err(match text.trim_start().starts_with("---") {
            true if fence.contains('\r') => "its lines end in a bare CR; save it with LF or CRLF".into(),
            true => "front matter must start on the first line; remove what is before its `---`".into(),
            false => "the file does not start with `---` or `+++`; for plain Markdown, set format = \"text\"".into(),
        });
    }
    let mut end = opening.len();
    for line in lines {
        if line.trim_end() == fence || fence == "---" && line.trim_end() == "..." {
            let table = &text[opening.len()..end];
            return Ok(if fence == "---" { FrontMatter::Yaml(table) } else { FrontMatter::Toml(table) });
        }
        end += line.len();
    }
    Err(format!("the front matter has no closing `{fence}`"))
}
