//! A file for each conversation's turn, and one for each repository's commits.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{Phase, Turn};
use crate::{
    record::Digest,
    system::{State, file},
};

/// A harness that was killed sends no stop.
const OPEN_FOR: Duration = Duration::from_secs(24 * 3600);

const OVERTAKEN_FOR: Duration = Duration::from_secs(3600);

pub(crate) struct TurnStore {
    turns: PathBuf,
    commits: PathBuf,
}

impl TurnStore {
    pub fn new(state: &State) -> Self {
        Self {
            turns: state.turns().join("conversations"),
            commits: state.turns().join("commits"),
        }
    }

    /// The turns in which an agent may be at work now.
    pub fn open(&self) -> Vec<Turn> {
        let files = fs::read_dir(&self.turns).into_iter().flatten().flatten();
        files.filter_map(|entry| read_open(&entry.path())).collect()
    }

    /// Whether any turn has ever stopped in a repository.
    pub fn has_seen(&self, repository: &Path) -> bool {
        self.commits_of(repository).exists()
    }

    /// The commits that appeared in a repository during turns.
    pub fn made(&self, repository: &Path) -> BTreeSet<String> {
        let text = fs::read_to_string(self.commits_of(repository)).unwrap_or_default();
        text.lines().map(Into::into).collect()
    }

    fn commits_of(&self, repository: &Path) -> PathBuf {
        let name = Digest::of(repository.as_os_str().as_encoded_bytes());
        self.commits.join(name.to_string())
    }
}

/// Only the binary writes.
#[cfg(feature = "cli")]
impl TurnStore {
    const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
    const TIDIED_EVERY: Duration = Duration::from_secs(3600);

    pub fn find(&self, key: &str) -> Option<Turn> {
        read(&path_in(&self.turns, key)).or_else(|| read(&path_in(&self.ended(), key)))
    }

    pub fn save(&self, turn: &Turn) -> std::io::Result<()> {
        self.tidy()?;
        let (folder, other) = match turn.phase {
            Phase::Ended => (self.ended(), self.turns.clone()),
            Phase::Running | Phase::Held => (self.turns.clone(), self.ended()),
        };
        file::replace(
            &path_in(&folder, &turn.key),
            crate::text::json(turn).as_bytes(),
        )?;
        match fs::remove_file(path_in(&other, &turn.key)) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    /// Each tick reads every open turn, and an embedder may end thousands in a day.
    fn ended(&self) -> PathBuf {
        self.turns.with_file_name("ended")
    }

    fn tidy(&self) -> std::io::Result<()> {
        let stamp = self.turns.with_file_name("tidied");
        if stamp.exists() && !file::is_older(&stamp, Self::TIDIED_EVERY) {
            return Ok(());
        }
        file::remove_older(&self.turns, Self::KEPT_FOR);
        file::remove_older(&self.ended(), Self::KEPT_FOR);
        file::overwrite_private(&stamp, b"")
    }

    pub fn add_made(&self, repository: &Path, commits: &[String]) -> std::io::Result<()> {
        use std::io::Write;

        let made = self.made(repository);
        let new = commits.iter().filter(|commit| !made.contains(*commit));
        let lines: String = new.map(|commit| format!("{commit}\n")).collect();
        file::create_private(&self.commits)?;
        let mut options = fs::File::options();
        let mut list = options
            .create(true)
            .append(true)
            .open(self.commits_of(repository))?;
        list.write_all(lines.as_bytes())
    }
}

#[cfg(feature = "cli")]
fn path_in(folder: &Path, key: &str) -> PathBuf {
    folder.join(Digest::of(key).to_string())
}

/// `None` if the turn has ended, or has been silent for too long.
fn read_open(path: &Path) -> Option<Turn> {
    if file::is_older(path, OPEN_FOR) {
        return None;
    }
    let turn = read(path)?;
    let is_abandoned = turn.is_overtaken && file::is_older(path, OVERTAKEN_FOR);
    (turn.phase != Phase::Ended && !is_abandoned).then_some(turn)
}

fn read(path: &Path) -> Option<Turn> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
