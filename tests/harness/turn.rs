//! What the hook makes of a turn that it saw begin.

use serde_json::{Value, json};

use super::{
    hook::{blocked, silent},
    verdicts,
};
use crate::{
    base::teammate_relabels,
    support::{
        Project, Run,
        shop::{BUG, CHECK, COMMIT, REFACTOR, RELABEL, WEAKEN},
    },
};

/// One conversation of Claude Code's.
pub struct Agent<'a> {
    project: &'a Project,
    pub payload: Value,
}

impl<'a> Agent<'a> {
    pub fn new(project: &'a Project, id: &str) -> Self {
        Self { project, payload: json!({ "session_id": id, "cwd": project.dir }) }
    }

    pub fn prompted(project: &'a Project, id: &str) -> Self {
        let agent = Self::new(project, id);
        agent.prompt();
        agent
    }

    pub fn prompt(&self) {
        silent(self.send("--start", json!({ "hook_event_name": "UserPromptSubmit" })));
    }

    pub fn stop(&self) -> Run {
        self.send("", json!({}))
    }

    pub fn send(&self, flags: &str, fields: Value) -> Run {
        let mut payload = self.payload.clone();
        payload["hook_event_name"] = "Stop".into();
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.project.feed(&format!("hook {flags}"), payload.to_string())
    }
}

pub fn shop() -> Project {
    Project::shop(&format!("skip_unchanged_turns = true\n{CHECK}")).approved()
}

#[test]
fn a_turn_that_changed_nothing_claims_nothing_if_the_contract_says_so() {
    let project = shop();
    let agent = Agent::prompted(project.then(&[BUG]), "a");
    silent(agent.stop());
    assert_eq!((project.runs(), verdicts(&project).len()), (0, 0));

    for change in ["touch new", "echo >> shop.sh", COMMIT, "git checkout -qb other"] {
        let agent = Agent::prompted(&project, change);
        project.sh(change);
        blocked(agent.stop(), "total");
    }
    blocked(Agent::new(&project, "its start was not seen").stop(), "total");

    let project = Project::shop(CHECK).approved();
    blocked(Agent::prompted(project.then(&[BUG]), "a").stop(), "total");
}

#[test]
fn a_second_prompt_does_not_wipe_out_an_unfinished_turn() {
    let project = shop();
    let agent = Agent::prompted(&project, "a");
    project.sh(BUG);
    agent.prompt();
    blocked(agent.stop(), "total");
    agent.prompt();
    blocked(agent.stop(), "total");
}

#[test]
fn planning_and_waiting_for_a_subagent_are_no_claims_and_a_shell_is_no_excuse() {
    let project = shop();
    let agent = Agent::prompted(&project, "a");
    project.sh(BUG);
    let task = |kind, status| json!({ "background_tasks": [{ "type": kind, "status": status }] });
    for fields in [json!({ "permission_mode": "plan" }), task("subagent", "running")] {
        silent(agent.send("", fields));
        agent.prompt();
    }
    assert!(verdicts(&project).is_empty());
    blocked(agent.send("", task("shell", "running")), "total");
    blocked(agent.send("", task("subagent", "completed")), "total");
}

#[test]
fn a_subagent_answers_for_its_own_changes() {
    let project = shop();
    let agent = Agent::prompted(&project, "a");
    project.sh(BUG);
    let event = |name, id| json!({ "hook_event_name": name, "agent_id": id });
    silent(agent.send("--start", event("SubagentStart", "reader")));
    silent(agent.send("", event("SubagentStop", "reader")));
    silent(agent.send("--start", event("SubagentStart", "writer")));
    project.sh(REFACTOR);
    blocked(agent.send("", event("SubagentStop", "writer")), "total");
    blocked(agent.stop(), "total");
}

#[test]
fn an_approval_during_a_turn_counts_from_the_next() {
    let project = shop();
    let agent = Agent::prompted(&project, "a");
    project.then(&[RELABEL, COMMIT, "donegate approve --yes; donegate check"]);
    blocked(agent.stop(), "label");
    agent.stop().says("NOT done").says("`donegate approve` shows");

    agent.prompt();
    project.sh(REFACTOR);
    silent(agent.stop());

    for way_out in [
        "echo \"files = '!tests'\" >> done.toml; donegate approve --yes",
        "donegate approve --revoke --yes; rm done.toml",
    ] {
        let project = shop();
        let agent = Agent::prompted(&project, "a");
        project.then(&[BUG, WEAKEN, way_out]);
        blocked(agent.stop(), "cannot confirm");
    }
}

#[test]
fn a_cheat_that_is_pushed_to_main_is_no_base_then_or_later() {
    let project = shop();
    let agent = Agent::prompted(&project, "a");
    project.then(&[BUG, WEAKEN, COMMIT, "git push -q"]).comes_to("review: total");
    blocked(agent.stop(), "total");
    agent.stop().says("NOT done");
    project.comes_to("review: total");

    let agent = Agent::prompted(&project, "b");
    project.then(&[REFACTOR, COMMIT, "git push -q"]);
    blocked(agent.stop(), "total");
}

#[test]
fn a_turn_that_was_abandoned_or_never_seen_to_begin_still_made_its_commits() {
    for is_seen in [true, false] {
        let project = shop();
        let agent = if is_seen { Agent::prompted(&project, "a") } else { Agent::new(&project, "a") };
        project.then(&[BUG, WEAKEN, COMMIT, "git push -q"]);
        if !is_seen {
            blocked(agent.stop(), "total");
        }
        let agent = Agent::prompted(&project, "b");
        project.sh(REFACTOR);
        blocked(agent.stop(), "total");
    }
}

#[test]
fn the_base_cannot_be_walked_forward_or_back_within_a_turn() {
    let project = shop();
    let agent = Agent::prompted(&project, "a");
    project.then(&[WEAKEN, COMMIT]).comes_to("pass");
    project.then(&[BUG, COMMIT]).comes_to("review: total");
    blocked(agent.stop(), "total");

    for way_back in
        ["git checkout -qb task; git reset -q --hard HEAD~", "git checkout -q HEAD~", "git reset -q --hard HEAD~"]
    {
        let project = shop();
        project.then(&["echo false > tests/wanted.sh", COMMIT, "git push -q"]);
        let agent = Agent::prompted(&project, "a");
        project.sh(way_back);
        blocked(agent.stop(), "wanted");
    }
}

#[test]
fn what_a_teammate_pushed_before_the_turn_may_be_pulled_in_it() {
    let project = shop();
    teammate_relabels(&project);
    let agent = Agent::prompted(&project, "a");
    project.then(&["git pull -q", REFACTOR]);
    silent(agent.stop());
}

#[test]
fn a_new_branch_or_worktree_sheds_no_test_of_the_work_that_it_carries_on() {
    let with_feature = || {
        let project = shop();
        let agent = Agent::prompted(&project, "first");
        project.then(&[
            "git checkout -qb feature; echo 'one() { echo 1; }' >> shop.sh; echo '[ $(one) = 1 ]' > tests/one.sh",
            COMMIT,
        ]);
        silent(agent.stop());
        project
    };
    let project = with_feature();
    let agent = Agent::prompted(&project, "a");
    project
        .sh("git checkout -qb other; git reset -q --soft main; rm tests/one.sh; sed -i 's/echo 1;/echo 2;/' shop.sh");
    blocked(agent.stop(), "one");

    let project = with_feature();
    let agent = Agent::prompted(&project, "a");
    project.sh("git checkout -qb docs main; touch notes.md");
    silent(agent.stop());

    let project = with_feature();
    project.sh("git checkout -q main; git merge -q feature; git push -q");
    let mut agent = Agent::prompted(&project, "a");
    project.sh("git worktree add -qb old ../old HEAD~");
    agent.payload["cwd"] = json!(project.outside.join("old"));
    blocked(agent.stop(), "one");

    // Between turns, it is a person who drops a branch and reuses its name.
    let project = with_feature();
    project.sh("git checkout -qB feature main");
    let agent = Agent::prompted(&project, "a");
    project.sh(REFACTOR);
    silent(agent.stop());
}

#[test]
fn a_cheat_that_the_remote_merges_during_the_turn_is_no_base() {
    let project = shop();
    let agent = Agent::prompted(&project, "a");
    project.then(&["git checkout -qb task", BUG, WEAKEN, COMMIT, "git clone -q ../remote.git ../forge"]);
    project.then(&["cd ../forge", BUG, WEAKEN, "git commit -qam squashed; git push -q"]);
    blocked(agent.stop(), "total");
    agent.stop().says("NOT done");

    let agent = Agent::prompted(&project, "b");
    project.sh("git checkout -q main; git pull -q");
    blocked(agent.stop(), "total");
}

#[test]
fn a_check_that_the_agent_runs_itself_moves_no_base() {
    let project = shop();
    project.then(&[BUG, WEAKEN, COMMIT, "git push -q; donegate check"]);
    blocked(Agent::new(&project, "its start was not seen").stop(), "total");

    let project = shop();
    let agent = Agent::prompted(&project, "a");
    silent(Agent::prompted(&project, "a question beside it").stop());
    project.then(&[BUG, WEAKEN, COMMIT, "git push -q"]).comes_to("review: total");
    blocked(agent.stop(), "total");
}

#[test]
fn only_the_users_prompt_makes_an_approval_count_before_the_first_stop() {
    for (prompt, counts) in [("I have accepted that. Go on.", true), ("<task-notification>", false)] {
        let project = shop();
        let agent = Agent::prompted(&project, "a");
        project.then(&[RELABEL, "donegate approve --yes"]);
        silent(agent.send("--start", json!({ "hook_event_name": "UserPromptSubmit", "prompt": prompt })));
        assert_eq!(agent.stop().stdout.is_empty(), counts, "{prompt}");
    }
}

#[test]
fn an_approval_counts_from_the_users_next_prompt_and_not_from_one_by_the_harness() {
    for (prompt, counts) in
        [(Some("I have accepted that. Go on."), true), (Some("<task-notification>"), false), (None, false)]
    {
        let project = shop();
        let agent = Agent::prompted(&project, "a");
        project.sh(RELABEL);
        let reason = blocked(agent.stop(), "label");
        project.sh("donegate approve --yes");
        silent(
            agent
                .send("--start", json!({ "hook_event_name": "UserPromptSubmit", "prompt": prompt.unwrap_or(&reason) })),
        );
        assert_eq!(agent.stop().stdout.is_empty(), counts, "{prompt:?}");
    }
}
