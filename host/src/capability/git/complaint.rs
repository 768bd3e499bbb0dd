//! Passing on why git failed, without its words.
//!
//! Git quotes the lines that it cannot parse, and the work can make any file in `.git` a link to
//! one that only we may read, such as the key.

/// What git may say, and what that means.
const KNOWN: [(&str, &str); 19] = [
    ("No space left on device", "the disk is full"),
    ("Disk quota exceeded", "the disk is full"),
    ("Permission denied", "permission is denied"),
    ("Too many open files", "too many files are open"),
    (
        "dubious ownership",
        "another user owns it, and it is not in `safe.directory`",
    ),
    ("not a git repository", "there is no repository"),
    ("does not appear to be a git", "there is no repository"),
    ("repository extension", "it needs a newer git"),
    (" config ", "its config is damaged"),
    ("index file", "its index is damaged"),
    ("packed-refs", "its refs are damaged"),
    ("alternate", "it borrows objects from a folder that is gone"),
    ("filter", "a filter failed"),
    ("corrupt", "an object is damaged"),
    ("object file", "an object is damaged"),
    ("bad object", "an object is missing"),
    ("missing object", "an object is missing"),
    ("unable to read", "an object is missing"),
    ("failed to unpack", "an object is missing"),
];

pub(super) fn explain(stderr: &str) -> String {
    tracing::debug!(stderr, "git failed");
    let known = KNOWN.iter().find(|(words, _)| stderr.contains(words));
    let why = known.map_or("the cause is not a usual one", |(_, meaning)| meaning);
    format!("{why} (DONEGATE_LOG=debug shows what git said)")
}
