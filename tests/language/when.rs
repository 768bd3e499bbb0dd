//! `when`, and `changed` under `each`.

use super::{forged, has, replayed, statuses};
use crate::{
    harness::{
        hook::{blocked, silent},
        turn::Agent,
    },
    support::{
        Project,
        shop::{BUG, CHECK, COMMIT, REFACTOR, WEAKEN},
    },
};

const CODE: &str = "[check.code]\nprobe = 'text-search'\npath = 'shop.sh'\ntext = '- 1'\nmatches = 0\n";
const WHEN: &str = "when = { changed = ['*.sh', 'src', '!src/*.md'] }\n";
const ALWAYS: &str = "[check.always]\nprobe = 'file-parse'\npath = 'a.txt'\n";
const DOCS: &str = "echo more >> README.md";

fn shop() -> Project {
    Project::shop(&format!("{CODE}{WHEN}{ALWAYS}")).approved()
}

#[test]
fn a_check_is_skipped_unless_its_files_differ_from_the_base() {
    shop().edits(&[
        (&[DOCS], "skipped: nothing at *.sh"),
        (&["mkdir src; touch src/notes.md"], "skipped"),
        (&["mkdir -p src/deep; touch src/deep/new"], "pass"),
        (&["git mv run.sh run.txt"], "pass"),
        (&["chmod +x run.sh"], "pass"),
        (&["git update-index --assume-unchanged shop.sh", BUG], "fail"),
    ]);
}

#[test]
fn a_skip_is_signed_replays_and_goes_stale() {
    let project = shop();
    replayed(project.then(&[DOCS]), "--deny run --receipt ../receipt").exits(0).says("skipped  code");
    project.run("verify ../receipt --approved").exits(0);
    project.run("ledger verify").exits(0);
    project.run("show").exits(0).says("list changes to *.sh").says("1 of 1 required check passed, 1 skipped");
    project.run("show --format junit").exits(0).says("failures=\"0\" errors=\"0\" skipped=\"1\"");
    project.run("show --format tap").exits(0).says("ok 1 - code # SKIP");
    project.then(&[DOCS]).run("status").exits(0);
    project.then(&[BUG]).run("status").exits(1).says("went from none to shop.sh");

    replayed(&project, "").exits(1);
    let as_skipped = forged(&project, |results, verdict| {
        (results[0]["status"], results[0]["findings"]) = ("skipped".into(), serde_json::json!([]));
        verdict["verdict"] = "done".into();
    });
    assert!(!as_skipped.exits(1).stdout.contains("replayed"));
}

#[test]
fn a_tick_in_which_no_required_check_ran_is_never_done() {
    let project = Project::shop(&format!("{CODE}{WHEN}{ALWAYS}optional = true")).approved();
    project.run("check --receipt ../receipt").exits(1).says("no required check ran");
    project.run("verify ../receipt").exits(1);
    project.run("show --format junit").exits(0).says("failures=\"1\"");
    project.run("show --format tap").exits(0).says("not ok 3 - verdict");
    blocked(Agent::new(&project, "a").stop(), "no required check ran");
}

#[test]
fn a_change_that_an_agent_commits_and_pushes_still_counts() {
    let project = shop();
    let agent = Agent::prompted(&project, "a");
    project.then(&[BUG, COMMIT, "git push -q"]);
    blocked(agent.stop(), "code");
    project.then(&[DOCS, COMMIT, "git push -q"]);
    blocked(agent.stop(), "code");
}

#[test]
fn work_that_was_done_is_checked_alike_again_and_then_left_behind() {
    let project = shop();
    project.then(&[REFACTOR, COMMIT]).comes_to("pass");
    project.comes_to("pass");
    project.then(&[DOCS]).comes_to("skipped");
}

#[test]
fn tests_that_were_skipped_do_not_become_the_base() {
    let project = Project::shop(&format!("{CHECK}when.changed = 'shop.sh'\n{ALWAYS}")).approved();
    let agent = Agent::prompted(&project, "a");
    project.then(&[WEAKEN, COMMIT]);
    silent(agent.stop());
    project.then(&[BUG]).comes_to("review: total");
}

#[test]
fn a_variable_cannot_switch_a_check_off() {
    let project = Project::shop(&format!("{CODE}when.changed = '${{dir}}/**'"));
    project.run("check --var dir=none").exits(2).says("could switch the check off");

    let project = Project::shop(&format!("{CODE}{WHEN}{CHECK}base = '${{base}}'"));
    project.then(&[BUG, COMMIT]);
    has(&project.run("check --var base=HEAD --format json").json(), "code", "fail");
}

#[test]
fn where_there_is_no_telling_the_check_runs() {
    let project = Project::new();
    project.write("shop.sh", "").contract(format!("{CODE}{WHEN}")).comes_to("pass");
    replayed(&project, "").exits(0);
    project.then(&["git init -q"]).comes_to("pass");
    replayed(&shop(), "--deny git").exits(0).says("pass     code");
    project.contract(format!("{CODE}each.changed = '*.sh'")).comes_to("unavailable: there is no base");
}

#[test]
fn a_check_that_failed_is_not_skipped_because_the_base_has_moved() {
    let teammate = "git clone -q $(git remote get-url origin) ../mate; cd ../mate; touch theirs";
    let posts = "[check.code]\nprobe = 'text-search'\npath = '${item}'\ntext = '- 1'\nmatches = 0
        each = { changed = '*.sh', allow_empty = true }\n";
    for check in [&format!("{CODE}{WHEN}"), posts] {
        for moves in [&["donegate approve -y"][..], &[teammate, COMMIT, "git push -q; cd -; git pull -q"]] {
            let project = Project::shop(&format!("{check}{ALWAYS}")).approved();
            project.then(&[BUG]).run("check").exits(1);
            project.then(&[COMMIT, "git push -q"]).then(moves).then(&[DOCS]);
            project.run("check --only always").exits(1);
            for _ in 0..2 {
                replayed(&project, "").exits(1).says("fail     code");
            }
            project.then(&["sed -i 's/ - 1//' shop.sh", COMMIT]).comes_to("pass");
            project.then(&["donegate approve -y", DOCS]).comes_to("skipped");
        }
    }
}

#[test]
fn a_listing_that_is_blocked_does_not_clear_an_items_failure() {
    let check = CODE.replace("shop.sh", "${item}");
    let each = "each = { changed = '*.sh', allow_empty = true }\n";
    let project = Project::shop(&format!("{check}{each}{ALWAYS}")).approved();
    project.then(&[BUG]).run("check").exits(1);
    project.run("check --deny git").exits(3);
    project.then(&[COMMIT, "git push -q", "donegate approve -y", DOCS]);
    project.run("check").exits(1).says("fail     code");
}

#[test]
fn a_failure_with_no_change_to_blame_stands_until_it_is_mended() {
    let project = Project::shop(&format!("{CODE}when = {{ changed = '*.sh', or_unchanged = true }}\n{ALWAYS}"));
    project.then(&[BUG, COMMIT, "git push -q", "touch report.xml"]).comes_to("fail");
    project.then(&[COMMIT, "git push -q", DOCS]).comes_to("fail");
}

#[test]
fn closing_an_item_skips_nothing() {
    let runs = "[check.runs]\nprobe = 'command'\nrun = 'true'";
    let project = Project::shop(&format!("{CODE}{WHEN}{runs}"));
    project.then(&[BUG, COMMIT, "git push -q", "donegate item open X --title t; donegate item resolve X --as fixer"]);
    project.comes_to("skipped");
    project.run("item close X --as verifier").exits(1).says("fail     code");
}

#[test]
fn a_pattern_that_git_sees_no_file_at_is_pointed_out() {
    let project = Project::shop(&format!("{CODE}when.changed = ['tests', 'tsets/**', '/tests', 'dist', '!gone']"));
    project.write(".gitignore", "dist").write("dist/a", "");
    for command in ["validate", "approve -y"] {
        let page = project.run(command).exits(0).says("no file at tsets/**").says("at /tests").says("at dist").stdout;
        assert_eq!(page.matches("is that a slip?").count(), 3);
    }
}

#[test]
fn a_skip_is_blocked_if_its_files_change_during_the_tick() {
    let edits = "[check.edits]\nprobe = 'command'\nrun = 'echo >> shop.sh'\nwatch = 'a.txt'";
    Project::shop(&format!("{CODE}{WHEN}{edits}")).approved().comes_to("changed: shop.sh");
}

#[test]
fn what_needs_a_skipped_check_still_runs() {
    let project = Project::shop(&format!("{CODE}{WHEN}{ALWAYS}needs = 'code'")).approved();
    assert_eq!(statuses(&project.tick()), ["code skipped", "always pass"]);
}

#[test]
fn a_members_changes_start_in_its_folder_and_may_reach_beside_it() {
    let project = Project::new();
    let member = "[check.c]\nprobe = 'file-parse'\npath = 'a.json'\nwhen.changed = ['**', '../lib']";
    for name in ["a", "b"] {
        project.write(&format!("p/{name}/done.toml"), member).write(&format!("p/{name}/a.json"), "1");
    }
    project.write("p/lib/x", "").contract("members = 'p/*'").published();
    assert_eq!(statuses(&project.write("p/b/a.json", "2").tick()), ["p/a/c skipped", "p/b/c pass"]);
    assert_eq!(statuses(&project.write("p/lib/x", "2").tick()), ["p/a/c pass", "p/b/c pass"]);
}

#[test]
fn each_takes_the_files_that_the_branch_added_or_edited() {
    let project = Project::new();
    project.write("posts/old.json", "{").write("posts/edited.json", "1").write("posts/gone.json", "1");
    project.contract("[check.c]\nprobe = 'file-parse'\neach.changed = 'posts/*.json'\npath = '${item}'").published();
    project.comes_to("fail: at least 1 item");
    project.sh("git checkout -qb work; echo 2 > posts/edited.json; git rm -q posts/gone.json; git commit -qam work");
    project.write("posts/é new.json", "3");
    assert_eq!(statuses(&project.tick()), ["c[posts/edited.json] pass", "c[posts/é new.json] pass"]);
    replayed(&project, "--deny run").exits(0);
    project.write("posts/later.json", "{").run("status").exits(1).says("later.json");
}

#[test]
fn under_inits_contract_an_edit_to_the_docs_runs_no_suite() {
    for has_remote in [true, false] {
        let project = Project::new();
        project.write("Cargo.toml", "").write("README.md", "# Hello").write("docs/guide/a.md", "").committed();
        project.sh(if has_remote { ":" } else { "git remote remove origin" });
        project
            .sh("donegate init; : > .git/info/exclude; git add -A; git commit -qm init; git push -q origin main || :");
        // With nothing to go by, as in CI on main, it runs.
        let in_ci = project.sh("DONEGATE_HOME=../ci donegate check --deny run || :");
        assert!(in_ci.contains("blocked  tests"), "{in_ci}");

        let project = project.approved();
        project.then(&[DOCS, "echo more >> docs/guide/a.md", COMMIT, "git push -q origin main || :"]);
        let agent = Agent::new(&project, "a");
        silent(agent.stop());
        project.write("tests/fixture.md", "");
        blocked(agent.stop(), "tests");
    }
}

#[test]
fn neither_other_values_nor_a_new_branch_clear_a_failure() {
    let project = Project::shop(&format!("vars.bad = '- 1'\n{}{WHEN}{ALWAYS}", CODE.replace("- 1", "${bad}")));
    project.then(&[BUG]).comes_to("fail");
    project.then(&[COMMIT, "donegate approve -y", "donegate check --var bad=other"]);
    let agent = Agent::prompted(&project, "a");
    project.then(&["git checkout -qb fix", DOCS]);
    blocked(agent.stop(), "code");
}
