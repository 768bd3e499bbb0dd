//! From a guest's paths to the contract's names.
//!
//! A guest starts in `/`, where its libc makes one path of `a.txt` and `/a.txt`. Both then mean the
//! contract's `a.txt`. Our helpers first enter [`WORKING_FOLDER`], which sets the two apart.

use std::{path::Path, sync::LazyLock};

use regex::Regex;

use crate::text::pattern::{join, relative};

/// The contract's folder, under a name that is the same on any machine. It lies deep, since Go and
/// Python resolve `..` by themselves.
const WORKING_FOLDER: &str = ".donegate/_/_/_/_/_/_/contract";
const TOP: &str = ".donegate";

/// Where componentize-py had its modules as it built the probe. A late import or a traceback still looks there.
static PYTHONS_OWN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("^(python|world|bundled|[0-9])(/|$)").expect("the pattern is valid")
});
/// Where Go and Python look for media types, before they use their own tables.
static MEDIA_TYPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(etc|usr)/(.*/)?(mime\.types|globs2)$").expect("the pattern is valid")
});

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

    pub fn translate(&self, path: &str) -> String {
        if Path::new(path).starts_with(TOP) && self.has_entered {
            relative(WORKING_FOLDER, path)
        } else if self.has_entered {
            join("/", path)
        } else {
            path.into()
        }
    }

    /// Whether a language's runtime looks there unasked.
    pub fn is_runtimes_own(&self, path: &str) -> bool {
        self.is_python && PYTHONS_OWN.is_match(path) || MEDIA_TYPES.is_match(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entering_the_working_folder_sets_absolute_paths_apart() {
        let mut names = Names::new(false);
        assert_eq!(names.translate("etc/hosts"), "etc/hosts");
        assert_eq!(names.translate("../a"), "../a");
        assert!(names.visit(TOP) && !names.visit("a"));
        assert_eq!(names.translate("etc/hosts"), "etc/hosts");

        assert!(names.visit(WORKING_FOLDER));
        assert_eq!(names.translate("etc/hosts"), "/etc/hosts");
        assert_eq!(names.translate("."), "/");
        for name in [".", "a/b", "../a", "../../a", ".donegate/a"] {
            assert_eq!(names.translate(&join(WORKING_FOLDER, name)), name);
        }
    }

    #[test]
    fn only_python_has_pythons_folders() {
        for path in ["python", "python/encodings", "0/probe.py"] {
            assert!(Names::new(true).is_runtimes_own(path));
            assert!(!Names::new(false).is_runtimes_own(path));
        }
        for path in ["pythons", "2026/a.md", ".env"] {
            assert!(!Names::new(true).is_runtimes_own(path));
        }
    }
}
