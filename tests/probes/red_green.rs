use rustix::process::Signal;

use super::command::all_ended;
use crate::support::{Project, Run, eventually, signal};

/// A fix that is not committed yet, with a stash and a staged file beside it.
fn fixed() -> Project {
    let project = Project::new();
    project.write("lib.sh", "answer=41").write(".gitignore", "deps/\n").committed();
    project.sh("echo stashed > a.txt; git stash -q; echo staged > a.txt; git add a.txt");
    project.write("lib.sh", ". ./new.sh").write("new.sh", "answer=42").write("deps/expected", "42");
    project.write(
        "test.sh",
        ". ./lib.sh; touch litter; [ $answer = $(cat deps/expected) ] || { echo got $answer; exit 1; }",
    );
    project
}

fn snapshot(project: &Project) -> String {
    project.sh("find . ../tmp ! -name done.toml -type f -exec cksum {} + | sort; ls ../tmp")
}

#[test]
fn red_must_fail_as_predicted_and_green_must_pass() {
    let project = fixed();
    let before = snapshot(&project);
    let with = |keys: &str| format!("run = ['sh', 'test.sh'], link = ['deps'], {keys}");
    project.cases(
        "red-green",
        &[
            (with("revert = ['lib.sh', 'new.sh'], red_output = 'got 41'"), "pass"),
            (with("revert = 'new.sh', red_output = 'got 41'"), "fail: another failure"),
            (with("revert = 'a.txt', red_output = 'got 41'"), "fail: does not catch"),
            (with("revert = '.gitignore', red_output = 'got'"), "fail: are the same at HEAD"),
            (with("revert = 'lbi.sh', red_output = 'got'"), "fail: lbi.sh"),
            (with("revert = 'lib.sh', red_output = 'got', base = 'nope'"), "fail: no commit"),
            (with("revert = 'lib.sh', red_output = '.*'"), "fail: predicts"),
            ("run = ['sh', 'test.sh'], revert = 'lib.sh', red_output = 'got 41'".into(), "fail: with the fix, exit 0"),
        ],
    );
    assert_eq!(snapshot(&project), before);
}

#[test]
fn a_kill_leaves_the_tree_the_index_and_the_stash_as_they_were() {
    let project = fixed();
    let pids = project.outside.join("pids");
    project.contract(format!("[check.a]\nprobe = 'red-green'\nrevert = 'lib.sh'\nred_output = 'x'\nrun = 'echo $$ > {0}.new; mv {0}.new {0}; sleep 600'", pids.display()));
    let before = snapshot(&project);
    let check = project.spawn("check");
    eventually("the red run has started", || pids.exists());
    signal(&check, Signal::KILL);
    assert_eq!(Run::wait(check).code, None, "it was still running when it was killed");
    eventually("the copy is gone", || project.sh("ls ../tmp").is_empty());
    assert!(all_ended(&project));
    assert_eq!(snapshot(&project), before);
}

#[test]
fn a_workspace_link_leads_to_the_copys_package() {
    let project = Project::new();
    project.write("packages/lib/answer", "41").write(".gitignore", "node_modules\n").committed();
    project.write("packages/lib/answer", "42").sh(r#"mkdir -p node_modules/@shop
        ln -s ../../packages/lib node_modules/@shop/lib; ln -s "$PWD/packages/lib" node_modules/absolute"#);
    let keys = "run = 'cat node_modules/@shop/lib/answer node_modules/absolute/answer | tee /dev/stderr | grep -q 4242', \
        revert = 'packages', red_output = '4141'";
    project.cases("red-green", &[(keys.to_owned(), "pass"), (format!("{keys}, link = 'node_modules'"), "pass")]);
}
