//! Shell strings, in `command` and `red-green`.

use crate::support::Project;

fn scripts(project: &Project, cases: &[(&str, &str, &str)]) {
    let cases: Vec<_> =
        cases.iter().map(|(script, keys, wanted)| (format!("run = {script:?}, {keys}"), *wanted)).collect();
    project.cases("command", &cases);
}

#[test]
fn a_failure_early_in_a_pipe_or_a_list_is_no_pass() {
    scripts(
        &Project::new(),
        &[
            (
                "(echo 3 passed; exit 2) | tail -5",
                r"count = { pattern = '(\d+) passed' }",
                "fail: exit 2 in the pipe to `tail -5`",
            ),
            ("false | cat && echo fine", "", "fail: in the pipe"),
            ("false; true", "", "fail: exit 1 from `false`"),
            ("# lint\nfalse\ntrue", "", "fail: from `false`"),
            ("false; echo \"exit $?\"", "", "fail: from `false`"),
            ("(cd . && false | cat)", "", "fail: in the pipe"),
            ("(false; true) | cat", "", "fail: from `false`"),
            ("for n in 1 2; do [ $n = 2 ]; done", "", "fail: [ $n = 2 ]"),
            ("step() { false; true; }; step", "", "fail: from `false`"),
            ("trap 'echo bye' EXIT; false | cat", "", "fail: bye"),
            ("false & true & wait", "", "fail: `false &`"),
            ("(false) & true; (true) & wait", "", "fail: exit 1"),
            ("(cd . && false) & (cd . && true) & sleep 0.2; wait", "", "fail: exit 1"),
            ("./no-such-program & wait", "", "fail: exit 127"),
            ("false | cat && (cd . && true)", "", "fail: in the pipe"),
            ("false; (true)", "", "fail: from `false`"),
            ("run() { \"$@\" | cat; }; run false; true", "", "fail: in the pipe"),
            ("D=$(cd . && pwd); (cd \"$D\" && false | cat)", "", "fail: in the pipe"),
            ("true | cat || true; false | cat; true", "", "fail: in the pipe"),
            ("false | cat || exit 1", "", "fail: in the pipe"),
            ("echo skill; sh -c 'exit 143'; true", "", "fail: exit 143"),
            ("no-such-program | wc -l", "stdout = 0", "fail: exit 127"),
            ("! no-such-program | grep -q x", "", "fail: exit 127"),
            ("grep x missing | cat", "count = { pattern = 'x', max = 0 }", "fail: exit 2"),
            // Under pipefail, this one would succeed.
            ("! yes ERROR | grep -q ERROR", "", "fail: exit 1"),
        ],
    );
}

#[test]
fn a_failure_that_is_meant_or_handled_is_none() {
    let project = Project::new();
    project.write("a.txt", "fine\n");
    scripts(
        &project,
        &[
            ("yes | head -1 && echo on", "", "pass"),
            ("yes | grep -q y", "", "pass"),
            ("trap '' PIPE; yes | head -1", "", "pass"),
            ("set -euo pipefail; echo ok | cat", "stdout = 'ok'", "pass"),
            ("grep TODO a.txt | wc -l", "stdout = 0", "pass"),
            ("grep TODO a.txt | cat", "count = { pattern = 'TODO', max = 0 }", "pass"),
            ("test $(grep TODO a.txt | wc -l) -eq 0", "", "pass"),
            ("! grep TODO a.txt | grep -v later", "", "pass"),
            ("false || true; if false; then exit 1; fi; true", "", "pass"),
            ("false | cat || true; true | sort", "", "pass"),
            ("grep TODO a.txt | xargs -r echo || echo none", "", "pass"),
            ("n=$(grep -c TODO a.txt); [ $n -eq 0 ]", "", "pass"),
            ("true | cat & true | cat & wait", "", "pass"),
            ("echo page not found >&2; true | cat & sleep 0.2; wait", "", "pass"),
            ("set -eu; (true) & (true) & n=$(echo 1); wait", "", "pass"),
            ("(false) & job=$!; (true) & wait $job || true; wait", "", "pass"),
            ("false; [ $? = 1 ]", "", "pass"),
            ("set +e; false; true", "", "pass"),
            ("sleep 60 & kill $!; wait", "", "pass"),
            ("false; exit 3", "exit = 3", "pass"),
            ("true; echo $0 $# {a,b}; cat", "stdout = 'sh 0 {a,b}'", "pass"),
            ("false | cat; false; true", "shell = 'sh'", "pass"),
        ],
    );
    project.case("command", "run = ['sh', '-c', 'false | cat']", "pass");
}

#[test]
fn red_and_green_are_judged_the_same_way_and_green_may_not_skip() {
    let project = Project::new();
    project.write("answer", "41").write("ready", "").committed().write("answer", "42").sh("rm ready");
    project.write("test.sh", "grep -q 42 answer && echo 1 passed || { echo got 41, 1 failed; exit 1; }");
    let with = |script: &str| format!("run = {script:?}, revert = ['answer', 'ready'], red_output = 'got 41'");
    project.cases(
        "red-green",
        &[
            (with("sh test.sh | tail -1"), "pass"),
            (with("sh test.sh; false | cat"), "fail: in the pipe"),
            (
                with("if [ -e ready ]; then sh test.sh; else echo 1 skipped; fi"),
                "fail: 0 tests ran, and 1 without the fix",
            ),
        ],
    );
}
