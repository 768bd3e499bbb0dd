//! Evidence in the file. A long piece is kept in parts, so that the manifest of a large tree
//! shares all that did not change with those before it.
//!
//! Each row leads from a digest to the content that has it. Its body is that content, or the same
//! gzipped, or a zero byte and then the digests of its parts. Content is JSON or a part of that,
//! and so starts like neither of the others.

use fastcdc::v2020::FastCDC;

use super::session::Sqlite;
use crate::{
    Result,
    ledger::sql::{Query, Session, Value},
    record::{Digest, gzip},
};

const MAX_SIZE: u64 = 1 << 30;
const COMPRESS_FROM: usize = 2048;
const LIST: u8 = 0;
/// The usual size of a part, and of a part of that. An edit then costs a row of each, and a list.
const PART_SIZES: [usize; 2] = [128 << 10, 4 << 10];
/// Anything shorter is kept whole.
const SPLIT_FROM: usize = 32 << 10;

impl Sqlite<'_> {
    pub(super) fn keep(&self, digest: Digest, content: &[u8]) -> Result<()> {
        self.keep_in_parts(digest, content, &PART_SIZES)
    }

    /// `None` if a row is missing or damaged. The caller compares the digest.
    pub(super) fn find(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        let mut content = Vec::new();
        let is_whole = self.read_into(&mut content, digest, PART_SIZES.len())?;
        Ok(is_whole.then_some(content))
    }

    fn keep_in_parts(&self, digest: Digest, content: &[u8], sizes: &[usize]) -> Result<()> {
        let kept = Query::new("SELECT 1 FROM evidence WHERE digest = ?").bind(digest);
        if !self.query(&kept)?.is_empty() {
            return Ok(());
        }
        let body = match sizes {
            [size, smaller @ ..] if content.len() >= SPLIT_FROM => {
                let parts = split(content, *size);
                if parts.len() == 1 {
                    return self.keep_in_parts(digest, content, smaller);
                }
                self.upgrade()?;
                let mut list = vec![LIST];
                for part in parts {
                    let digest = Digest::of(part);
                    self.keep_in_parts(digest, part, smaller)?;
                    list.extend(digest.bytes());
                }
                list
            }
            _ if content.len() >= COMPRESS_FROM => gzip::pack(content),
            _ => content.into(),
        };
        self.insert(
            "evidence",
            vec![vec![digest.into(), Value::Bytes(body)]],
            "",
        )
    }

    /// `lists` is how many may still lie on the way, so that a damaged one cannot loop.
    fn read_into(&self, content: &mut Vec<u8>, digest: Digest, lists: usize) -> Result<bool> {
        let query = Query::new("SELECT body FROM evidence WHERE digest = ?").bind(digest);
        let Some(body) = self.query(&query)?.pop().map(|mut row| row.bytes()) else {
            return Ok(false);
        };
        let room = MAX_SIZE.saturating_sub(content.len() as u64);
        match &body[..] {
            [LIST, parts @ ..] if lists > 0 => {
                for part in parts.as_chunks().0 {
                    if !self.read_into(content, Digest::from(*part), lists - 1)? {
                        return Ok(false);
                    }
                }
            }
            packed if packed.starts_with(&gzip::MAGIC) => match gzip::unpack(packed, room) {
                Ok(mut plain) => content.append(&mut plain),
                Err(_) => return Ok(false),
            },
            plain => content.extend_from_slice(plain),
        }
        Ok(content.len() as u64 <= MAX_SIZE)
    }
}

/// The cuts go by content, so an insertion moves none but those next to it.
fn split(content: &[u8], size: usize) -> Vec<&[u8]> {
    let chunks = FastCDC::new(content, size / 4, size, size * 4);
    chunks
        .map(|chunk| &content[chunk.offset..][..chunk.length])
        .collect()
}
