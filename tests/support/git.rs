//! Real repositories.

use super::Project;

pub const IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "test"),
    ("GIT_COMMITTER_NAME", "test"),
    ("EMAIL", "test@example.invalid"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
];

impl Project {
    /// Makes the project a repository with one commit, and `../remote.git` its remote.
    pub fn committed(&self) -> &Self {
        self.write("a.txt", "one\n")
            .sh("git init -q --bare -b main ../remote.git; git init -q -b main; git remote add origin ../remote.git
            echo done.toml >> .git/info/exclude; git add .; git commit -qm one");
        self
    }

    pub fn pushed(&self) -> &Self {
        self.committed().sh("git push -q origin main");
        self
    }

    /// Someone else pushes a commit on top.
    pub fn overtaken(&self) -> &Self {
        self.sh("rm -rf ../other; git clone -q ../remote.git ../other; cd ../other; git commit -q --allow-empty -m theirs; git push -q");
        self
    }
}
