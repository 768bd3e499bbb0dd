//! What the host remembers of files that have not changed, and that it still sees each one that has.

use std::{fs, path::PathBuf, time::Duration};

use crate::support::Project;

const WATCHES: [&str; 2] = ["", "watch = 'src'"];

/// Each leaves `src/code` with the size and the mtime that it had.
const HIDDEN_EDITS: [&str; 4] = [
    "printf 2 > src/code",
    "printf 2 > ../draft; mv ../draft src/code",
    "ln src/code ../link; printf 2 > ../link",
    "mv src/code ../draft; mv src/other src/code; mv ../draft src/other",
];

/// Until the host trusts the times of all that was written so far.
pub fn settle() {
    std::thread::sleep(Duration::from_millis(2100));
}

/// Clean, and with git's index told to look away.
fn project(keys: &str) -> Project {
    let project = Project::new();
    project.contract(format!("[check.c]\nprobe = 'command'\nrun = ['true']\n{keys}"));
    project.write("src/code", "1").write("src/other", "2").sh("touch -d 2020-01-01 src/*");
    project.published().sh("git config core.trustctime false; git config core.checkStat minimal");
    project
}

fn names_its_commit(project: &Project) -> bool {
    project.run("check --receipt ../receipt").exits(0);
    project.run(&format!("verify ../receipt --commit {}", project.sh("git rev-parse HEAD"))).code == Some(0)
}

fn memo(project: &Project) -> PathBuf {
    let notes = fs::read_dir(project.home.join("digests")).unwrap().map(|entry| entry.unwrap().path());
    notes.into_iter().find(|path| path.extension().is_none()).unwrap()
}

#[test]
fn an_edit_that_keeps_size_and_mtime_is_seen_at_once_and_later() {
    let cases = Vec::from_iter(WATCHES.iter().flat_map(|keys| HIDDEN_EDITS.map(|edit| (project(keys), edit))));
    let is_seen = |(project, edit): &(Project, &str)| {
        assert!(project.run("status").exits(1).stdout.contains("src/code changed"), "{edit}");
    };
    settle();
    for case @ (project, edit) in &cases {
        assert!(names_its_commit(project));
        project.sh(&format!("{edit}; touch -d 2020-01-01 src/*"));
        is_seen(case);
    }
    settle();
    for case @ (project, edit) in &cases {
        is_seen(case);
        assert!(!names_its_commit(project), "{edit}");
    }
}

#[test]
fn so_is_one_in_the_instant_of_the_last_look() {
    let project = project("");
    for round in 0..5 {
        let write = |digit| format!("printf {digit} > src/code; touch -d 2020-01-01 src/code");
        project.sh(&format!("{}; donegate check; {}", write(round), write(round + 1)));
        project.run("status").exits(1).says("src/code changed");
    }
}

#[test]
fn a_tree_that_was_clean_is_not_so_at_another_commit_or_with_another_file() {
    let changes = [
        "git update-ref HEAD HEAD~",
        "chmod +x src/code",
        "rm src/code",
        "git rm -q src/code",
        "touch new; git add new",
        "rm src/code; ln -s other src/code",
    ];
    let cases = changes.map(|change| (project(""), change));
    settle();
    for (project, change) in cases {
        assert!(names_its_commit(&project));
        project.sh(change);
        assert!(!names_its_commit(&project), "{change}");
    }
}

#[test]
fn a_command_is_watched_from_where_the_one_that_it_needs_ended() {
    let project = project("needs = 'first'\n[check.first]\nprobe = 'command'\nrun = 'touch made'\nwatch = '*.toml'");
    project.run("check").exits(0);
    project.run("status").exits(0);
    project.write("made", "more").run("status").exits(1).says("made changed");
}

#[test]
#[ignore = "needs a temporary folder on a filesystem with a real ctime"]
fn a_memo_that_is_damaged_changes_no_answer_and_is_made_anew() {
    let project = project("");
    settle();
    project.run("check").exits(0);
    let whole = fs::read(memo(&project)).unwrap();
    let mut flipped = whole.clone();
    flipped[50] ^= 1;
    for damaged in [flipped, whole[..100].to_vec(), Vec::new()] {
        fs::write(memo(&project), damaged).unwrap();
        project.run("status").exits(0);
        assert_eq!(fs::read(memo(&project)).unwrap(), whole);
    }
}
