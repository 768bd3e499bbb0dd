//! The digests of a set of files, for a watch or a pin.

use std::os::unix::fs::MetadataExt;

use tokio_util::sync::CancellationToken;

use super::{Entry, Root, Walk, fault};
use crate::{
    record::{
        Digest,
        request::{Fault, Filter, Manifest},
    },
    text::{
        name,
        pattern::{Pattern, is_outside},
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// It counts whether a file may be executed.
    Watch,
    /// It follows every link, as a runner would, and goes by content alone.
    Pin,
}

impl Root {
    /// The digest of every file that the patterns cover, less those after a `!`. Also gives the
    /// patterns that cover none.
    pub fn manifest<'p>(
        &self,
        patterns: &'p [String],
        stop: &CancellationToken,
    ) -> Result<(Manifest, Vec<&'p str>), Fault> {
        self.covered(patterns, Purpose::Watch, stop)
    }

    pub fn pinned_manifest(&self, patterns: &[String]) -> Result<Manifest, Fault> {
        let (manifest, _) = self.covered(patterns, Purpose::Pin, &CancellationToken::new())?;
        Ok(manifest)
    }

    /// For a watch: the digest of each path that is a file.
    pub(in crate::capability) fn digests(
        &self,
        paths: Vec<String>,
        stop: &CancellationToken,
    ) -> Result<Manifest, Fault> {
        self.digests_for(Purpose::Watch, paths, stop)
    }

    fn covered<'p>(
        &self,
        patterns: &'p [String],
        purpose: Purpose,
        stop: &CancellationToken,
    ) -> Result<(Manifest, Vec<&'p str>), Fault> {
        let excluded = patterns
            .iter()
            .filter_map(|pattern| pattern.strip_prefix('!'));
        let filter = Filter {
            exclude: excluded.chain(["__pycache__"]).map(Into::into).collect(),
            ..Filter::default()
        };
        let walk = Walk {
            through_links: purpose == Purpose::Pin,
            ..Walk::new(&filter, stop)
        };
        let (mut manifest, mut unmatched) = (Manifest::new(), Vec::new());
        for glob in patterns.iter().filter(|glob| !glob.starts_with('!')) {
            let mut paths = Vec::new();
            for pattern in Pattern::alternatives(glob) {
                if !pattern.is_literal() {
                    paths.extend(walk.list(self, &pattern)?);
                }
                paths.extend(walk.list(self, &pattern.and_below())?);
                paths.push(pattern.literal);
            }
            let digests = self.digests_for(purpose, paths, stop)?;
            if digests.is_empty() {
                unmatched.push(glob.as_str());
            }
            manifest.extend(digests);
        }
        Ok((manifest, unmatched))
    }

    fn digests_for(
        &self,
        purpose: Purpose,
        paths: Vec<String>,
        stop: &CancellationToken,
    ) -> Result<Manifest, Fault> {
        let mut manifest = Manifest::new();
        for path in paths {
            if stop.is_cancelled() {
                return Err(Fault::Unavailable("stopped".into()));
            }
            if let Some(digest) = self.digest(&path, purpose)? {
                manifest.insert(path, digest);
            }
        }
        Ok(manifest)
    }

    /// A link that cannot be followed counts by its text.
    fn digest(&self, path: &str, purpose: Purpose) -> Result<Option<Digest>, Fault> {
        match self.open_entry(path, |real| {
            purpose == Purpose::Pin || is_outside(path) || real.starts_with(self.path())
        }) {
            Ok(Entry::File(file, _)) => {
                let is_marked = purpose == Purpose::Watch
                    && file.metadata().is_ok_and(|file| file.mode() & 0o100 != 0);
                let content = Digest::of_reader(file).map_err(|error| fault(path, &error))?;
                Ok(Some(if is_marked {
                    executable(content)
                } else {
                    content
                }))
            }
            Err(unreadable @ Fault::Unavailable(_)) => Err(unreadable),
            _ => {
                let target = self.path().join(name::to_path(path)).read_link().ok();
                Ok(target.map(|target| Digest::of(target.as_os_str().as_encoded_bytes())))
            }
        }
    }
}

/// What a watch has for an executable file with this content.
pub(in crate::capability) fn executable(content: Digest) -> Digest {
    Digest::of(format!("executable {content}"))
}
