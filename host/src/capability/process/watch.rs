//! The files that a command's result rests on.

use tokio_util::sync::CancellationToken;

use crate::{
    capability::{Root, files::Walk, git::Repository},
    record::{
        Digest, Payload,
        request::{Fault, Filter, Manifest},
    },
    text::{self, pattern::Pattern},
};

/// With no patterns, it watches the work tree.
pub(crate) async fn watch(
    root: &Root,
    patterns: &[String],
    stop: &CancellationToken,
) -> Result<Payload, Fault> {
    let (manifest, unmatched) = match patterns {
        [] => (whole(root, stop).await?, Vec::new()),
        patterns => root.manifest(patterns, stop)?,
    };
    if manifest.is_empty() && !patterns.is_empty() {
        return Err(Fault::NotFound(format!(
            "`watch` matches no file: {}",
            patterns.join(", ")
        )));
    }
    let warning = format!(
        "nothing matches {} in `watch`, so check its spelling",
        unmatched.join(", ")
    );
    Ok(Payload {
        warning: (!unmatched.is_empty()).then(|| text::one_line(&warning)),
        ..Payload::json(&manifest, text::count(manifest.len(), "file"))
    })
}

/// A file that a sparse checkout leaves out counts as the index has it, since tests see it.
async fn whole(root: &Root, stop: &CancellationToken) -> Result<Manifest, Fault> {
    let paths = work_tree(root, stop).await?;
    let listed = paths.len();
    let mut manifest = root.digests(paths, stop)?;
    if manifest.len() < listed
        && let Some(repository) = Repository::find(root.path())
    {
        let (paths, digests): (Vec<String>, Vec<Digest>) = repository
            .left_out()
            .await?
            .entries()
            .map(|(path, entry)| (path.clone(), Digest::of(entry)))
            .unzip();
        manifest.extend(repository.paths_from(root.path(), &paths).zip(digests));
    }
    Ok(manifest)
}

/// The files of the git work tree, or else of the contract's folder, as paths from that folder.
async fn work_tree(root: &Root, stop: &CancellationToken) -> Result<Vec<String>, Fault> {
    let mut paths = match Repository::find(root.path()) {
        Some(repository) => repository
            .paths_from(root.path(), &repository.files().await?)
            .collect(),
        None => Vec::new(),
    };
    // The folder is in no repository, or in one that ignores it.
    if paths.iter().all(|path| path.starts_with("../")) {
        let filter = Filter {
            skip_ignored: paths.is_empty(),
            ..Filter::default()
        };
        paths = Walk {
            git_only: true,
            ..Walk::new(&filter, stop)
        }
        .list(root, &Pattern::new("**"))?;
    }
    Ok(without_caches(paths))
}

/// Tools rewrite their caches on every run, and mark them so.
fn without_caches(mut paths: Vec<String>) -> Vec<String> {
    let caches: Vec<String> = paths
        .iter()
        .filter_map(|path| path.strip_suffix("CACHEDIR.TAG"))
        .filter(|folder| folder.ends_with('/'))
        .map(Into::into)
        .collect();
    paths.retain(|path| {
        !path.split('/').any(|part| part == "__pycache__")
            && !caches.iter().any(|cache| path.starts_with(cache))
    });
    paths
}
