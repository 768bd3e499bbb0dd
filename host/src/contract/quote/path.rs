//! A variable in a path or a glob.

use std::{ops::Range, path::Path};

use super::{Format, Place, Slot};
use crate::text::pattern;

/// An absolute path into the contract's folder becomes a relative one.
pub(super) fn quote(value: &str, slot: &Slot<'_>, place: &Place<'_>) -> String {
    let inside = Path::new(value)
        .strip_prefix(place.root)
        .ok()
        .and_then(Path::to_str);
    match inside {
        Some(inside) if slot.before.is_empty() => literal(&format!("./{inside}"), place.format),
        _ => literal(value, place.format),
    }
}

pub(super) fn literal(path: &str, format: Format) -> String {
    if format == Format::Glob {
        pattern::escape(path)
    } else {
        path.into()
    }
}

/// Whether the value at `span` leads a path, or a URL's path, out of its folder.
pub(super) fn steps_out(text: &str, span: &Range<usize>, format: Format) -> bool {
    if format.is_url() {
        let path = text.split(['?', '#']).next().unwrap_or_default();
        return touches_parent(path, span);
    }
    let is_absolute = span.start == 0 && text.starts_with('/');
    format.is_path() && (is_absolute || touches_parent(text, span))
}

/// Whether the span overlaps a `..` part, or the slash after one.
fn touches_parent(path: &str, span: &Range<usize>) -> bool {
    let mut start = 0;
    for part in path.split('/') {
        let end = start + part.len() + 1;
        if part == ".." && start < span.end && span.start < end {
            return true;
        }
        start = end;
    }
    false
}
