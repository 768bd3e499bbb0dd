//! The files that a command's result rests on.

use tokio_util::sync::CancellationToken;

use crate::{
    capability::{
        Root, World,
        files::{Memo, Scan, Seen, Walk},
        git::Repository,
        moment::Moment,
    },
    record::{
        Digest, Payload,
        request::{Fault, Filter, Manifest},
    },
    text::{self, pattern::Pattern},
};

/// With no patterns, it watches the work tree.
pub(crate) async fn watch(
    world: &World,
    patterns: &[String],
    stop: &CancellationToken,
) -> Result<Payload, Fault> {
    let (root, moment) = (&world.root, world.moment());
    let looking = async {
        let memo = Memo::open(world.state(), root, patterns);
        match patterns {
            [] => whole(root, &moment, memo, stop)
                .await
                .map(|manifest| payload(&manifest)),
            patterns => matching(root, patterns, memo, stop),
        }
    };
    let key = (root.path().into(), patterns.into());
    moment.watches.get(key, looking).await
}

fn payload(manifest: &Manifest) -> Payload {
    Payload::json(manifest, text::count(manifest.len(), "file"))
}

fn matching(
    root: &Root,
    patterns: &[String],
    memo: Memo,
    stop: &CancellationToken,
) -> Result<Payload, Fault> {
    let (manifest, unmatched) = root.manifest(patterns, memo, stop)?;
    if manifest.is_empty() {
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
        ..payload(&manifest)
    })
}

/// The files of the git work tree, or else of the contract's folder, by their paths from that folder.
async fn whole(
    root: &Root,
    moment: &Moment,
    memo: Memo,
    stop: &CancellationToken,
) -> Result<Manifest, Fault> {
    let Some(repository) = Repository::find(root.path()) else {
        return of_folder(root, true, memo, stop);
    };
    let scan = &moment.listing(&repository).await?.scan;
    let paths = scan.files.iter().map(|seen| &seen.path);
    let files = Vec::from_iter(repository.paths_from(root.path(), paths).zip(&scan.files));
    // The repository ignores the folder.
    if files.iter().all(|(path, _)| path.starts_with("../")) {
        return of_folder(root, files.is_empty(), memo, stop);
    }
    let files = without_caches(files);
    let listed = files.len();
    let mut manifest = root.digests(scan, files, memo, stop)?;
    // A file that a sparse checkout leaves out counts as the index has it, since tests see it.
    if manifest.len() < listed {
        let left_out = repository.left_out().await?;
        let paths = repository.paths_from(root.path(), left_out.entries().map(|(path, _)| path));
        manifest.extend(paths.zip(left_out.entries().map(|(_, entry)| Digest::of(entry))));
    }
    Ok(manifest)
}

fn of_folder(
    root: &Root,
    skip_ignored: bool,
    memo: Memo,
    stop: &CancellationToken,
) -> Result<Manifest, Fault> {
    let filter = Filter {
        skip_ignored,
        ..Filter::default()
    };
    let walk = Walk {
        git_only: true,
        ..Walk::new(&filter, stop)
    };
    let scan = Scan::of(root.path(), walk.list(root, &Pattern::new("**"))?)?;
    let files = scan.files.iter().map(|seen| (seen.path.clone(), seen));
    root.digests(&scan, without_caches(files.collect()), memo, stop)
}

/// Tools rewrite their caches on every run, and mark them so.
fn without_caches(mut files: Vec<(String, &Seen)>) -> Vec<(String, &Seen)> {
    let caches: Vec<String> = files
        .iter()
        .filter_map(|(path, _)| path.strip_suffix("CACHEDIR.TAG"))
        .filter(|folder| folder.ends_with('/'))
        .map(Into::into)
        .collect();
    files.retain(|(path, _)| {
        !path.split('/').any(|part| part == "__pycache__")
            && !caches.iter().any(|cache| path.starts_with(cache))
    });
    files
}
