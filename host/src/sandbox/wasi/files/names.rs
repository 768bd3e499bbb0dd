//! From a guest's paths to the contract's names.
//!
//! A guest starts in `/`, where its libc makes one path of `a.txt` and `/a.txt`. We can only guess
//! which it means. Our helpers first enter [`WORKING_FOLDER`], which sets the two apart.

use std::{path::Path, sync::LazyLock};

use regex::Regex;

use crate::text::pattern::{join, relative};

/// The contract's folder, under a name that is the same on any machine. Go and Python resolve `..`
/// by themselves, so it lies deep, in folders whose names no real one is likely to have.
const WORKING_FOLDER: &str = ".donegate/~6/~5/~4/~3/~2/~1/~0";
const TOP: &str = ".donegate";

/// Where componentize-py had its modules as it built the probe. A late import or a traceback still looks there.
static PYTHONS_OWN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("^(python|world|bundled|[0-9])(/|$)").expect("the pattern is valid")
});
/// What it looks for there: folders, and modules.
static PYTHON_CODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(^|/)[^./]+$|\.(py|pyc|so|zip)$").expect("the pattern is valid"));
/// Python's names for code that is in no file. It opens them, to quote a line.
const NO_FILE: [&str; 2] = ["<string>", "<unknown>"];
/// Where Go and Python look for media types, before they use their own tables.
const MEDIA_TYPES: [&str; 10] = [
    "etc/apache/mime.types",
    "etc/apache2/mime.types",
    "etc/httpd/conf/mime.types",
    "etc/httpd/mime.types",
    "etc/mime.types",
    "usr/local/etc/httpd/conf/mime.types",
    "usr/local/etc/mime.types",
    "usr/local/lib/netscape/mime.types",
    "usr/local/share/mime/globs2",
    "usr/share/mime/globs2",
];
/// The folders that an absolute path usually starts with.
const SYSTEM_FOLDERS: [&str; 14] = [
    "Users", "dev", "etc", "home", "mnt", "opt", "private", "proc", "root", "run", "srv", "tmp",
    "usr", "var",
];

#[derive(Debug, PartialEq)]
pub(super) enum Meaning {
    Name(String),
    /// That, if it is there. If not, the guest may have meant an absolute path.
    Likely(String),
    /// A language's runtime looks there unasked, and finds nothing.
    Runtimes,
    /// It may be the runtime's, or the contract's.
    Unclear,
}

/// A guest's path is normalised, and has no `/` at its start.
pub(super) struct Names {
    has_entered: bool,
    is_python: bool,
}

impl Names {
    pub fn new(is_python: bool) -> Self {
        Self {
            has_entered: false,
            is_python,
        }
    }

    /// Whether it is the working folder or above it, which needs no request. `chdir` looks before it enters.
    pub fn visit(&mut self, path: &str) -> bool {
        self.has_entered |= path == WORKING_FOLDER;
        path == "." || Path::new(WORKING_FOLDER).starts_with(path)
    }

    /// Whether the path to it is only `..`, or the way to the working folder.
    pub fn is_above_contract(&self, path: &str) -> bool {
        path == "." || path.ends_with("..") || Path::new(WORKING_FOLDER).starts_with(path)
    }

    pub fn meaning(&self, path: &str, is_granted: impl Fn(&str) -> bool) -> Meaning {
        let absolute = join("/", path);
        let first = path.split('/').next().unwrap_or_default();
        let is_pythons = self.is_python && PYTHONS_OWN.is_match(path);
        if self.is_python && NO_FILE.iter().any(|name| Path::new(path).ends_with(name)) {
            Meaning::Runtimes
        } else if first == TOP && self.has_entered {
            Meaning::Name(relative(WORKING_FOLDER, path))
        } else if is_pythons {
            // Whatever the grant, or a late import would run a file of the work under check.
            if self.has_entered || PYTHON_CODE.is_match(path) {
                Meaning::Runtimes
            } else {
                Meaning::Unclear
            }
        } else if MEDIA_TYPES.contains(&path) && !is_granted(&absolute) {
            Meaning::Runtimes
        } else if self.has_entered || !path.starts_with("..") && is_granted(&absolute) {
            Meaning::Name(absolute)
        } else if SYSTEM_FOLDERS.contains(&first) {
            Meaning::Likely(path.into())
        } else {
            Meaning::Name(path.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str) -> Meaning {
        Meaning::Name(text.into())
    }

    #[test]
    fn entering_the_working_folder_sets_absolute_paths_apart() {
        let mut names = Names::new(false);
        assert!(names.visit(TOP) && !names.visit("a"));
        assert_eq!(names.meaning("a", |_| false), name("a"));
        assert_eq!(names.meaning("../a", |_| true), name("../a"));
        assert_eq!(
            names.meaning("etc/hosts", |_| false),
            Meaning::Likely("etc/hosts".into())
        );
        assert_eq!(
            names.meaning("etc/hosts", |name| name == "/etc/hosts"),
            name("/etc/hosts")
        );

        assert!(names.visit(WORKING_FOLDER));
        assert_eq!(names.meaning("etc/hosts", |_| false), name("/etc/hosts"));
        assert_eq!(names.meaning(".", |_| false), name("/"));
        for path in [
            ".",
            "a/b",
            "../a",
            "../../_/a",
            "../contract/a",
            ".donegate/a",
        ] {
            assert_eq!(
                names.meaning(&join(WORKING_FOLDER, path), |_| false),
                name(path)
            );
        }
    }

    #[test]
    fn pythons_folders_are_never_the_contracts() {
        for path in [
            "python",
            "python/encodings",
            "python/colorsys.py",
            "0/probe.py",
        ] {
            assert_eq!(Names::new(true).meaning(path, |_| true), Meaning::Runtimes);
            assert_eq!(Names::new(false).meaning(path, |_| false), name(path));
        }
        assert_eq!(
            Names::new(true).meaning("python/.env", |_| true),
            Meaning::Unclear
        );
        for path in ["pythons", "2026/a.md", ".env"] {
            assert_eq!(Names::new(true).meaning(path, |_| false), name(path));
        }
    }
}
