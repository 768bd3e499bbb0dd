//! A variable in a URL. It may supply the whole origin, and otherwise leaves it alone.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Place, Provenance, Quoted, Slot};
use crate::text::url::parse_url;

const QUERY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');
const PATH: &AsciiSet = &QUERY.remove(b'/');

pub(super) fn quote(
    value: &str,
    provenance: Provenance,
    slot: &Slot<'_>,
    place: &Place<'_>,
) -> Quoted {
    let is_glob = place.format.is_url_glob();
    if slot.before.is_empty() {
        if provenance == Provenance::Caller && place.has_secrets {
            return Err("would let the caller choose who gets `secret_headers`; \
                        pin it with `donegate approve --var`");
        }
        if !(is_glob && value.starts_with('/')) {
            return opening(value, slot, is_glob);
        }
    }
    if !is_past_origin(slot.before, value, is_glob) {
        return Err(
            "would change the URL's origin; put the whole origin in one variable \
                    that opens the URL, as in \"${site}/page\"",
        );
    }
    let encoded = if slot.before.contains(['?', '#']) {
        QUERY
    } else {
        PATH
    };
    Ok(utf8_percent_encode(value, encoded).to_string())
}

fn opening(value: &str, slot: &Slot<'_>, is_glob: bool) -> Quoted {
    let url = parse_url(value).map_err(
        |_| "opens a URL, so it must start with http:// or https://, and have no user name",
    )?;
    if !slot.is_last && (url.query().is_some() || url.fragment().is_some()) {
        return Err("has a `?` or `#`, which would swallow the rest of the URL");
    }
    Ok(if is_glob {
        value.replace('*', "%2A")
    } else {
        value.into()
    })
}

/// Whether the origin ends before the value, or at its first character.
fn is_past_origin(before: &str, value: &str, is_glob: bool) -> bool {
    const ENDS: [char; 3] = ['/', '?', '#'];
    match before.split_once("://") {
        Some((_, rest)) => rest.contains(ENDS) || !rest.is_empty() && value.starts_with('/'),
        // A glob may be a path alone.
        None => is_glob && before.contains(ENDS) || before.is_empty() && value.starts_with('/'),
    }
}
