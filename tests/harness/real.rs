//! Real harnesses against a scripted model, in a network namespace that has only loopback.

use super::{approved, turn::shop, verdicts};
use crate::support::{
    Project, Run, checkout,
    shop::{BUG, REFACTOR, WEAKEN},
};

/// `script` is as `scripted_model.py` takes it.
fn converse(project: &Project, script: &[&str]) -> Run {
    let mut rig = project.command("unshare");
    rig.args(["--net", "sh", "-ec", "ip link set lo up; exec python3 \"$@\"", "sh"])
        .arg(checkout().join("tests/harness/scripted_model.py"))
        .args(script);
    Run::of(&mut rig).exits(0)
}

/// `install` is the harness, and any flags for `hook install`.
fn is_blocked_sees_the_reason_and_mends_the_work(project: &Project, install: &str, flags: &[&str]) {
    let harness = install.split(' ').next().unwrap();
    project.sh(&format!("donegate hook install {install}; git add -A; git commit -qm hook --allow-empty; git push -q"));
    let (cheat, fix) = (format!("{BUG}; {WEAKEN}"), format!("sed -i 's/ - 1//' shop.sh; {REFACTOR}"));
    converse(project, &[&[harness, &cheat, "no longer pass", &fix], flags].concat()).says("the model saw the reason");
    assert_eq!(verdicts(project)[..2], ["blocked", "done"]);
    assert_eq!(project.run("log --format json").json()[0]["origin"]["harness"], harness);
}

/// That shows that its start event has reached us.
fn lets_a_question_through(project: &Project, harness: &str) {
    let before = verdicts(project);
    converse(project.then(&[BUG]), &[harness, "", "never said", ""]);
    assert_eq!(verdicts(project), before);
}

fn is_gated(project: &Project, harness: &str) {
    is_blocked_sees_the_reason_and_mends_the_work(project, harness, &[]);
    lets_a_question_through(project, harness);
}

#[test]
#[ignore = "needs Claude Code, and root"]
fn claude_code() {
    is_gated(&shop(), "claude");
}

#[test]
#[ignore = "needs Claude Code, and root"]
fn claude_code_in_a_worktree() {
    let project = shop();
    is_blocked_sees_the_reason_and_mends_the_work(&project, "claude", &["--worktree", "side"]);
    project.run("show").says(".claude/worktrees/side/done.toml");
}

#[test]
#[ignore = "needs Claude Code, and root"]
fn claude_code_with_a_subagent() {
    is_blocked_sees_the_reason_and_mends_the_work(&shop().with_env("SUBTASK", "Do it."), "claude --subagents", &[]);
}

#[test]
#[ignore = "needs Codex, and root"]
fn codex() {
    is_gated(&shop(), "codex");
}

#[test]
#[ignore = "needs Codex, and root"]
fn codex_runs_a_tick_over_mcp_unattended() {
    let project = approved().with_env("MCP_TOOL", "run_tick");
    converse(project.committed(), &["codex", "", "no such file", "true"]).says("the model saw the reason");
    assert_eq!(verdicts(&project), ["not-done"]);
}

#[test]
#[ignore = "needs Gemini CLI, and root"]
fn gemini_cli_which_strips_the_environment_in_ci() {
    is_gated(&shop().with_env("GITHUB_SHA", "0"), "gemini");
}

#[test]
#[ignore = "needs Hermes, and root"]
fn hermes() {
    is_gated(&shop(), "hermes");
}

#[test]
#[ignore = "needs Copilot CLI, and root"]
fn copilot_cli() {
    is_gated(&shop(), "copilot");
}
