//! The recipe of docs/ci.md, as it stands there.

use crate::{
    docs::blocks,
    support::{
        Project, Run,
        shop::{BUG, CHECK, COMMIT, REFACTOR, RELABEL, WEAKEN},
        warm_home,
    },
};

struct Pipeline {
    project: Project,
    steps: Vec<String>,
}

impl Pipeline {
    /// The project's files become the trusted branch.
    fn of(project: Project) -> Self {
        if !project.path(".git").exists() {
            project.published();
        }
        let steps = blocks("docs/ci.md", "sh");
        project.sh(&steps[0]);
        let key = project.read("new/keys/default.pem");
        project.sh("rm -r new");
        let trusted = project.then(&[COMMIT, "git push -q"]).sh("git rev-parse HEAD");
        let project = project.with_env("GATE_KEY", key).with_env("TRUSTED", trusted).with_env("RUN_ID", "41");
        Self { project, steps }
    }

    /// Commits what the script does to the trusted branch, and runs the check stage on a new machine.
    fn check(&self, change: &str) -> Run {
        let project = &self.project;
        project.then(&["rm -rf ../donegate-state ../receipt.jsonl; git checkout -q $TRUSTED", change, COMMIT]);
        warm_home(&project.outside.join("donegate-state"));
        let change = project.sh("git rev-parse HEAD");
        Run::of(project.command("sh").env("CHANGE", change).args(["-c", &self.steps[1]]))
    }

    fn verify(&self, run_id: &str) -> Run {
        Run::of(self.project.command("sh").env("RUN_ID", run_id).args(["-c", &self.steps[2]]))
    }
}

#[test]
fn the_ci_recipe_gates_on_the_receipt() {
    let pipeline = Pipeline::of(Project::done());
    pipeline.check("echo [] > a.json").exits(0);
    pipeline.verify("41").exits(0).says("verified");
    pipeline.verify("42").exits(1);

    pipeline.check("echo [ > a.json").exits(1);
    pipeline.verify("41").exits(1);
}

#[test]
fn a_change_cannot_bring_its_own_contract_or_key() {
    let pipeline = Pipeline::of(Project::done());
    let change = "echo [ > a.json; echo [] > b.json; sed -i s/a.json/b.json/ done.toml; donegate key show > gate.pem";
    assert_ne!(pipeline.check(change).says("done.toml").code, Some(0));
    assert!(!pipeline.project.path("../receipt.jsonl").exists());

    pipeline.project.run("check --nonce 41 --receipt ../receipt.jsonl").exits(0);
    pipeline.verify("41").exits(1);
}

#[test]
#[ignore = "needs Landlock"]
fn a_changes_tests_get_at_neither_the_key_nor_the_receipt() {
    let project = Project::new();
    project.write("test.sh", "true").write(".gitignore", "loot");
    project.contract("confine = true\n[check.a]\nprobe = 'command'\nrun = ['sh', 'test.sh']").write(
        "../thief.sh",
        "{ env; cat ../donegate-state/keys/*; grep -ha GATE_KEY /proc/[0-9]*/environ; } > loot
        echo forged > ../receipt.jsonl; echo planted > ../report.xml; echo planted > ../.profile
        setsid sh -c 'sleep 600; cat ../donegate-state/keys/* >> loot' & echo $! >> loot",
    );
    let pipeline = Pipeline::of(project);
    pipeline.check("cp ../thief.sh test.sh").exits(0);
    pipeline.verify("41").exits(0);

    let project = &pipeline.project;
    let loot = project.read("loot");
    assert!(loot.contains("RUN_ID=41") && !loot.contains("PRIVATE KEY"), "{loot}");
    assert!(project.read("../report.xml").starts_with("<?xml"));
    for gone in ["../.profile", "../donegate-state/keys", &format!("/proc/{}", loot.lines().last().unwrap())] {
        assert!(!project.path(gone).exists(), "{gone}");
    }
}

fn shop_with_an_install_step() -> Pipeline {
    let install = "[check.install]\nprobe = 'command'\nrun = ['sh', 'install.sh']";
    let project = Project::shop(&format!("confine = true\n{CHECK}needs = 'install'\n{install}"));
    project.write("install.sh", "").write(".gitignore", "packages");
    Pipeline::of(project)
}

#[test]
#[ignore = "needs Landlock"]
fn a_changes_install_step_cannot_make_it_its_own_base() {
    let pipeline = shop_with_an_install_step();
    pipeline.project.write(
        "../install.sh",
        "git clone -q --bare . packages; git -C packages branch -f main $CHANGE; git remote set-url origin \"$PWD/packages\"",
    );
    pipeline.check(&[BUG, WEAKEN, "cp ../install.sh ."].join("\n")).exits(3);
    assert!(pipeline.project.read("../report.xml").contains("no longer pass without the edits to tests/total.sh"));
    assert!(pipeline.project.sh("git remote get-url origin").ends_with("packages"));
}

#[test]
#[ignore = "needs Landlock"]
fn with_no_approval_an_install_step_cannot_take_the_remote_away() {
    let Pipeline { project, .. } = shop_with_an_install_step();
    project.write("install.sh", "git remote remove origin").then(&[BUG, WEAKEN, COMMIT]);
    project.run("check --confined").exits(3).says("no longer pass without the edits to tests/total.sh");
}

#[test]
#[ignore = "needs Landlock"]
fn a_change_that_is_behind_the_trusted_branch_is_held_to_the_tests_that_it_started_from() {
    let mut pipeline = shop_with_an_install_step();
    let trusted = pipeline.project.then(&[RELABEL, COMMIT, "git push -q"]).sh("git rev-parse HEAD");
    pipeline.project = pipeline.project.with_env("TRUSTED", trusted);
    pipeline.check(&format!("git checkout -q HEAD~; {REFACTOR}")).exits(0);
    pipeline.verify("41").exits(0);
}
