use rustix::process::Signal;

use crate::support::{Project, Run, eventually, signal};

#[test]
fn the_exit_code_and_the_output_are_checked() {
    let project = Project::new();
    project.write("sub/here", "").write("sub/tool", "#!/bin/sh\ntest -f here").sh("chmod +x sub/tool");
    let count = r"count = { pattern = '(\d+) passed' }";
    project.cases("command", &[
        ("run = ['true']", "pass"),
("run = 'echo not ok 1 - add; seq 50; exit 1'", "fail: not ok 1 - add\n[of 51 lines"),
("run = ['echo hi']", "unavailable: each argument"),
("run = 'echo a; echo FAIL', count = { pattern = '^FAIL', max = 0 }", "fail"),
("run = 'echo a; echo FAIL', stdout = { not = { matches = '^FAIL' } }", "fail"),
("run = 'echo 5', stdout = { min = 1, not = 0 }", "pass"),
        ("run = 'echo broke >&2; exit 3'", "fail: exit 3\nbroke"),
        ("run = 'exit 3', exit = 3", "pass"),
        ("run = 'kill -9 $$'", "fail: signal 9"),
        (&format!("run = 'echo 0 passed', {count}"), "fail: at least 1"),
        (&format!("run = 'echo nothing', {count}"), "fail: at least 1"),
        (r#"run = 'printf "\033[32m2\033[0m passed\n"; echo 3 passed >&2', count = { pattern = '(\d+) passed', min = 5, max = 5 }"#, "pass"),
        ("run = 'echo ok; echo warn >&2', stdout = 'ok', stderr = \"warn\\n\", output = { contains = 'warn' }", "pass"),
        ("run = 'echo ok', stderr = { non_empty = true }", "fail"),
        ("run = ['./tool'], dir = 'sub'", "pass"),
        ("run = 'echo $A', env = { A = 'b c' }, stdout = 'b c'", "pass"),
        ("run = ['cat'], stdout = ''", "pass"),
        ("run = ['no-such-program']", "unavailable: install it"),
        ("run = 'no-such-program'", "unavailable: install it"),
        ("run = 'head -c 20000000 /dev/zero'", "pass"),
        ("run = 'head -c 20000000 /dev/zero', stdout = { not = { contains = 'x' } }", "too-large"),
        ("run = ['true'], watch = 'none/**'", "fail: matches no file"),
    ]);
}

#[test]
fn deny_run_forbids_it_and_validate_shows_it() {
    let project = Project::new();
    project.contract("[check.a]\nprobe = 'command'\nrun = ['touch', 'ran']");
    project.run("validate").exits(0).says("touch ran  (outside the sandbox)");
    project.run("check --deny run,http").exits(3).says("denied");
    assert!(!project.path("ran").exists());
}

#[test]
fn a_command_may_add_files_but_not_edit_what_it_is_judged_on() {
    let project = Project::new();
    project.write("src.txt", "a").case("command", "run = 'date > report.txt'", "pass");
    project.run("status").exits(0);
    project.case("command", "run = 'echo b >> src.txt'", "changed: src.txt changed");
    project.case("command", "run = 'echo b >> src.txt', watch = 'report.txt'", "pass");
}

/// Starts a child, and on Linux one in its own session and a daemon with no environment too, and notes their ids.
const LEAVE_CHILDREN: &str = "sleep 600 & echo $! > ../new
if command -v setsid; then (env -i setsid sleep 600 & echo $! >> ../new); setsid sleep 600 & echo $! >> ../new; fi
mv ../new ../pids";

/// An orphan stays a zombie until init gets to it.
pub fn all_ended(project: &Project) -> bool {
    let states = project.sh("for pid in $(cat ../pids); do ps -o stat= -p $pid || true; done");
    states.lines().all(|state| state.trim().starts_with('Z'))
}

#[test]
fn no_child_outlives_the_deadline_or_the_command() {
    let project = Project::new();
    project.write("job.sh", format!("{LEAVE_CHILDREN}; wait")).case(
        "command",
        "run = ['sh', 'job.sh'], limits = { time = '3s' }",
        "time",
    );
    assert!(all_ended(&project));
    project.case("command", "run = 'sleep 600 & echo $! > ../pids'", "pass");
    assert!(all_ended(&project));
}

#[test]
fn no_child_outlives_an_interrupt_or_a_kill() {
    for stop in [Signal::INT, Signal::TERM, Signal::KILL] {
        let project = Project::new();
        let check = project
            .write("job.sh", format!("{LEAVE_CHILDREN}; wait"))
            .contract("[check.a]\nprobe = 'command'\nrun = ['sh', 'job.sh']")
            .spawn("check");
        eventually("the command has started", || project.path("../pids").exists());
        signal(&check, stop);
        let run = Run::wait(check);
        if stop == Signal::KILL {
            eventually("the children have ended", || all_ended(&project));
        } else {
            run.exits(130).says("cancelled");
            assert!(all_ended(&project));
            assert_eq!(project.run("log --format json").json()[0]["verdict"], "not-done");
        }
    }
}
