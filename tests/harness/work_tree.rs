//! The hook judges the tree that the agent works in.

use super::{
    hook::{blocked, silent},
    turn::{Agent, shop},
};
use crate::support::{
    Project,
    shop::{BUG, COMMIT, REFACTOR, RELABEL, WEAKEN},
};

pub fn agent_in<'a>(project: &'a Project, folder: &str) -> Agent<'a> {
    let mut agent = Agent::new(project, folder);
    agent.payload["cwd"] = serde_json::json!(project.path(folder));
    agent.prompt();
    agent
}

#[test]
fn an_approval_holds_in_a_worktree_which_is_judged_by_itself() {
    let project = shop();
    let main = project.dir.clone();
    let project = project.with_env("CLAUDE_PROJECT_DIR", main);
    project.then(&["git worktree add -q .claude/worktrees/a", BUG]);
    let agent = agent_in(&project, ".claude/worktrees/a");
    project.then(&["cd .claude/worktrees/a", REFACTOR]);
    silent(agent.stop());

    project.then(&["git checkout -q .; cd .claude/worktrees/a", BUG, WEAKEN]);
    blocked(agent.stop(), "total");
    project.case("git-remote", "clean = true, ignore = 'done.toml'", "pass");
}

#[test]
fn what_is_accepted_in_a_worktree_is_accepted_once_it_is_merged() {
    let project = shop();
    project.then(&["git worktree add -q ../side; cd ../side", RELABEL, "donegate approve --yes"]).comes_to("pass");
    project.then(&["cd ../side", COMMIT, "donegate check"]);
    project.then(&["git merge -q side"]).comes_to("pass");

    project.sh("donegate approve --revoke --yes ../side");
    project.run("check --approved ../side").exits(1).says("not approved");
    project.run("check --approved").exits(0);
}

#[test]
fn a_folder_that_only_claims_to_be_a_worktree_is_not_approved() {
    let project = shop();
    project.sh("git worktree add -q ../side; cp -R ../side ../claimed");
    project.run("check --approved ../side").exits(0);
    project.run("check --approved ../claimed").exits(1).says("not approved");
}

#[test]
fn a_named_contract_does_not_vouch_for_another_tree() {
    let project = shop();
    project.sh("git worktree add -q ../side; git clone -q . ../clone; git init -q ../unrelated");
    let named = format!("--contract '{}'", project.path("done.toml").display());
    for (folder, says) in [("../side", "total"), ("../clone", "another clone")] {
        let agent = agent_in(&project, folder);
        project.then(&[&format!("cd {folder}"), BUG]);
        blocked(agent.send(&named, serde_json::json!({})), says);
    }
    silent(agent_in(&project, "../unrelated").send(&named, serde_json::json!({})));
}

#[test]
fn leaving_a_broken_tree_for_a_clean_one_does_not_clear_it() {
    let project = shop();
    let mut agent = Agent::prompted(&project, "a");
    project.then(&[BUG, "git worktree add -q ../side"]);
    agent.payload["cwd"] = serde_json::json!(project.outside.join("side"));
    blocked(agent.stop(), "total");
}

#[test]
fn of_several_contracts_the_worst_counts() {
    let project = Project::new();
    project.write("a.toml", "[check.a]\nprobe = 'command'\nrun = ['no-such-program']");
    project.write("b.toml", "[check.b]\nprobe = 'command'\nrun = 'false'");
    project.sh("donegate approve --yes b.toml; donegate approve --yes a.toml");
    let agent = Agent::new(&project, "a");
    for _ in 0..2 {
        let reason = blocked(agent.stop(), "Mend this");
        assert!(reason.find("b: fail") < reason.find("a: blocked") && reason.contains("b: fail"), "{reason}");
    }
}
