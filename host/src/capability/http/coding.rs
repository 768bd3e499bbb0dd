//! Undoing a body's codings. A probe must never search bytes that are still compressed.

use std::io::{self, Read};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::{HeaderMap, header};
use ruzstd::decoding::StreamingDecoder;

/// curl stops at the same count.
const MAX_CODINGS: usize = 5;

#[derive(Clone, Copy, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub(super) enum Coding {
    #[strum(serialize = "gzip", serialize = "x-gzip")]
    Gzip,
    Deflate,
    #[strum(serialize = "br")]
    Brotli,
    Zstd,
}

/// In the order that they were applied. The error names what we cannot undo.
pub(super) fn codings(headers: &HeaderMap) -> Result<Vec<Coding>, String> {
    let mut codings = Vec::new();
    let values =
        [header::CONTENT_ENCODING, header::TRANSFER_ENCODING].map(|name| headers.get_all(name));
    for value in values.iter().flatten() {
        let list = String::from_utf8_lossy(value.as_bytes()).to_lowercase();
        for name in list.split(',').map(str::trim) {
            // Servers that mistake the header for a charset have not encoded anything.
            if !["", "identity", "none", "chunked", "utf-8", "utf8"].contains(&name) {
                codings.push(name.parse().map_err(|_| format!("{name:?}"))?);
            }
        }
    }
    if codings.len() > MAX_CODINGS {
        return Err(format!("{} codings", codings.len()));
    }
    Ok(codings)
}

/// Stops as soon as the result is longer than `max`.
pub(super) fn decode(mut body: Vec<u8>, codings: &[Coding], max: u64) -> io::Result<Vec<u8>> {
    for coding in codings.iter().rev() {
        if body.is_empty() || body.len() as u64 > max {
            break;
        }
        body = coding.undo(&body, max + 1)?;
    }
    Ok(body)
}

impl Coding {
    fn undo(self, mut packed: &[u8], limit: u64) -> io::Result<Vec<u8>> {
        let mut plain = Vec::new();
        // Each turn takes one member or frame. Whatever follows must be another.
        while !packed.is_empty() && (plain.len() as u64) < limit {
            let left = limit - plain.len() as u64;
            self.member(&mut packed)?
                .take(left)
                .read_to_end(&mut plain)?;
        }
        Ok(plain)
    }

    fn member<'a>(self, packed: &'a mut &[u8]) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(packed)),
            Self::Deflate if has_zlib_header(packed) => Box::new(ZlibDecoder::new(packed)),
            // Against the standard, but curl and browsers take it.
            Self::Deflate => Box::new(DeflateDecoder::new(packed)),
            Self::Brotli => Box::new(brotli_decompressor::Decompressor::new(packed, 1 << 16)),
            Self::Zstd => match skippable_frame(packed) {
                Some(length) => {
                    *packed = &packed[length.min(packed.len())..];
                    Box::new(io::empty())
                }
                None => Box::new(StreamingDecoder::new(packed).map_err(io::Error::other)?),
            },
        })
    }
}

fn has_zlib_header(packed: &[u8]) -> bool {
    matches!(*packed, [method, flags, ..]
        if method & 0x0F == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31))
}

/// The length of a frame of zstd that holds only metadata.
fn skippable_frame(packed: &[u8]) -> Option<usize> {
    match *packed {
        [0x50..=0x5F, 0x2A, 0x4D, 0x18, a, b, c, d, ..] => {
            Some(8 + u32::from_le_bytes([a, b, c, d]) as usize)
        }
        _ => None,
    }
}
