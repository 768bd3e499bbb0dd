//! A variable in a database's name. In a file's, it is a part of a path.

use super::{Piece, Place, Provenance, Quoted, Slot, path};
use crate::text::database::{FROM_ENV, is_server};

pub(super) const CHOOSES_SERVER: &str =
    "would choose the database server; write its URL in the contract, or use `database_env`";

/// Whether a path with variables in it has come out as the name of a server.
pub(super) fn adds_up_to_server(text: &str, pieces: &[Piece<'_>]) -> bool {
    match pieces {
        [Piece::Text(start), ..] if is_server(start) => false,
        [_] => false,
        _ => is_server(text),
    }
}

pub(super) fn quote(
    value: &str,
    provenance: Provenance,
    slot: &Slot<'_>,
    place: &Place<'_>,
) -> Quoted {
    let is_url = is_server(slot.before) || slot.is_whole && is_server(value);
    if !is_url {
        return Ok(path::quote(value, slot, place));
    }
    let is_owners = matches!(provenance, Provenance::Owner | Provenance::Listed);
    if !is_owners || slot.before.starts_with(FROM_ENV) || value.starts_with(FROM_ENV) {
        return Err(CHOOSES_SERVER);
    }
    let is_word = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    if !slot.is_whole && !value.chars().all(is_word) {
        return Err("may hold only letters, digits and `_-.` within a database's URL");
    }
    Ok(value.into())
}
