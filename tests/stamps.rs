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
fn so_is_one_to_a_file_that_a_probe_read_earlier_in_the_tick() {
    let reads = "[check.reads]\nprobe = 'file-parse'\npath = 'src/code'\nformat = 'json'\nexpect = { '$' = 1 }";
    let edits = HIDDEN_EDITS.map(|edit| format!("{edit}; touch -d 2020-01-01 src/*"));
    let relinks = ["ln -sf other src/code", "mv src ../old; cp -pR ../old src; cp -p src/other src/code"];
    let cases = Vec::from_iter(edits.iter().map(String::as_str).chain(relinks).chain(["true"]).map(|script| {
        let project = project("");
        project.contract(format!(
            "{reads}\n[check.edits]\nprobe = 'command'\nrun = '{script}'\nneeds = 'reads'\nwatch = '*.toml'"
        ));
        (project, script)
    }));
    settle();
    for (project, script) in cases {
        let wanted = if script == "true" { "pass     reads" } else { "blocked  reads" };
        project.run("check").says(wanted);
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
fn nor_once_the_setting_is_gone_that_made_it_so() {
    let cases = [
        ("git config core.filemode false; chmod +x src/code", "git config core.filemode true"),
        ("git config core.autocrlf true; rm lines; git checkout lines", "git config core.autocrlf false"),
        ("echo 'lines eol=crlf' > .git/info/attributes; rm lines; git checkout lines", "rm .git/info/attributes"),
    ];
    let cases = cases.map(|(hide, show)| {
        let project = project("");
        project.sh(&format!("echo a > lines; git add lines; git commit -qm lines; {hide}"));
        (project, show)
    });
    settle();
    for (project, show) in cases {
        assert!(names_its_commit(&project), "{show}");
        project.sh(show);
        assert!(!names_its_commit(&project), "{show}");
    }
}

#[test]
fn a_committed_file_that_a_forged_index_leaves_out_is_read_each_time() {
    let project = project("");
    project.sh("git config index.version 2; git rm -q --cached src/code; echo src/code >> .git/info/exclude");
    // The index's cache of trees claims that it is just as HEAD.
    let id = |name: &str| hex::decode(project.sh(&format!("git rev-parse {name}"))).unwrap();
    let top = format!("\0{} 1\n", project.sh("git ls-files").lines().count());
    let trees = [top.as_bytes(), &id("HEAD:"), b"src\x001 0\n", &id("HEAD:src")].concat();
    let index = fs::read(project.path(".git/index")).unwrap();
    let entries = &index[..index.windows(4).position(|word| word == b"TREE").unwrap()];
    // Git checks no checksum as it reads.
    project.write(".git/index", [entries, b"TREE", &(trees.len() as u32).to_be_bytes(), &trees, &[0; 20]].concat());
    settle();
    assert!(names_its_commit(&project));
    project.write("src/code", "edited");
    assert!(!names_its_commit(&project));
}

#[test]
fn a_retry_is_watched_from_the_end_of_its_wait() {
    let project = Project::new();
    // The edit comes after `edit` has looked at the tree, and it is still running at the retry.
    project.write("flag", "no").contract(
        "[check.waits]\nprobe = 'command'\nretry = { for = '60s', every = '2s' }\n\
         run = 'touch ../tried; grep -q yes flag && touch ../seen'\n\
         [check.first]\nprobe = 'command'\nwatch = '*.toml'\n\
         run = 'until test -e ../tried; do sleep 0.1; done; sleep 0.5'\n\
         [check.edit]\nprobe = 'command'\nneeds = 'first'\noptional = true\n\
         run = 'echo yes > flag; until test -e ../seen; do sleep 0.1; done'",
    );
    project.committed().run("check").says("pass     waits");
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
