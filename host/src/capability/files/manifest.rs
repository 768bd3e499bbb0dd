//! The digests of a set of files, for a watch or a pin.

use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::{Entry, Memo, Root, Scan, Seen, Walk, fault, root::open_in, scan::IN_PARALLEL_FROM};
use crate::{
    record::{
        Digest,
        request::{Fault, Filter, Manifest},
    },
    system::{Stamp, task::map_each},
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

/// What a watch has for one file.
struct Digested {
    path: String,
    digest: Digest,
    /// If it may stand for the digest from now on.
    stamp: Option<Stamp>,
    was_read: bool,
}

impl Root {
    /// The digest of every file that the patterns cover, less those after a `!`. Also gives the
    /// patterns that cover none.
    pub(in crate::capability) fn manifest<'p>(
        &self,
        patterns: &'p [String],
        memo: Memo,
        stop: &CancellationToken,
    ) -> Result<(Manifest, Vec<&'p str>), Fault> {
        let covered = self.covered(patterns, Purpose::Watch, stop)?;
        let paths = covered.iter().flat_map(|(_, paths)| paths.clone());
        let scan = Scan::of(self.path(), paths.collect())?;
        let files = scan.files.iter().map(|seen| (seen.path.clone(), seen));
        let manifest = self.digests(&scan, files.collect(), memo, stop)?;
        let unmatched = covered
            .into_iter()
            .filter(|(_, paths)| !paths.iter().any(|path| manifest.contains_key(path)))
            .map(|(glob, _)| glob)
            .collect();
        Ok((manifest, unmatched))
    }

    /// It reads every file, and takes no stamp's word.
    pub fn pinned_manifest(&self, patterns: &[String]) -> Result<Manifest, Fault> {
        let covered = self.covered(patterns, Purpose::Pin, &CancellationToken::new())?;
        let mut manifest = Manifest::new();
        for path in covered.into_iter().flat_map(|(_, paths)| paths) {
            if let Some((digest, _)) = self.digest(&path, Purpose::Pin)? {
                manifest.insert(path, digest);
            }
        }
        Ok(manifest)
    }

    /// For a watch. `files` are from `scan`, each with its path from here. Only those are read
    /// that the memo lacks.
    pub(in crate::capability) fn digests(
        &self,
        scan: &Scan,
        files: Vec<(String, &Seen)>,
        memo: Memo,
        stop: &CancellationToken,
    ) -> Result<Manifest, Fault> {
        let digested = map_each(files, IN_PARALLEL_FROM, |(path, seen)| {
            if stop.is_cancelled() {
                return Err(Fault::Unavailable("stopped".into()));
            }
            self.recall_or_read(path, seen, scan, &memo)
        });
        let digested: Vec<Digested> = digested
            .into_iter()
            .filter_map(Result::transpose)
            .collect::<Result<_, _>>()?;
        if digested
            .iter()
            .any(|file| file.was_read && file.stamp.is_some())
        {
            memo.replace(
                digested
                    .iter()
                    .filter_map(|file| Some((file.stamp?, file.digest))),
            );
        }
        Ok(digested
            .into_iter()
            .map(|file| (file.path, file.digest))
            .collect())
    }

    fn recall_or_read(
        &self,
        path: String,
        seen: &Seen,
        scan: &Scan,
        memo: &Memo,
    ) -> Result<Option<Digested>, Fault> {
        if let Some(digest) = seen.stamp.and_then(|stamp| memo.recall(&stamp)) {
            return Ok(Some(Digested {
                path,
                digest,
                stamp: seen.stamp,
                was_read: false,
            }));
        }
        let Some((digest, opened)) = self.digest(&path, Purpose::Watch)? else {
            return Ok(None);
        };
        Ok(Some(Digested {
            path,
            digest,
            stamp: opened
                .filter(|stamp| opened == seen.stamp && scan.vouches_for(&seen.path, stamp)),
            was_read: true,
        }))
    }

    /// Each pattern with the paths that it may stand for. Not all of those are files.
    fn covered<'p>(
        &self,
        patterns: &'p [String],
        purpose: Purpose,
        stop: &CancellationToken,
    ) -> Result<Vec<(&'p str, Vec<String>)>, Fault> {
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
        let mut covered = Vec::new();
        for glob in patterns.iter().filter(|glob| !glob.starts_with('!')) {
            let mut paths = Vec::new();
            for pattern in Pattern::alternatives(glob) {
                if !pattern.is_literal() {
                    paths.extend(walk.list(self, &pattern)?);
                }
                paths.extend(walk.list(self, &pattern.and_below())?);
                paths.push(pattern.literal);
            }
            covered.push((glob.as_str(), paths));
        }
        Ok(covered)
    }

    /// With the stamp of the file that was read. A link that cannot be followed counts by its text.
    fn digest(
        &self,
        path: &str,
        purpose: Purpose,
    ) -> Result<Option<(Digest, Option<Stamp>)>, Fault> {
        let allowed = |real: &Path| {
            purpose == Purpose::Pin || is_outside(path) || real.starts_with(self.path())
        };
        match self.reach(path, allowed, open_in) {
            Ok(Entry::File(file, stamp)) => {
                let content = Digest::of_reader(file).map_err(|error| fault(path, &error))?;
                let digest = if purpose == Purpose::Watch && stamp.is_executable() {
                    executable(content)
                } else {
                    content
                };
                Ok(Some((digest, Some(stamp))))
            }
            Err(unreadable @ Fault::Unavailable(_)) => Err(unreadable),
            _ => {
                let target = self.path().join(name::to_path(path)).read_link().ok();
                Ok(target.map(|target| (Digest::of(target.as_os_str().as_encoded_bytes()), None)))
            }
        }
    }
}

/// What a watch has for an executable file with this content.
pub(in crate::capability) fn executable(content: Digest) -> Digest {
    Digest::of(format!("executable {content}"))
}
