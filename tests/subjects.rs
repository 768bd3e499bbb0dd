//! A receipt names the work: its commit, and what was built.

use crate::support::{ONE_FILE, Project, Run, receipt::statement, sha256};

/// Clean, and done, with a receipt in `../receipt`.
fn released() -> Project {
    let project = Project::done();
    project.contract(format!("subjects = ['dist/app-${{v}}.*', '!**/*.map']\nvars.v = '1'\n{ONE_FILE}"));
    project.write(".gitignore", "dist").write("dist/app-1.tar.gz", "built").write("dist/app-1.map", "").published();
    project.run("check --receipt ../receipt").exits(0);
    project
}

#[test]
fn the_subjects_are_the_contract_the_commit_and_the_files() {
    let project = released();
    let (head, receipt) = (project.sh("git rev-parse HEAD"), project.read("../receipt"));
    assert_eq!(
        statement(receipt.lines().last().unwrap())["subject"],
        serde_json::json!([
            { "name": "prój ect", "digest": { "sha256": sha256(project.read("done.toml")) } },
            { "name": "commit", "digest": { "gitCommit": head } },
            { "name": "dist/app-1.tar.gz", "digest": { "sha256": sha256("built") } },
        ])
    );
    project
        .write("../downloaded", "built")
        .run(&format!("verify ../receipt --commit {head} --subject ../downloaded"))
        .exits(0);
    for (flags, code, says) in [
        (format!("--commit {}", project.sh("git rev-parse HEAD~")), 1, "is for the commit"),
        (format!("--commit {}", &head[..7]), 2, "the whole id"),
        ("--subject done.toml".into(), 1, "not what the receipt is for"),
        ("--subject ../downloaded --subject dist/app-1.map".into(), 1, "not what the receipt is for"),
        ("--subject gone".into(), 1, "cannot read gone"),
    ] {
        project.run(&format!("verify ../receipt {flags}")).exits(code).says(says);
    }
    project.write("dist/app-1.tar.gz", "other").run("status").exits(1).says("dist/app-1.tar.gz changed");
}

#[test]
fn work_that_differs_from_its_commit_does_not_name_it() {
    for change in [
        "echo 1 > a.json",
        "touch new",
        "git sparse-checkout set --no-cone '/*' '!/a.txt'",
        "echo 1 > a.json; git add a.json",
        "git update-index --skip-worktree a.json; echo 1 > a.json",
        "git config core.trustctime false; git config core.checkStat minimal; touch -d 2020-01-01 a.json
         git update-index --refresh; printf [] > a.json; touch -d 2020-01-01 a.json",
        "git update-index --skip-worktree .gitignore; rm .gitignore; echo dist > .git/info/exclude",
        "git config filter.x.clean 'git show HEAD:a.json'; echo 'a.json filter=x' > .git/info/attributes
         printf [] > a.json; touch -d 2020-01-01 a.json; git add a.json; rm .git/info/attributes",
    ] {
        let project = released();
        project.sh(&format!("{change}; donegate check --receipt ../receipt"));
        let verify = format!("verify ../receipt --commit {}", project.sh("git rev-parse HEAD"));
        project.run(&verify).exits(1).says("names no commit");
    }
}

#[test]
fn an_edit_that_a_submodules_index_hides_counts_too() {
    let project = released();
    project
        .write("in/a", "1")
        .sh("cd in; git init -q; git add a; git commit -qm a; cd ..; git add in; git commit -qm in");
    let verify = format!("verify ../receipt --commit {}", project.sh("git rev-parse HEAD"));
    project.then(&["donegate check --receipt ../receipt"]).run(&verify).exits(0);

    project.sh("cd in; git config filter.x.clean 'printf 1'; echo 'a filter=x' > .git/info/attributes
        printf 2 > a; touch -d 2020-01-01 a; git add a; rm .git/info/attributes");
    project.then(&["donegate check --receipt ../receipt"]).run(&verify).exits(1).says("names no commit");
}

#[test]
fn the_work_must_be_the_commits_at_both_ends_of_the_tick() {
    for (before, during) in [("echo > a.txt", "git checkout -q a.txt"), (":", "echo > a.txt")] {
        let project = Project::new();
        project.contract(format!("[check.c]\nprobe = 'command'\nrun = '{during}'\nwatch = '*.toml'")).published();
        let verify = format!("verify ../receipt --commit {}", project.sh("git rev-parse HEAD"));
        project.then(&[before, "donegate check --receipt ../receipt"]).run(&verify).exits(1).says("names no commit");
    }
}

#[test]
fn a_subject_that_is_missing_is_not_done() {
    let project = released();
    project.link("dist/app-2.tar.gz", "nowhere");
    project.run("check --var v=2 --receipt ../receipt").exits(1).says("dist/app-2.* matches no file");
    project.run("verify ../receipt").exits(1).says("not-done");
    project.run("show --format junit").exits(0).says("failures=\"1\"");
    project.run("show --sigstore").exits(1).says("only a done one is exported");
}

#[test]
#[ignore = "needs cosign"]
fn cosign_verifies_the_export_offline_against_the_artifact() {
    let project = released();
    project.sh("donegate key show > ../gate.pem; donegate show ../receipt --sigstore > ../app.sigstore.json");
    let page = std::fs::read_to_string(crate::support::checkout().join("docs/records.md")).unwrap();
    let recipe = page[page.find("cosign verify").unwrap()..].split("```").next().unwrap();
    let cosign = |artifact: &str| {
        Run::of(project.write("../app.tar.gz", artifact).command("sh").args(["-c", &format!("cd ..; {recipe}")]))
    };
    cosign("built").exits(0).says("Verified OK");
    cosign("other").exits(1);
    project.sh("donegate key show --as stranger > ../gate.pem");
    cosign("built").exits(1);
}
