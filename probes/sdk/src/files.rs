//! Reading files, under the `read` grant.
//!
//! ```no_run
//! use donegate_probe::files;
//!
//! for path in files::glob("content/**/*.md")? {
//!     let text = files::read_text(&path)?;
//! }
//! # Ok::<(), donegate_probe::Error>(())
//! ```

use std::collections::BTreeSet;

use crate::{Error, Finding, Result, options::Glob, text};
pub use crate::{
    bindings::donegate::probe::files::{Filter, Kind, Metadata},
    host::files::{glob as glob_filtered, read, read_range, stat},
};

/// Reads a text file, however it was saved: see [`text::decode`].
///
/// # Errors
/// Those of [`read`], and `Invalid` when the file is not text.
pub fn read_text(path: &str) -> Result<String> {
    text::decode(read(path)?).map_err(|why| Error::Invalid(format!("{path}: {why}")))
}

/// Lists the files that match. As in a shell, `*` leaves out hidden files.
///
/// # Errors
/// `Denied` when no grant covers the pattern.
pub fn glob(pattern: &str) -> Result<Vec<String>> {
    glob_filtered(pattern, &Filter { exclude: Vec::new(), skip_hidden: true, skip_ignored: false, files_only: true })
}

/// Runs `check` on every file that the patterns match. Each pattern must match a
/// file, and there must be `min_files` in all.
///
/// Of several files, only the failures are kept, beside one finding that counts
/// the files.
///
/// # Errors
/// The first error that means that the probe could not look.
pub fn check_each(
    patterns: &[Glob],
    min_files: usize,
    mut check: impl FnMut(&str) -> Result<Vec<Finding>>,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let mut paths = BTreeSet::new();
    for pattern in patterns {
        let matched = glob(pattern)?;
        if matched.is_empty() && min_files > 0 {
            findings.push(Finding::fail("path", format!("a file at {pattern}"), why_no_file(pattern)));
        }
        paths.extend(matched);
    }
    if findings.is_empty() && (paths.len() != 1 || min_files > 1) {
        let expected = format!("at least {}", text::count(min_files, "file"));
        findings.push(Finding::new("files", paths.len() >= min_files, expected, text::count(paths.len(), "file")));
    }
    for path in &paths {
        let found = match check(path) {
            Err(Error::NotFound(why) | Error::Invalid(why)) => {
                vec![Finding::fail("file", "a file that can be checked", why)]
            }
            other => other?,
        };
        let kept = found.into_iter().filter(|finding| paths.len() == 1 || !finding.passed);
        findings.extend(kept.map(|finding| finding.in_file(path)));
    }
    Ok(findings)
}

fn why_no_file(pattern: &str) -> &'static str {
    if pattern.contains(['*', '?', '[', '{', '\\']) {
        return "no file matches";
    }
    match stat(pattern).map(|metadata| metadata.kind) {
        Ok(Kind::Folder) => "a folder; name the files in it with a glob",
        Ok(_) => "not a regular file",
        Err(_) => "no such file",
    }
}
