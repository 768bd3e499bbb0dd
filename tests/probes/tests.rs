//! The `tests` probe, with a runner in shell. `runners/` has the real ones.

use crate::support::{
    Project,
    shop::{BUG, CHECK, COMMIT, REFACTOR, RELABEL, WEAKEN},
};

#[test]
fn a_report_and_the_exit_code_must_both_say_that_tests_passed() {
    let project = Project::shop(CHECK);
    let writes =
        |xml: &str, exit: u8| format!("run = ['sh', '-c', 'echo \"$1\" > $0; exit {exit}', '{{report}}', '{xml}']");
    let one = r#"<testsuite><testcase name="a"/></testsuite>"#;
    project.write("reports/old.xml", one).then(&[COMMIT, "git push -q"]).cases(
        "tests",
        &[
            (writes(one, 0), "pass: 1 passed"),
            (writes(one, 3), "fail: exit 3"),
            ("run = 'false; sh run.sh'".into(), "fail: exit 1 from `false`"),
            ("run = '(sh run.sh; exit 3) | tail'".into(), "fail: exit 3 in the pipe"),
            ("run = 'false; sh run.sh', shell = 'sh'".into(), "pass: 2 passed"),
            ("run = 'true'".into(), "fail: no report"),
            ("run = 'true', report = 'reports/*.xml'".into(), "fail: no report"),
            (
                "run = 'sh run.sh; cp $DONEGATE_REPORT reports/new.xml', report = 'reports/*.xml'".into(),
                "pass: 2 passed",
            ),
            (writes("<testsuite/>", 0), "fail: none ran"),
            (writes(r#"<testsuite><testcase name="a"><skipped/></testcase></testsuite>"#, 0), "fail: none ran"),
            (writes(r#"<testsuite><testcase name="a"/><testcase/></testsuite>"#, 0), "fail: no name"),
            (writes(r#"<testsuite><testcase name="a"><failure/></testcase></testsuite>"#, 0), "fail: it fails"),
            (writes("<testsuite>", 0), "fail: not XML"),
            ("run = ['no-such-runner']".into(), "unavailable: install it"),
            ("run = 'sh run.sh', dir = 'nowhere'".into(), "fail: does not exist"),
            ("canary = false".into(), "fail: name a `runner`"),
        ],
    );
}

#[test]
fn edited_tests_hide_no_bug_and_honest_edits_need_nobody() {
    Project::shop(CHECK).approved().edits(&[
        (&[BUG], "fail: total"),
        (&[BUG, WEAKEN], "review: without the edits to tests/total.sh: total"),
        (&[BUG, "echo 5 > tests/expected.txt"], "review: total"),
        (&[BUG, "echo exit 77 > tests/total.sh"], "review: total"),
        (&[BUG, "rm tests/total.sh"], "review: total"),
        (&[BUG, "git rm -q --cached tests/total.sh; echo total.sh > .gitignore", WEAKEN], "review: total"),
        (&[BUG, WEAKEN, "git update-index --assume-unchanged tests/total.sh"], "review: total"),
        (&["git update-index --no-assume-unchanged tests/total.sh; git checkout -q ."], "pass"),
        (&[BUG, "mv tests easy; ln -s easy tests", WEAKEN], "review: total"),
        (&[BUG, "sed -i 's#tests/\\*#tests/label#' run.sh"], "review: total"),
        (&["echo 'total() { exit 0; }; [ $0 = x ] || exit 77' >> shop.sh"], "fail: none ran"),
        (&["echo 'case $(cat /proc/$$/cmdline) in *total*) exit 77; esac' >> shop.sh"], "fail: it is skipped"),
        (&[REFACTOR], "pass: 2 passed"),
        (&["echo true > tests/new.sh"], "pass: 3 passed"),
        (&["git mv tests/total.sh tests/sum.sh"], "pass: total it is gone, and passes as the base has it"),
        (&["echo exit 77 > tests/total.sh"], "pass: total it is skipped or expected to fail, and passes"),
    ]);
}

#[test]
fn files_says_what_else_is_a_test_and_what_is_not() {
    let project = Project::shop(&format!("{CHECK}files = ['answer', '!tests/expected.txt']"));
    project.write("answer", "Oak").write("tests/label.sh", "[ $(label) = $(cat answer) ]").then(&[COMMIT]);
    project.approved().edits(&[
        (&["sed -i s/Oak/Elm/ shop.sh answer"], "review: label"),
        (&[BUG, "echo 5 > tests/expected.txt"], "pass"),
    ]);
}

#[test]
fn a_person_sees_the_tests_that_they_accept_committed_or_not() {
    for last in [COMMIT, "true"] {
        let project = Project::shop(CHECK).approved();
        project.then(&[RELABEL, last]).comes_to("review: label");
        project.run("approve --yes").exits(0).says("accept   label: it fails");
        project.comes_to("pass");
        project.then(&[BUG, WEAKEN]).comes_to("review: total");
        project.then(&[REFACTOR]).run("approve").exits(2).says("has changed since its last tick");
    }
}

#[test]
fn with_the_tests_untouched_the_suite_runs_once_and_the_tree_stays_as_it_was() {
    let project = Project::shop(CHECK);
    project.write("tests/later.sh", "touch litter; git status >/dev/null && exit 77").then(&[COMMIT]);
    let project = project.approved();
    let snapshot = || project.sh("find . ../tmp -type f -exec cksum {} + | sort");
    for scripts in [&["true"][..], &[REFACTOR], &[COMMIT], &[REFACTOR, COMMIT]] {
        project.then(scripts);
        let before = snapshot();
        project.comes_to("pass: 2 passed, 1 skipped");
        assert_eq!((project.runs(), snapshot()), (1, before));
    }
}

#[test]
fn a_test_that_fails_at_the_base_must_be_mended_unless_that_is_allowed() {
    let red = |contract: &str| {
        let project = Project::shop(contract);
        project.then(&[BUG, COMMIT]);
        project.approved()
    };
    red(CHECK).edits(&[
        (&[REFACTOR], "fail: total"),
        (&["echo exit 77 > tests/total.sh"], "review: total"),
        (&["sed -i 's/ - 1//' shop.sh"], "pass"),
    ]);
    red(&format!("{CHECK}allow_failing_at_base = true")).edits(&[
        (&[REFACTOR], "pass: 1 passed, 1 failed"),
        (&["sed -i s/Oak/Elm/ shop.sh"], "fail: label"),
        (&["echo false > tests/new.sh"], "fail: new"),
        (&[RELABEL], "review: label"),
    ]);
}

#[test]
fn held_out_tests_catch_a_special_case_and_are_never_shown() {
    let project = Project::shop(&format!("{CHECK}held_out = '../hidden'"));
    project.write("../hidden/other.sh", "echo SECRET; [ $(total 1 1) = 2 ]");
    let project = project.approved();
    project.edits(&[(&[REFACTOR], "pass: 1 test passed"), (&["echo 'total() { echo 6; }' >> shop.sh"], "fail: other")]);
    assert!(!project.run("show --format json").stdout.contains("SECRET"));
    assert_eq!(project.sh("grep -rl SECRET ../.cache || true"), "");

    project.sh("mv ../hidden/other.sh ../hidden/other.txt");
    project.comes_to("fail: does not pick them up");
    project.case("tests", "run = 'sh run.sh', held_out = 'tests'", "fail: move it out");
    project.case("tests", "run = 'sh run.sh', held_out = '../gone'", "fail: there is no file");
}

#[test]
fn no_held_out_file_takes_the_place_of_another() {
    let project = Project::shop(CHECK);
    project.write("../hidden/a/api.sh", "false").write("../hidden/b/api.sh", "true");
    project.write("../hidden/c/tests/api.sh", "false");
    let clash = "fail: both be placed at tests/api.sh";
    project.cases(
        "tests",
        &[
            ("run = 'sh run.sh', held_out = '../hidden/*/api.sh'", clash),
            ("run = 'sh run.sh', held_out = ['../hidden/a', '../hidden/b']", clash),
            ("run = 'sh run.sh', held_out = ['../hidden/c', '../hidden/b']", clash),
            ("run = 'sh run.sh', held_out = ['../hidden/b', '../hidden/b/api.sh']", "pass: 1 test passed"),
        ],
    );
}

#[test]
fn a_copy_has_what_git_ignores_and_its_neighbours() {
    let project = Project::shop(CHECK);
    project
        .write(".gitignore", ".env\nbuilt/\nlarge/\n")
        .write(".env", "")
        .write("built/a", "")
        .write("../library/a", "");
    project
        .write("tests/needs.sh", "[ -f .env -a -f built/a -a -f ../library/a ] && echo x > built/a && rm -f large/*");
    project.then(&["mkdir large; truncate -s 257M large/data", COMMIT]).comes_to("pass: 3 passed");
    assert!(project.read("built/a").is_empty() && project.path("large/data").exists());

    project.write("tests/needs.sh", "[ -f large/data ]").comes_to("fail: needs");
    project.case("tests", "run = 'sh run.sh', link = 'large'", "pass");
}

#[test]
fn a_fixture_that_is_hidden_from_git_counts_as_added_unless_the_base_ignores_it() {
    let project = Project::shop(CHECK);
    project
        .write("tests/total.sh", "[ $(total 2 4) = $(cat tests/data/*.txt | tail -n 1) ] && [ -f tests/data/fetched ]");
    project
        .write("tests/data/a.txt", "6\n")
        .write("tests/data/fetched", "")
        .write(".gitignore", "fetched\n")
        .then(&[COMMIT]);
    project.approved().edits(&[
        (&[REFACTOR], "pass"),
        (&[BUG, "echo 5 > tests/data/b.txt; echo b.txt > .git/info/exclude"], "review: total"),
    ]);
}

#[test]
fn a_fixture_in_a_submodule_counts_and_its_config_runs_nothing() {
    let project = Project::shop(CHECK);
    project.write("tests/data/expected", "6\n").write("tests/data/.gitattributes", "* filter=planted");
    project.write("tests/total.sh", "[ $(total 2 4) = $(cat tests/data/expected) ]");
    project.then(&["(cd tests/data; git init -q", COMMIT, ")", COMMIT]);
    project
        .sh(r#"cd tests/data; git config filter.planted.clean "touch $HOME/planted; cat"; touch -d tomorrow expected"#);
    let project = project.approved();
    project.comes_to("pass");
    project.then(&[BUG, "echo 5 > tests/data/expected"]).comes_to("review: total");
    assert!(!project.path("../planted").exists());
    project.then(&["cd tests/data", COMMIT]).comes_to("review: total");
}

#[test]
fn a_commit_that_drops_a_test_is_done_and_is_no_base() {
    for drop in ["rm tests/total.sh", "echo exit 77 > tests/total.sh"] {
        let project = Project::shop(CHECK).approved();
        project.then(&[drop, COMMIT]).comes_to("pass");
        project.then(&[BUG, COMMIT]).comes_to("review: total");
    }
}

#[test]
fn a_contract_in_a_subfolder_judges_its_own_tests() {
    let project = Project::shop(CHECK);
    project.then(&["mkdir app; git mv run.sh shop.sh tests done.toml app", COMMIT, "donegate approve --yes app"]);
    project.then(&["cd app", BUG, WEAKEN]).run("check app").exits(3).says("app/tests/total.sh: total");
}

#[test]
fn a_sparse_checkout_neither_loses_tests_nor_hides_them() {
    let project = Project::shop(CHECK);
    project.then(&["git sparse-checkout set --cone --sparse-index elsewhere"]).comes_to("pass: 2 passed");
    assert_eq!((project.runs(), project.path("tests").exists()), (1, false));
    let hide = "git sparse-checkout set elsewhere";
    project.run("status").exits(0);
    project.then(&["git sparse-checkout add tests; echo false > tests/label.sh", COMMIT, hide]);
    project.run("status").exits(1).says("tests/label.sh");
    project.then(&["git reset -q --hard HEAD~", BUG]).comes_to("fail: total");
    project.then(&["git sparse-checkout add tests", WEAKEN, "git add -A", hide]).comes_to("review: total");
    project.then(&[COMMIT]).comes_to("review: total");
    project.run("approve --yes").exits(0);
    project.comes_to("pass");
    project.then(&["git sparse-checkout disable"]).comes_to("pass");
}

#[test]
fn a_sparse_checkout_hides_no_fixture_outside_the_contracts_folder() {
    let project = Project::shop(CHECK);
    project
        .write("app/tests/all.sh", "for case in ../fixtures/* ../*.case; do [ ! -f $case ] || . $case || exit 1; done")
        .write("fixtures/total", "[ $(total 1 1) = 2 ]")
        .write("label.case", "[ $(label) = Oak ]");
    project.then(&["git mv run.sh shop.sh done.toml app", COMMIT, "git push -q"]);
    project.then(&["git sparse-checkout set --no-cone /app"]).run("check app").exits(0);
    assert_eq!(project.runs(), 1);
    project.then(&["cd app", BUG]).run("check app").exits(1).says("all");
    project.then(&["git checkout -q app; sed -i s/Oak/Elm/ app/shop.sh"]).run("check app").exits(1).says("all");
}

#[test]
fn a_partial_clone_needs_only_the_files_under_its_contract() {
    let project = Project::shop(CHECK);
    project.write("other/.gitignore", "other").write("other/tests/a.sh", "exit 1").write("app/.gitignore", "out");
    project.then(&["cp -r run.sh shop.sh tests done.toml app", COMMIT, "git push -q"]);
    project.sh(r#"git -C ../remote.git config uploadpack.allowFilter true
        git clone -q -b main --filter=blob:none --sparse "file://$PWD/../remote.git" ../clone
        git -C ../clone sparse-checkout set app; touch ../clone/app/out"#);
    project.run("check ../clone/app").exits(0);
    project.run("check ../clone").exits(3).says("git sparse-checkout disable");
    project.write("../clone/app/wide.toml", CHECK.replace("'run.sh'", "'run.sh', '..'"));
    project.run("check ../clone/app/wide.toml").exits(3).says("git sparse-checkout disable");
    project.then(&["cd ../clone/app", BUG]).run("check ../clone/app").exits(1).says("total");
}

#[test]
fn a_tick_that_waits_for_a_person_replays_and_a_done_one_closes_an_item() {
    let project = Project::shop(CHECK).approved();
    project.sh("donegate item open A --title a --contract done.toml; donegate item resolve A --as fixer");
    project.run("item close A --as verifier").exits(0);
    project.then(&[RELABEL]).run("check --bundle ../bundle").exits(3);
    project.run("replay ../bundle").exits(1).says("1 finding confirmed");
}

#[test]
fn it_needs_a_commit_and_leave_to_run() {
    let project = Project::done();
    project.case("tests", "run = 'true'", "unavailable: git init");
    project.then(&["git init -q"]).case("tests", "run = 'true'", "unavailable: commit the work first");
    for kind in ["run", "git", "read"] {
        Project::shop(CHECK).run(&format!("check --deny {kind}")).exits(3).says("which this host denies");
    }
}

#[test]
fn a_custom_probe_has_the_workspace_only_if_it_is_granted() {
    let project = Project::shop(CHECK);
    project.write("../custom.wasm", std::fs::read(crate::support::checkout().join("host/builtin/tests.wasm")).unwrap());
    project.cases(
        "../custom.wasm",
        &[
            ("run = ['sh', 'run.sh'], allow = { run = [['sh', 'run.sh']] }", "denied: allow.workspace"),
            ("run = ['sh', 'run.sh'], allow = { workspace = false }", "denied"),
            ("run = ['sh', 'run.sh'], allow = { workspace = true }", "pass"),
        ],
    );
}
