//! The digests of a set of files, for a watch or a pin.

use tokio_util::sync::CancellationToken;

use super::{Entry, Root, Walk, fault};
use crate::{
    record::{
        Digest,
        request::{Fault, Filter, Manifest},
    },
    text::pattern::{Pattern, is_outside},
};

impl Root {
    /// The digest of every file that the patterns cover, less those after a `!`.
    pub fn manifest(
        &self,
        patterns: &[String],
        stop: &CancellationToken,
    ) -> Result<Manifest, Fault> {
        self.digests(self.covered(patterns, false, stop)?, stop)
    }

    /// The same for a pin, which follows every link: a runner would.
    pub fn pinned_manifest(&self, patterns: &[String]) -> Result<Manifest, Fault> {
        let mut manifest = Manifest::new();
        for path in self.covered(patterns, true, &CancellationToken::new())? {
            manifest.extend(self.digest(&path, true)?.map(|digest| (path, digest)));
        }
        Ok(manifest)
    }

    fn covered(
        &self,
        patterns: &[String],
        through_links: bool,
        stop: &CancellationToken,
    ) -> Result<Vec<String>, Fault> {
        let excluded = patterns
            .iter()
            .filter_map(|pattern| pattern.strip_prefix('!'));
        let filter = Filter {
            exclude: excluded.chain(["__pycache__"]).map(Into::into).collect(),
            ..Filter::default()
        };
        let walk = Walk {
            through_links,
            ..Walk::new(&filter, stop)
        };
        let mut paths = Vec::new();
        for pattern in patterns.iter().filter(|pattern| !pattern.starts_with('!')) {
            let own = Pattern::new(pattern);
            if !own.is_literal() {
                paths.extend(walk.list(self, &own)?);
            }
            paths.extend(walk.list(self, &Pattern::new(&format!("{pattern}/**")))?);
            paths.push(own.literal);
        }
        Ok(paths)
    }

    /// The digest of each path that is a file.
    pub(in crate::capability) fn digests(
        &self,
        paths: Vec<String>,
        stop: &CancellationToken,
    ) -> Result<Manifest, Fault> {
        let mut manifest = Manifest::new();
        for path in paths {
            if stop.is_cancelled() {
                return Err(Fault::Unavailable("stopped".into()));
            }
            if let Some(digest) = self.digest(&path, false)? {
                manifest.insert(path, digest);
            }
        }
        Ok(manifest)
    }

    /// A link that cannot be followed counts by its text.
    fn digest(&self, path: &str, through_links: bool) -> Result<Option<Digest>, Fault> {
        match self.open_entry(path, |real| {
            through_links || is_outside(path) || real.starts_with(self.path())
        }) {
            Ok(Entry::File(file, _)) => Digest::of_reader(file)
                .map(Some)
                .map_err(|error| fault(path, &error)),
            Err(unreadable @ Fault::Unavailable(_)) => Err(unreadable),
            _ => {
                let target = self.path().join(path).read_link().ok();
                Ok(target.map(|target| Digest::of(target.as_os_str().as_encoded_bytes())))
            }
        }
    }
}
