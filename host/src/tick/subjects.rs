//! Naming the work: its commit, and the files under `subjects`.

use super::Running;
use crate::{
    capability::{Root, freshness::Difference},
    record::Subjects,
    text::{name::to_path, one_line, pattern::Patterns},
};

/// Each is in the verdict twice, and other tools read that whole.
const MAX_FILES: usize = 10_000;

impl Running {
    /// Before the second look at the evidence, so that this is the work which the passes are for.
    pub(super) async fn subjects(&self) -> Subjects {
        let mut subjects = of_files(&self.world.root, &self.plan.subjects);
        if let Some(commit) = &self.origin.commit
            && self.began_clean
            && self
                .cancel
                .run_until_cancelled(self.world.is_still_clean_at(commit))
                .await
                == Some(true)
        {
            subjects.commit = Some(commit.clone());
        }
        subjects
    }
}

fn of_files(root: &Root, globs: &[String]) -> Subjects {
    let mut subjects = Subjects {
        patterns: globs.into(),
        ..Subjects::default()
    };
    let patterns = Patterns::new(".", globs);
    for glob in globs.iter().filter(|glob| !glob.starts_with('!')) {
        let found = root
            .pinned_manifest(std::slice::from_ref(glob))
            .map(|mut files| {
                // A link to nothing has a digest there, of its own text.
                files.retain(|path, _| {
                    !patterns.exclude(path) && root.path().join(to_path(path)).is_file()
                });
                files
            });
        let why = match found {
            Ok(files) if files.is_empty() => "matches no file".into(),
            Ok(files) if subjects.files.len() + files.len() > MAX_FILES => {
                format!("is over the limit of {MAX_FILES} files; name an archive of them")
            }
            Ok(files) => {
                subjects.files.extend(files);
                continue;
            }
            Err(fault) => format!("cannot be read: {fault}"),
        };
        subjects.lacking.push(one_line(&format!("{glob} {why}")));
    }
    subjects
}

/// How the files differ now from those that a verdict names.
pub(crate) fn changes(root: &Root, signed: &Subjects) -> Vec<String> {
    Difference::between(&signed.files, &of_files(root, &signed.patterns).files).all()
}
