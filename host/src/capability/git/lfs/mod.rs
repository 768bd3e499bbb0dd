//! Whether a remote has the LFS objects that a commit points to. Nothing is downloaded.

mod server;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::LazyLock,
};

use regex::Regex;
use serde::Serialize;

use super::{
    Repository,
    destination::{Address, values},
    parts::TreeEntry,
    remote::Remote,
};
use crate::record::request::Fault;

/// From the shortest pointer to the longest that the specification allows.
const POINTER_SIZES: std::ops::Range<u64> = 120..1024;
/// As `cat-file --batch` prints one. It captures the blob's id, and the object's id and size.
static POINTER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m)^(\w+) blob \d+\nversion https://git-lfs\.github\.com/spec/v1\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize (\d+)$";
    Regex::new(pattern).expect("the regex is valid")
});

#[derive(Serialize)]
struct Object {
    oid: String,
    size: u64,
    #[serde(skip)]
    path: String,
}

impl Remote<'_> {
    pub(super) async fn missing_objects(
        &self,
        commit: &str,
        entries: &[TreeEntry<'_>],
    ) -> Result<Vec<String>, Fault> {
        let objects = self.repository.pointers(entries).await?;
        if objects.is_empty() {
            return Ok(Vec::new());
        }
        // A clone has the committed setting. It is the user's own that says where objects went.
        let settings = self.repository.settings().await?;
        let committed = self
            .repository
            .committed_settings(commit, ".lfsconfig")
            .await?;
        let own_key = format!("remote.{}.lfsurl", self.address.name);
        let set = [&committed, &settings].into_iter().find_map(|settings| {
            values(settings, "lfs.url")
                .last()
                .or_else(|| values(settings, &own_key).last())
        });
        // A submodule's remote has no name: it is a URL in `.gitmodules`.
        let name = self.address.name.split(' ').next().unwrap_or_default();
        let is_named = values(&settings, &format!("remote.{name}.url"))
            .next()
            .is_some();
        let target = if is_named {
            name.to_owned()
        } else {
            self.public_url()
        };
        let present = match set.map(|url| Address::new(&settings, "its LFS server", url)) {
            Some(address) => {
                self.repository
                    .remote_at(address, settings)
                    .await?
                    .present(&objects, true)
                    .await?
            }
            None => self.present(&objects, false).await?,
        };
        let missing = objects
            .iter()
            .filter(|object| !present.contains(&object.oid));
        let sentence = |object: &Object| {
            format!(
                "the LFS object of {} is not there; push it with `git lfs push --all {target}`",
                object.path
            )
        };
        Ok(missing.map(sentence).collect())
    }

    async fn present(
        &self,
        objects: &[Object],
        is_endpoint: bool,
    ) -> Result<BTreeSet<String>, Fault> {
        let Some(folder) = self.path() else {
            return server::present(self, objects, is_endpoint).await;
        };
        let stored = objects.iter().filter(|object| object.is_in(&folder));
        Ok(stored.map(|object| object.oid.clone()).collect())
    }
}

impl Object {
    fn is_in(&self, repository: &Path) -> bool {
        let Self { oid, size, .. } = self;
        let path = format!("lfs/objects/{}/{}/{oid}", &oid[..2], &oid[2..4]);
        let git_dirs = [
            repository.into(),
            repository.join(".git"),
            repository.with_added_extension("git"),
        ];
        git_dirs.iter().any(|git_dir| {
            git_dir
                .join(&path)
                .metadata()
                .is_ok_and(|file| file.len() == *size)
        })
    }
}

impl Repository {
    async fn pointers(&self, entries: &[TreeEntry<'_>]) -> Result<Vec<Object>, Fault> {
        let attributes: Vec<_> = entries
            .iter()
            .filter(|entry| entry.path.ends_with(".gitattributes"))
            .collect();
        let ids: Vec<&str> = attributes.iter().map(|entry| entry.id).collect();
        let rules = self.cat("--batch", ids.into_iter()).await?;
        if !rules.contains("filter=lfs") {
            return Ok(Vec::new());
        }
        let files = entries.iter().filter(|entry| entry.mode.starts_with("100"));
        let mut paths: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for file in files {
            paths.entry(file.id).or_default().push(file.path);
        }
        // What a partial clone lacks came from the remote, and is listed as missing.
        let sizes = self.cat("--batch-check", paths.keys().copied()).await?;
        let small = sizes.lines().filter_map(|line| {
            let (id, size) = line.split_once(" blob ")?;
            POINTER_SIZES.contains(&size.parse().ok()?).then_some(id)
        });
        let blobs = self.cat("--batch", small).await?;
        let mut objects = Vec::new();
        for (_, [id, oid, size]) in POINTER.captures_iter(&blobs).map(|found| found.extract()) {
            objects.extend(paths.get(id).into_iter().flatten().map(|&path| Object {
                oid: oid.into(),
                size: size.parse().unwrap_or(u64::MAX),
                path: path.into(),
            }));
        }
        let tracked = self.in_lfs(&attributes, &objects).await?;
        objects.retain(|object| tracked.contains(&object.path));
        Ok(objects)
    }

    /// Those that the commit's attributes give to LFS. A pointer elsewhere is only a text.
    /// `attributes` are its `.gitattributes` files, of which there is at least one.
    async fn in_lfs(
        &self,
        attributes: &[&TreeEntry<'_>],
        objects: &[Object],
    ) -> Result<BTreeSet<String>, Fault> {
        let index: String = attributes
            .iter()
            .map(|entry| format!("100644 {}\t{}\0", entry.id, entry.path))
            .collect();
        let scratch = super::Scratch::over(self, attributes[0].id).await?;
        scratch
            .git()
            .input(&index)?
            .output(&["update-index", "-z", "--index-info"])
            .await?;
        let paths = objects.iter().map(|object| object.path.as_str());
        let filters = scratch.filters(paths, &["--cached"]).await?;
        Ok(filters
            .into_iter()
            .filter(|(_, filter)| filter == "lfs")
            .map(|(path, _)| path)
            .collect())
    }

    async fn cat(&self, mode: &str, ids: impl Iterator<Item = &str>) -> Result<String, Fault> {
        let ids: String = ids.flat_map(|id| [id, "\n"]).collect();
        if ids.is_empty() {
            return Ok(ids);
        }
        self.git().input(&ids)?.output(&["cat-file", mode]).await
    }
}
