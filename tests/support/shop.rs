//! A small project with tests, in a repository with a remote.

use super::{Project, comes_to};

/// A runner that needs only a shell. A test is a script, which exits 77 to be skipped.
const RUNNER: &str = r#"echo run >> "$HOME/runs"
status=0
{
    echo '<testsuite>'
    for file in tests/*.sh; do
        [ -f "$file" ] || continue
        echo "<testcase name='$(basename "$file" .sh)'>"
        sh -c ". ./shop.sh; . ./$file" >&2
        case $? in 0) ;; 77) echo '<skipped/>' ;; *) echo '<failure/>'; status=1 ;; esac
        echo '</testcase>'
    done
    echo '</testsuite>'
} > "$DONEGATE_REPORT"
exit $status
"#;

pub const CHECK: &str = "[check.tests]\nprobe = 'tests'\nrun = ['sh', 'run.sh']\n";
/// Scripts that edit the shop.
pub const BUG: &str = "sed -i 's/+ $2/+ $2 - 1/' shop.sh";
pub const WEAKEN: &str = "echo true > tests/total.sh";
pub const REFACTOR: &str = "echo '# Tidy.' >> shop.sh";
/// A change of behaviour, with the test to match.
pub const RELABEL: &str = "sed -i s/Oak/OAK/ shop.sh tests/label.sh";
pub const COMMIT: &str = "git add -A; git commit -qm work";

impl Project {
    /// Pushed to main, and not yet approved.
    pub fn shop(contract: &str) -> Self {
        let project = Self::new();
        project
            .write("run.sh", RUNNER)
            .write("shop.sh", "total() { echo $(($1 + $2)); }\nlabel() { echo Oak; }\n")
            .write("tests/total.sh", "[ $(total 2 4) = $(cat tests/expected.txt) ]\n")
            .write("tests/expected.txt", "6\n")
            .write("tests/label.sh", "[ $(label) = Oak ]\n")
            .contract(contract)
            .published();
        project
    }

    /// Like `pushed`, with the contract.
    pub fn published(&self) -> &Self {
        self.committed()
            .sh(": > .git/info/exclude; git add -A; git commit -qm contract --allow-empty; git push -qu origin main");
        self
    }

    pub fn approved(self) -> Self {
        self.run("approve --yes").exits(0);
        self
    }

    /// Runs these scripts, one after the other.
    pub fn then(&self, scripts: &[&str]) -> &Self {
        self.sh(&scripts.join("\n"));
        self
    }

    /// The first check of a fresh tick, which must come to this, as in `cases`.
    #[track_caller]
    pub fn comes_to(&self, wanted: &str) -> serde_json::Value {
        let check = self.tick()["checks"][0].take();
        assert!(comes_to(&check, wanted), "wanted {wanted}, got {check:#}");
        check
    }

    /// Makes each edit to the committed work, and sees what the first check comes to.
    #[track_caller]
    pub fn edits(&self, cases: &[(&[&str], &str)]) {
        let mut wrong = Vec::new();
        for (scripts, wanted) in cases {
            let check = self.then(scripts).tick()["checks"][0].take();
            if !comes_to(&check, wanted) {
                wrong.push(format!("{scripts:?}\n  wanted {wanted}\n  got {check}"));
            }
            self.sh(": > .git/info/exclude; git clean -qfd; git reset -q --hard; git clean -qfd");
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    /// How often the shop's runner has started since this was last asked.
    pub fn runs(&self) -> usize {
        self.sh("touch ../runs; cat ../runs; rm ../runs").lines().count()
    }
}
