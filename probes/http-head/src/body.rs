//! From a body's bytes to its text, as a browser would read it.

use donegate_probe::{Error, Result, http::Response, text};
use encoding_rs::{Encoding, REPLACEMENT, UTF_8};
use regex::bytes::Regex;

use crate::type_parts;

/// How gzip and zstd start.
const COMPRESSED: [&[u8]; 2] = [b"\x1F\x8B\x08", b"\x28\xB5\x2F\xFD"];
/// The standard looks at 1,024 bytes, and browsers look further.
const HEAD: usize = 16 << 10;

/// Where it cannot be read whole, each of `lacks` must still be sure to show.
pub fn text(response: Response, lacks: &[String]) -> Result<String> {
    let content_type = type_parts(&response.header("content-type").unwrap_or_default());
    let served = content_type.iter().find_map(|part| part.strip_prefix("charset="));
    let body = response.body;
    let unreadable = |why: &str| Err(Error::Unavailable(format!("the body {why}, so `lacks` cannot search it")));
    if !lacks.is_empty() && COMPRESSED.iter().any(|magic| body.starts_with(magic)) {
        return unreadable("is compressed, with no Content-Encoding to say so");
    }

    let label = served.map(Into::into).or_else(|| declared(&body));
    let encoding = match label.as_deref().map(|label| (label, Encoding::for_label(label.as_bytes()))) {
        // A label that could be read as ASCII was not written in UTF-16.
        Some((_, Some(encoding))) if served.is_none() => encoding.output_encoding(),
        Some((_, Some(encoding))) if encoding != REPLACEMENT => encoding,
        Some((label, _)) if !lacks.is_empty() && !is_like_ascii(label) && Encoding::for_bom(&body).is_none() => {
            return unreadable(&format!("is in {label}, which donegate cannot decode"));
        }
        _ => UTF_8,
    };
    if (encoding == UTF_8 || body.starts_with(b"\xFF\xFE\0\0"))
        && let Ok(text) = text::decode(body.clone())
    {
        return Ok(text);
    }
    let (text, encoding, is_damaged) = encoding.decode(&body);
    if is_damaged && !lacks.iter().all(|needle| needle.is_ascii() && encoding.is_ascii_compatible()) {
        return unreadable(&format!("is not valid {}, and does not name its true charset", encoding.name()));
    }
    Ok(text.into_owned())
}

/// The charset that a page, an XML document or a style sheet names for itself.
fn declared(body: &[u8]) -> Option<String> {
    let declaration = r#"(?i-u)(?:<meta\s[^>]*charset\s*=|\A<\?xml\s[^>]*encoding\s*=|\A@charset)\s*["']?([\w.:-]+)"#;
    let found = Regex::new(declaration).expect("a valid regex").captures(&body[..body.len().min(HEAD)])?;
    Some(String::from_utf8_lossy(&found[1]).into())
}

/// Names that servers send, which no standard has.
fn is_like_ascii(label: &str) -> bool {
    ["", "binary", "none", "utf8mb4", "utf-8,"].contains(&label) || label.starts_with("utf-8")
}
