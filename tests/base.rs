//! Which commit the work is compared with. `harness/turn.rs` has what turns add to that.

use crate::support::{
    Project,
    shop::{BUG, CHECK, COMMIT, REFACTOR, RELABEL, WEAKEN},
};

const ADD_TEST: &str = "echo '[ $(total 1 1) = 2 ]' > tests/more.sh";

/// A teammate pushes a change of behaviour to main.
pub fn teammate_relabels(project: &Project) {
    project.then(&["git clone -q ../remote.git ../mate; cd ../mate", RELABEL, COMMIT, "git push -q"]);
}

#[track_caller]
fn has_base(project: &Project, wanted: &str, source: &str, revision: &str) {
    let base = project.comes_to(wanted)["base"].take();
    let commit = project.sh(&format!("git rev-parse {revision}"));
    assert_eq!((base["source"].as_str(), base["commit"].as_str()), (Some(source), Some(&*commit)));
}

#[test]
fn with_no_history_it_is_the_merge_base_with_the_remote_itself() {
    let project = Project::shop(CHECK);
    project.then(&["git checkout -qb task", BUG, WEAKEN, COMMIT]).overtaken();
    has_base(&project, "review: total", "remote", "main");
    project.sh("git branch old main; git branch -f main; git update-ref refs/remotes/origin/main HEAD");
    project.comes_to("unavailable: git fetch origin main");
    project.sh("git fetch -q");
    has_base(&project, "review: total", "remote", "old");
    project.sh("mv ../remote.git ../down.git");
    has_base(&project, "review: total", "remote", "old");
}

#[test]
fn with_no_history_the_contract_may_name_it_and_with_no_remote_it_is_head() {
    let project = Project::shop(&format!("{CHECK}base = 'v1'"));
    project.comes_to("unavailable: `base` is of no use");
    project.then(&["git tag v1", BUG, WEAKEN, COMMIT, "git push -q"]);
    has_base(&project, "review: total", "named", "v1");

    let project = Project::shop(CHECK);
    project.sh("git remote remove origin");
    has_base(&project, "pass", "head", "HEAD");
    has_base(project.then(&[BUG, WEAKEN, COMMIT]), "review: total", "done", "HEAD~");
}

#[test]
fn a_shallow_clone_that_lacks_it_is_blocked() {
    let project = Project::shop(CHECK);
    project.then(&["git checkout -qb task", BUG, WEAKEN, COMMIT, "git push -q origin task"]);
    project.sh("git clone -q --depth 1 --no-single-branch -b task \"file://$HOME/remote.git\" ../ci");
    project.run("check ../ci").exits(3).says("fetch more history");
}

#[test]
fn it_moves_on_to_a_commit_that_was_done_and_never_back() {
    let project = Project::shop(CHECK).approved();
    has_base(project.then(&["git checkout -qb task", ADD_TEST, COMMIT, "git tag added"]), "pass", "approved", "main");
    has_base(project.then(&[REFACTOR]), "pass", "done", "added");
    let special_case = "echo 'total() { echo 6; }' >> shop.sh";
    has_base(project.then(&["git reset -q --hard main", special_case, COMMIT]), "review: more", "done", "added");
    // Another branch never had that test.
    has_base(project.then(&["git checkout -qb other main"]), "pass", "approved", "main");
    has_base(project.then(&["git checkout -q --orphan new", BUG, WEAKEN, COMMIT]), "review: total", "done", "added");
}

#[test]
fn a_commit_that_was_done_under_an_easier_contract_is_no_base() {
    let project = Project::shop(CHECK).approved();
    project.then(&[BUG, WEAKEN, "echo \"files = '!tests'\" >> done.toml", COMMIT]).comes_to("pass");
    has_base(project.then(&["git checkout -q HEAD~ done.toml", COMMIT]), "review: total", "approved", "HEAD~2");
}

#[test]
fn a_check_that_is_optional_and_fails_does_not_move_it() {
    let project =
        Project::shop(&format!("{CHECK}optional = true\n[check.other]\nprobe = 'command'\nrun = 'true'")).approved();
    project.then(&[BUG, WEAKEN, COMMIT]).run("check").exits(0);
    has_base(&project, "review: total", "approved", "HEAD~");
}

#[test]
fn a_branch_that_merges_main_answers_to_the_tests_of_both() {
    let project = Project::shop(CHECK).approved();
    project.then(&["git checkout -qb task", ADD_TEST, COMMIT]).comes_to("pass");
    teammate_relabels(&project);
    project.sh("git pull -q --no-rebase --no-edit origin main");
    project.edits(&[
        (&["rm tests/more.sh; echo 'total() { echo 6; }' >> shop.sh"], "review: more"),
        (&[REFACTOR], "pass: 3 passed"),
    ]);
    assert_eq!(project.comes_to("pass")["base"]["merged"][0], project.sh("git rev-parse HEAD~"));
}

#[test]
fn a_repository_that_was_made_anew_has_none() {
    let project = Project::shop(CHECK).approved();
    project.then(&["rm -rf .git; git init -q", BUG, WEAKEN, COMMIT]).comes_to("unavailable: approve again");
}
