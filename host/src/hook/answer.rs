//! The agent's final answer, for harnesses that do not send just that.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
};

use serde_json::Value;

use super::harness::LoggedAnswer;

/// The last answer is within this much of a log's end.
const TAIL: u64 = 16 << 20;

/// What is new in the answers of a whole turn. `logged` is trusted only as far as it agrees.
pub(super) fn last_of<'a>(joined: &'a str, earlier: &str, logged: Option<&str>) -> &'a str {
    let new = joined
        .strip_prefix(earlier)
        .filter(|new| !new.trim().is_empty());
    let new = new.unwrap_or(joined).trim();
    match logged.map(str::trim) {
        Some(last) if new.ends_with(last) => &new[new.len() - last.len()..],
        _ => new,
    }
}

pub(super) fn from_log(path: &str, place: &LoggedAnswer) -> Option<String> {
    let length = std::fs::metadata(path)
        .ok()
        .filter(|log| log.is_file())?
        .len();
    let mut log = File::open(path).ok()?;
    log.seek(SeekFrom::Start(length.saturating_sub(TAIL)))
        .ok()?;
    let mut tail = Vec::new();
    log.take(TAIL).read_to_end(&mut tail).ok()?;
    tail.rsplit(|&byte| byte == b'\n').find_map(|line| {
        let record: Value = serde_json::from_slice(line).ok()?;
        let text = record.pointer(place.text)?.as_str()?;
        (record["type"] == place.kind && !text.trim().is_empty()).then(|| text.into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_was_withdrawn_is_left_out() {
        assert_eq!(last_of("See a.\nSee b.", "See a.", None), "See b.");
        assert_eq!(last_of("See a.\nSee b.", "", Some("See b.\n")), "See b.");
        assert_eq!(
            last_of("See a.\nSee b.", "", Some("Nothing.")),
            "See a.\nSee b."
        );
        assert_eq!(last_of("See a.", "See a.", None), "See a.");
    }
}
