//! Shell strings, in `command` and `red-green`.

use std::process::Command;

use proptest::{collection::vec, prelude::*, sample::select};

use crate::support::{Project, seeded};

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
fn a_failure_is_seen_wherever_it_stands() {
    let cases = [
        ("(exit 127) & wait", "exit 127 from `(exit 127) &`"),
        ("env no-such-program & wait", "exit 127"),
        ("((false) & (true) & wait); true", "from `(false) &`"),
        ("false & a=$!; true & wait $a $!", "from `false &`"),
        ("false | cat & wait", "in the pipe"),
        ("(false; true) && true", "from `false`"),
        ("{ false; true; } && true", "from `false`"),
        ("{ false; true; } || exit 1", "from `false`"),
        ("step() { false; true; }; step && true", "from `false`"),
        ("step() { false; true; }; if step; then :; else exit 1; fi", "from `false`"),
        ("if ! false | cat; then exit 1; fi", "in the pipe"),
        ("if ! { false; true; }; then exit 1; fi", "from `false`"),
        ("for n in 1 2; do [ $n = 2 ]; done && true", "[ $n = 2 ]"),
        ("step() { no-such-program; false; }; ! step", "exit 127"),
        ("cd nowhere && make\ntrue", "from `cd nowhere`"),
        ("true && sh -c 'exit 2' && echo ok; true", "exit 2"),
        ("! echo found; true", "from `! echo found`"),
        ("trap 'echo oh' ERR; false; true", "from `false`"),
        ("while read -r line; do :; done < nowhere; true", "from `while read"),
        ("case a in a) false ;; esac; true", "from `false`"),
        ("false; true || exit $?", "from `false`"),
        ("for n in 1; do { continue; } || true; done; false; true", "from `false`"),
        ("out=$(sh -c 'exit 2' | tail -1); echo \"$out\"", "exit 2 in the pipe"),
        ("export out=\"$(false; echo é)\" && true", "from `false`"),
        ("[ $(no-such-program | wc -l) = 0 ]", "exit 127"),
        ("export out=$(false); true", "from `false`"),
        ("true; test -z \"$(no-such-program -l .)\"", "exit 127"),
        ("out=$(false --grep smoke); true", "from `out="),
        ("out=$(false | grep passed); true", "in the pipe"),
        ("! cat nowhere | grep -q ERROR", "in the pipe"),
        ("for program in false; do $program && echo ok; done; true", "from `$program`"),
        ("lint() { false; true; }; lint | tee lint.log; n=$(wc -l < lint.log)", "from `false`"),
        ("false && { true || exit 1; }; true", "from `false`"),
        ("false\ntrap 'code=$?; exit $code' EXIT\ntrue", "from `false`"),
        ("false; true # with no set +e", "from `false`"),
        ("sleep 60 & (exit 137); kill $!", "exit 137"),
        ("(echo Broken pipe >&2; false) | sed s/a/b/", "in the pipe"),
        ("log() { [ -d . ] && false; }; log; true", "from `false`"),
        ("([ -d . ] && exit 3); true", "exit 3"),
        ("set +e; true; set -e; false && true; true", "from `false`"),
        ("(set +e; true); false; true", "from `false`"),
        ("{ set +e; true; } | cat; false; true", "from `false`"),
        ("{ set +e; true; } & wait; false; true", "from `false`"),
        ("if [ -f lax ]; then set +e; fi; false; true", "from `false`"),
        ("if [ -f lax ]; then set +e; else false; true; fi", "from `false`"),
        ("case $0 in lax) set +e;; esac; false; true", "from `false`"),
        ("for file in $NONE; do set +e; done; false; true", "from `false`"),
        ("[ -f lax ] && set +o pipefail; false | cat", "in the pipe"),
        ("[ -f lax ] && set +e || { false; true; }", "from `false`"),
        ("true || set +e && { false; true; }", "from `false`"),
        ("set +e; if true; then set -e; fi; false && true; true", "from `false`"),
        ("lax() { set +e; }; false; lax", "from `false`"),
        ("(set +o pipefail); false | cat", "in the pipe"),
        ("false && out=$(true); true", "from `false`"),
        ("sleep 60 & server=$!; false | cat & wait $!; kill $server", "from `false`"),
        ("cat <<END | sh | cat\nexit 4\nEND\n", "exit 4 in the pipe"),
        ("echo é \"a\\\nb\" > \"/no/such\\\n/file\"; true", "from `echo é"),
    ];
    let wanted = cases.map(|(_, says)| format!("fail: {says}"));
    let cases: Vec<_> = cases.iter().zip(&wanted).map(|((script, _), wanted)| (*script, "", &**wanted)).collect();
    scripts(&Project::new(), &cases);
}

#[test]
fn questions_retries_and_waivers_are_no_failure() {
    let cases = [
        "step() { false; }; ! step; true",
        "step() { false; true; }; step || true",
        "(false; true) || echo never mind",
        "ready() { [ $((n += 1)) = 3 ]; [ $n = 3 ]; }; until ready; do :; done",
        "for n in 1 2; do (exit $((2 - n))) && break; done; true",
        "(exit 1) && up=1; [ -z \"$up\" ]",
        "[ -f .env ] && . ./.env; command -v no-such-program && echo found; true",
        "has() { command -v \"$1\"; }; has no-such-program && echo; echo a | grep -q b && echo found; true",
        "echo a > lines; while read -r line; do [ $line = b ] && echo; done 2>&1 < lines; true",
        "todos() { grep TODO /dev/null | wc -l; }; [ $(todos) = 0 ]",
        "false; case $? in 1) ;; *) exit 1 ;; esac",
        "false | true; [ $${PIPESTATUS[0]} = 1 ]",
        "n=$(grep TODO /dev/null | wc -l) m=$(cat nowhere 2>/dev/null | wc -l); [ $n$m = 00 ]",
        "[ \"$(cat nowhere | wc -l)\" = 0 ] && [ $(echo a; :)$(echo b | cat) = ab ] && [ $((1 | 2)) = 3 ]",
        "out=$(false | cat) || true; [ '$(a; b)' = \"\\$(a; b)\" ]",
        "log() { [ -n \"$loud\" ] && echo \"$@\"; }; log hi; ([ -f .env ] && cat .env); true",
        "echo a | while read -r name; do [ -d $name ] && echo $name; done | sort",
        "found=$(command -v no-such-program); n=$(echo /dev/null | xargs grep TODO | wc -l); true",
        "n=0; until cat up$n | grep -q yes; do echo yes > up$((n += 1)); done",
        "step() { true | cat; }; export -f step; bash -c step",
        "alias step=true\nstep",
        "set -o pipefail; [ \"$(echo {a,b})\" = 'a b' ]",
        "false | cat || exit 0",
        "sleep 60 & kill $(jobs -p); wait $!; echo a > file; [ $(< file) = a ]",
        "rm nowhere 2>/dev/null; yes | cat > /dev/null & kill $!; wait",
        "false & wait || true",
        "true & (wait); wait",
        "sleep 60 | sleep 60 & kill $!; true",
    ];
    scripts(&Project::new(), &cases.map(|script| (script, "", "pass")));
}

#[test]
fn a_program_that_is_missing_from_a_substitution_blocks() {
    scripts(
        &Project::new(),
        &[
            ("test -z \"$(no-such-program -l .)\"", "", "unavailable: no-such-program"),
            ("test -z \"$(no-such-program -l .)\"", "shell = 'sh'", "pass"),
        ],
    );
}

#[test]
fn a_string_that_cannot_be_read_is_not_run() {
    let project = Project::new();
    let nested = format!("touch ran; {}true{}", "{ ".repeat(2000), "; }".repeat(2000));
    scripts(
        &project,
        &[
            ("touch ran\nif true; then\nfi fi", "", "fail: cannot read the shell string: line 3"),
            (&nested, "", "fail: depth"),
            (&"touch ran;".repeat(14_000), "", "blocked: over 128 KiB"),
            (&format!("touch ran; {}{}", "x=$(:|".repeat(400), ":)".repeat(400)), "", "blocked: over 16 deep"),
            (&":;".repeat(10_000), "", "pass"),
        ],
    );
    assert!(!project.path("ran").exists());
}

#[test]
fn a_watched_script_does_what_it_would_do_unwatched() {
    let leaves = [
        "true",
        "false",
        "echo $? $LINENO",
        "echo \"é;\\\n$?\" 2>&1",
        "(exit 3)",
        "set -e",
        "v=$(false | echo 'a|b')",
        "echo $v # ; exit 9\n:",
        "cat <<END\n$? & ;\nEND\n:",
        "step",
    ];
    let shapes = [
        "A; B",
        "A\nB",
        "A && B",
        "A || B",
        "{ A; } | { cat; B; }",
        "! { A; }; B",
        "( A ) && { B; }",
        "{ A; } 2>&1; B",
        "if A; then B; else echo no $?; fi",
        "for n in 1 2; do A; done; B",
        "case x in x) A;; esac; B",
        "{ A; } & wait; B",
        "v=\"$( A )\"; B; echo \"$v\"",
    ];
    let script = select(leaves.to_vec()).prop_map(String::from).prop_recursive(4, 16, 2, move |inner| {
        (select(shapes.to_vec()), inner.clone(), inner)
            .prop_map(|(shape, a, b)| shape.replace('A', &a).replace('B', &b))
    });
    let project = Project::new();
    let property = |bodies: Vec<String>| {
        let cases = bodies.iter().map(|body| {
            let script = format!("step() {{ false; echo $?; return 2; }}; {body}; echo end $?");
            let plain = Command::new("bash").args(["-c", &script]).output().unwrap();
            let stdout = String::from_utf8(plain.stdout).unwrap();
            let exit = plain.status.code().unwrap();
            (format!("run = {script:?}, exit = {exit}, stdout = {{ equals = {stdout:?} }}"), "pass")
        });
        project.cases("command", &cases.collect::<Vec<_>>());
        Ok(())
    };
    seeded(4).run(&vec(script, 50), property).unwrap();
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
            ("(set +e; false; true); true", "", "pass"),
            ("if true; then set +e; false; true; fi", "", "pass"),
            ("set +e; if true; then true; fi; true && true; false; true", "", "pass"),
            ("set +e || true; false; true", "", "pass"),
            ("mkdir -p out && cd out && set +e; false; true", "", "pass"),
            ("lax() { cd . && set +e; }; lax; false; true", "", "pass"),
            ("set +e; if [ -f strict ]; then set -e; else false; true; fi", "", "pass"),
            ("lax() { set +e; }; lax; false; true", "", "pass"),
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
