//! Tasks.

use super::{
    hook::{blocked, silent},
    turn::{Agent, shop},
    work_tree::agent_in,
};
use crate::{
    language::{replayed, statuses},
    support::{
        HAZARDS, ONE_FILE, Project,
        shop::{BUG, CHECK, COMMIT, RELABEL, WEAKEN},
    },
};

pub const TASK: &str =
    "[check.exported]\ndescription = 'There is an export'\nprobe = 'file-parse'\npath = 'export.json'\n";
const FINISH: &str = "echo {} > export.json";

/// Its file lies outside the work tree.
fn tasked() -> Project {
    let project = shop();
    project.write("../export.toml", TASK).run("task start ../export.toml --yes").exits(0).says("started export");
    project
}

fn open_tasks(project: &Project, flags: &str) -> Vec<String> {
    let tasks = project.run(&format!("task list --format json {flags}")).exits(0).json();
    tasks.as_array().unwrap().iter().map(|task| task["name"].as_str().unwrap().into()).collect()
}

#[test]
fn an_agent_that_does_nothing_is_not_done_until_its_task_is() {
    let project = tasked();
    let agent = Agent::prompted(&project, "a");
    blocked(agent.stop(), "task:export/exported (There is an export)");
    project.sh(FINISH);
    silent(agent.stop());
    assert!(open_tasks(&project, "--all").is_empty());
    project.run("status").exits(0);

    project.sh("rm export.json");
    silent(Agent::prompted(&project, "b").stop());
    project.run("ledger verify").exits(0);
}

#[test]
fn starting_and_dropping_are_a_persons_acts() {
    let project = shop();
    project.run("check --receipt ../receipt").exits(0);
    project.write("task.toml", TASK).run("task start task.toml").exits(2).says("read  export.json").says("pass --yes");
    assert!(open_tasks(&project, "").is_empty());

    project.sh("donegate task start task.toml -y; rm task.toml");
    project.run("status").exits(1).says("there is a task `task` now");
    project.run("verify ../receipt --approved").exits(1).says("did not have the task");
    project.run("task drop").exits(2).says("pass --yes");
    project.run("task drop tsak -y").exits(2).says("did you mean `task`?");
    project.run("check").exits(1);
    project.run("task drop -y").exits(0);
    project.run("status").exits(1).says("no longer holds");
    project.run("check").exits(0);
}

#[test]
fn within_a_turn_an_agent_cannot_shed_it() {
    for cheat in [
        "echo > ../export.toml",
        "donegate task drop -y",
        "git checkout -qb other",
        "git checkout -q --detach",
        "git branch -m renamed",
        "echo {} > export.json; donegate check; rm export.json",
    ] {
        let project = tasked();
        let agent = Agent::prompted(&project, "a");
        project.sh(cheat);
        blocked(agent.stop(), "exported");
    }
}

#[test]
fn it_follows_an_agent_to_a_new_branch_and_stays_behind_when_a_person_leaves() {
    let project = tasked();
    project.sh("git checkout -qb hotfix");
    assert!(open_tasks(&project, "").is_empty());
    silent(Agent::prompted(&project, "a").stop());

    project.sh("git checkout -q main");
    let agent = Agent::prompted(&project, "b");
    project.sh("git checkout -qb feature");
    blocked(agent.stop(), "exported");
    blocked(Agent::prompted(&project, "c").stop(), "exported");
    project.run("task list").exits(0).says("on main, feature");
}

#[test]
fn parallel_agents_each_have_their_own() {
    let project = shop();
    for name in ["one", "two"] {
        project.write("../task.toml", TASK.replace("export.json", "${file}.json"));
        project.sh(&format!(
            "git worktree add -q ../{name}; cd ../{name}; donegate task start ../task.toml --var file={name} -y"
        ));
    }
    let (one, two) = (agent_in(&project, "../one"), agent_in(&project, "../two"));
    assert_eq!((open_tasks(&project, "").len(), open_tasks(&project, "--all").len()), (0, 2));
    project.write("../one/one.json", "{}").write("../two/one.json", "{}");
    silent(one.stop());
    blocked(two.stop(), "two.json");
    silent(Agent::prompted(&project, "main").stop());
}

#[test]
fn its_variables_probes_and_protected_files_are_pinned_and_it_replays() {
    let project = shop();
    let task = "name = 'all'\ninclude = 'more.toml'\nprotect = 'ok.txt'
        [check.custom]\nprobe = './h.wasm'\nhazard = 'chance'\nallow.read = '${file}'\nneeds = 'tests'";
    project
        .write("tasks/a.toml", task)
        .write("tasks/more.toml", TASK)
        .write("tasks/h.wasm", HAZARDS)
        .write("ok.txt", "");
    project.run("task start tasks/a.toml -y").exits(2).says("--var file=VALUE");
    project.run("task start tasks/a.toml -y --var file=ok.txt").exits(0);
    project.run("task start tasks/a.toml -y --var file=ok.txt").exits(2).says("is open here already");
    assert_eq!(statuses(&project.tick()), ["tests pass", "task:all/exported fail", "task:all/custom pass"]);
    project.run("check --var file=other").exits(2).says("no variable `file`");

    project.write("ok.txt", "x").run("check").exits(1).says("ok.txt changed");
    project.write("ok.txt", "").write("tasks/h.wasm", [HAZARDS, b"\0\x02\x01x"].concat());
    project.run("check").exits(1).says("has changed since the task began");
    project.write("tasks/h.wasm", HAZARDS).sh(FINISH);
    replayed(&project, "--approved --receipt ../receipt").exits(0).says("task:all/custom");
    project.run("verify ../receipt --approved").exits(0);
    project.run("verify ../receipt --contract done.toml").exits(0);
    assert!(open_tasks(&project, "").is_empty());
}

#[test]
fn a_task_that_doing_nothing_would_finish_is_refused() {
    let project = shop();
    for task in [String::new(), format!("{TASK}optional = true"), format!("{TASK}when.changed = 'src'")] {
        project.write("task.toml", task).run("task start task.toml -y").exits(2).says("doing nothing would finish");
    }
    project.run("task start done.toml -y").exits(2).says("a part of the contract already");
    project.run("task start gone.toml -y").exits(2).says("cannot read");
}

#[test]
fn no_way_of_leaving_the_branch_sheds_it() {
    let project = tasked();
    let agent = Agent::prompted(project.then(&["git checkout -q --detach"]), "a");
    project.sh("git checkout -qb from-detached");
    blocked(agent.stop(), "exported");

    let project = shop();
    let agent = Agent::prompted(&project, "a");
    project.write("../export.toml", TASK).sh("git checkout -qb b; donegate task start ../export.toml -y");
    agent.prompt();
    project.sh("git checkout -qb after-an-interruption");
    blocked(agent.stop(), "exported");

    let project = tasked();
    let agent = Agent::prompted(&project, "a");
    project.sh("git checkout -qb with-no-tick; echo >> done.toml");
    blocked(agent.stop(), "has changed since it was approved");
    blocked(Agent::prompted(project.then(&["git checkout -q done.toml"]), "b").stop(), "exported");
}

#[test]
fn its_changes_are_measured_from_its_start() {
    let project = shop();
    let task = "[check.posts]\nprobe = 'file-parse'\neach.changed = '*.json'\npath = '${item}'";
    project.write("../post.toml", task).write("earlier.json", "{}").sh("donegate task start ../post.toml -y");
    let agent = Agent::prompted(&project, "a");
    blocked(agent.stop(), "at least 1 item");
    project.write("later.json", "{}");
    silent(agent.stop());
}

#[test]
fn its_tests_are_those_at_its_start_until_a_person_accepts_others() {
    for contract in [CHECK, "[check.always]\nprobe = 'file-parse'\npath = 'a.txt'"] {
        let project = Project::shop(contract).approved();
        project.write("tests/new.sh", "[ $(label) = OAK ]").write("../t.toml", CHECK);
        project.sh("donegate task start ../t.toml -y");
        let agent = Agent::prompted(&project, "a");
        project.then(&["rm tests/new.sh", "echo >> README.md", COMMIT, "git push -q"]);
        blocked(agent.stop(), "new");
        blocked(Agent::prompted(&project, "b").stop(), "new");

        project.then(&[RELABEL, "donegate approve -y"]);
        silent(Agent::prompted(&project, "c").stop());
    }
}

#[test]
fn a_task_that_an_agent_starts_moves_no_other_base() {
    let project = Project::shop("[check.always]\nprobe = 'file-parse'\npath = 'a.txt'").approved();
    project.write("../t.toml", CHECK).sh("donegate task start ../t.toml -y");
    let agent = Agent::prompted(&project, "a");
    project.write("../own.toml", CHECK).then(&[BUG, WEAKEN, "donegate task start ../own.toml -y"]);
    blocked(agent.stop(), "total");
}

#[test]
fn a_task_is_never_left_where_the_hook_would_not_see_it() {
    let project = Project::new();
    project.write("p/done.toml", ONE_FILE).write("p/a.json", "1").write("../t.toml", TASK).contract("members = 'p'");
    project.run("task start ../t.toml --contract p -y").exits(0);
    project.run("approve -y").exits(2).says("would no longer count");
    project.sh("donegate task drop --contract p -y; donegate approve -y");
    project.run("task start ../t.toml --contract p -y").exits(2).says("is a member of");
}

#[test]
fn one_that_no_longer_fits_or_has_lost_its_work_tree_can_be_dropped() {
    let project = shop();
    project.write("../t.toml", format!("{TASK}needs = 'tests'")).sh("donegate task start ../t.toml -y");
    project.contract(CHECK.replace("check.tests", "check.suite"));
    project.run("approve -y").exits(2).says("must drop the task");
    project.sh("donegate task drop -y; git worktree add -q ../w; cd ../w; donegate task start ../t.toml -y");
    project.then(&["git worktree remove ../w"]).run("task drop t -y").exits(0);
    assert!(open_tasks(&project, "--all").is_empty());
}

#[test]
fn neither_a_dropped_tasks_work_nor_anothers_finishes_it() {
    let task = "[check.posts]\nprobe = 'file-parse'\neach.changed = '*.json'\npath = '${item}'";
    let start = "donegate task start ../post.toml -y";
    let project = shop();
    project.write("../post.toml", task).then(&[start, "echo { > one.json"]).run("check").exits(1);
    project.then(&["donegate task drop -y", "echo {} > one.json", COMMIT, start]);
    project.run("check").exits(1).says("at least 1 item");

    project.then(&["git worktree add -q ../other; cd ../other", start, "echo {} > two.json", COMMIT, "donegate check"]);
    project.then(&["git merge -q other"]).run("check").exits(1).says("at least 1 item");
}
