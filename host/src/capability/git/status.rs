//! How a work tree differs from its index, or from a commit.

use std::collections::BTreeMap;

use super::{Repository, Scratch};
use crate::{
    capability::{Root, files::excluder},
    record::request::{Fault, FileState},
    text::pattern::{Pattern, is_outside},
};

type States = Vec<(String, FileState)>;

impl Repository {
    pub(super) async fn changes(&self, root: &Root, ignore: &[String]) -> Result<States, Fault> {
        self.changes_from(&self.resolve("HEAD").await?.commit, root, ignore)
            .await
    }

    pub(super) async fn changes_from(
        &self,
        head: &str,
        root: &Root,
        ignore: &[String],
    ) -> Result<States, Fault> {
        let lines: Vec<String> = ignore
            .iter()
            .map(|glob| self.ignore_line(root, glob))
            .collect();
        let ignored = excluder(&lines)?;
        let scratch = Scratch::over(self, head).await?;
        let mut changes = self.all_changes(&scratch).await?;
        let others = self.inner_work_trees();
        changes.retain(|(path, _)| {
            !others.contains(path)
                && !self.top.join(path).starts_with(root.state())
                && !ignored.matched_path_or_any_parents(path, false).is_ignore()
        });
        scratch.without_unfiltered(changes).await
    }

    /// A glob as a line of `.gitignore`, in which a bare name matches at any depth.
    fn ignore_line(&self, root: &Root, glob: &str) -> String {
        if glob.trim_end_matches('/').contains('/') {
            format!("/{}", self.pattern(root, glob))
        } else {
            glob.into()
        }
    }

    async fn all_changes(&self, scratch: &Scratch) -> Result<States, Fault> {
        let submodules = scratch.copy_index().await?;
        Ok([
            scratch.status(&[]).await?,
            self.nested_changes(&submodules).await?,
        ]
        .concat())
    }

    /// The changes inside those of the paths that are submodules.
    pub async fn nested_changes(&self, paths: &[String]) -> Result<States, Fault> {
        let mut changes = Vec::new();
        for path in paths {
            let Some(nested) = self.nested(path) else {
                continue;
            };
            let scratch = Scratch::over(&nested, &nested.resolve("HEAD").await?.commit).await?;
            let inner = Box::pin(nested.all_changes(&scratch)).await?;
            changes.extend(
                inner
                    .into_iter()
                    .map(|(inner, state)| (format!("{path}/{inner}"), state)),
            );
        }
        Ok(changes)
    }

    pub(super) async fn compare(
        &self,
        root: &Root,
        commit: &str,
        path: &str,
    ) -> Result<States, Fault> {
        let patterns = Pattern::alternatives(&self.pattern(root, path));
        if patterns.iter().any(|pattern| is_outside(&pattern.literal)) {
            return Err(Fault::Invalid(format!("{path} is outside the repository")));
        }
        let scopes: Vec<String> = patterns
            .iter()
            .map(|pattern| {
                if pattern.is_literal() {
                    &pattern.literal
                } else {
                    &pattern.base
                }
            })
            .map(|scope| format!(":(literal){scope}"))
            .collect();
        let within = |flags: &[&'static str]| -> Vec<&str> {
            flags
                .iter()
                .copied()
                .chain(["--"])
                .chain(scopes.iter().map(String::as_str))
                .collect()
        };
        let scratch = Scratch::over(self, commit).await?;
        // A fresh index trusts no size, time or flag of the repository's own.
        scratch.git().output(&["read-tree", commit]).await?;
        let committed = scratch.git().output(&within(&["ls-files", "-z"])).await?;
        let committed: Vec<String> = committed.split_terminator('\0').map(Into::into).collect();
        let mut entries: BTreeMap<_, _> = committed
            .iter()
            .map(|path| (path.clone(), FileState::Same))
            .collect();
        entries.extend(self.nested_changes(&committed).await?);

        let mut differences = scratch.status(&within(&["--ignored"])).await?;
        if scratch.is_sparse {
            let left_out = self.left_out().await?;
            differences.retain(|(path, _)| !left_out.contains(path));
        }
        entries.extend(differences);
        entries.retain(|path, _| patterns.iter().any(|pattern| pattern.covers(path)));
        scratch.without_unfiltered(Vec::from_iter(entries)).await
    }
}

impl Scratch {
    /// A file can look modified only because we run no filter that the repository names.
    /// If nothing else differs, there is no telling.
    async fn without_unfiltered(&self, mut entries: States) -> Result<States, Fault> {
        if self.unrun_filters.is_empty() {
            return Ok(entries);
        }
        let modified = entries
            .iter()
            .filter(|(_, state)| *state == FileState::Modified);
        let mut filters = self
            .filters(modified.map(|(path, _)| path.as_str()), &[])
            .await?;
        filters.retain(|_, filter| self.unrun_filters.contains(filter));
        entries.retain(|(path, _)| !filters.contains_key(path));
        let is_rest_same = entries
            .iter()
            .all(|(_, state)| matches!(state, FileState::Same | FileState::Ignored));
        match filters.first_key_value() {
            Some((path, filter)) if is_rest_same => Err(Fault::Unavailable(format!(
                "{path} goes through the filter `{filter}`, and donegate runs no program that a \
                 repository names; set filter.{filter}.clean in your global git config instead"
            ))),
            _ => Ok(entries),
        }
    }

    /// The `filter` attribute of each path.
    pub(super) async fn filters(
        &self,
        paths: impl Iterator<Item = &str>,
        flags: &[&str],
    ) -> Result<BTreeMap<String, String>, Fault> {
        let paths: String = paths.flat_map(|path| [path, "\0"]).collect();
        let arguments = [&["check-attr", "--stdin", "-z"], flags, &["filter"]].concat();
        let listing = self.git().input(&paths)?.output(&arguments).await?;
        let fields: Vec<&str> = listing.split('\0').collect();
        let attributes = fields.as_chunks().0.iter();
        Ok(attributes
            .map(|&[path, _, filter]| (path.into(), filter.into()))
            .collect())
    }
}
