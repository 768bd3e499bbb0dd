//! Real harnesses against a scripted model, in a network namespace that has only loopback.

use super::{approved, verdicts};
use crate::support::{Run, checkout};

fn is_blocked_sees_the_reason_and_mends_the_work(harness: &str) {
    let project = approved();
    project.committed().run(&format!("hook install {harness}")).exits(0);
    let mut rig = project.command("unshare");
    rig.args(["--net", "sh", "-ec", "ip link set lo up; exec python3 \"$@\"", "sh"])
        .arg(checkout().join("tests/harness/scripted_model.py"))
        .arg(harness);
    Run::of(&mut rig).exits(0).says("the model saw the reason");
    assert_eq!(verdicts(&project), ["not-done", "done"]);
}

#[test]
#[ignore = "needs Claude Code, and root"]
fn claude_code() {
    is_blocked_sees_the_reason_and_mends_the_work("claude");
}

#[test]
#[ignore = "needs Codex, and root"]
fn codex() {
    is_blocked_sees_the_reason_and_mends_the_work("codex");
}

#[test]
#[ignore = "needs Gemini CLI, and root"]
fn gemini_cli() {
    is_blocked_sees_the_reason_and_mends_the_work("gemini");
}
