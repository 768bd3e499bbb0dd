//! Packing large evidence and components.

use std::io::{self, Read, Write};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};

pub(crate) const MAGIC: [u8; 2] = [0x1F, 0x8B];

pub(crate) fn pack(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder
        .write_all(bytes)
        .and_then(|()| encoder.finish())
        .expect("a vector takes every write")
}

/// Stops after `max` bytes, so the caller must compare the result with its digest.
pub(crate) fn unpack(packed: &[u8], max: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    GzDecoder::new(packed).take(max).read_to_end(&mut bytes)?;
    Ok(bytes)
}
