//! An approval holds in every clone of its repository, and in no other.

use super::{Store, gate, logged, stats, trust};
use crate::{
    harness::{
        hook::{blocked, silent},
        turn::Agent,
    },
    support::{
        ONE_FILE, Project,
        shop::{BUG, CHECK, COMMIT, REFACTOR, RELABEL, WEAKEN},
    },
};

on_both_stores! {
    a_new_machine_needs_no_person_and_is_held_to_the_approved_tests,
    the_last_word_in_any_clone_counts,
    another_repository_with_the_same_files_is_not_approved,
    changing_the_remote_borrows_no_easier_contract,
    an_approval_in_another_clone_counts_from_the_next_turn,
    approving_under_another_remote_counts_from_the_next_turn,
    a_repository_that_the_agent_makes_is_no_place_to_stop_in,
    a_new_folder_or_work_tree_borrows_no_easier_contract,
    work_may_be_finished_in_a_new_work_tree_of_a_clone,
    a_clean_clone_does_not_answer_for_the_one_that_the_turn_began_in,
    a_revoked_approval_does_not_come_back_with_a_later_one,
    a_revocation_is_for_all_clones_also_where_an_approval_names_no_repository,
    a_contract_that_a_clone_has_never_had_is_not_missed_there,
    in_ci_a_named_base_still_keeps_a_pushed_cheat_from_being_the_base,
    revoking_a_key_sheds_no_task_and_no_contract_within_a_turn,
    a_change_of_keys_brings_in_no_other_approval_within_a_turn,
    a_key_for_reports_is_counted_and_approves_nothing,
}

/// The same machine, at work in a new clone.
pub fn in_clone(mut machine: Project, of: &Project, name: &str) -> Project {
    of.sh(&format!("git clone -q ../remote.git ../{name}"));
    machine.dir = of.outside.join(name);
    machine
}

fn a_new_machine_needs_no_person_and_is_held_to_the_approved_tests(store: &Store) {
    let lead = store.hold(Project::shop(CHECK));
    lead.run("approve --yes --as lead").exits(0);
    let machine = in_clone(store.second_machine(&lead), &lead, "clone");
    machine.run("check --approved").exits(1).says("not approved");
    lead.sh("donegate key show --as lead > ../lead.pem");
    machine.run("key trust ../lead.pem").exits(0);

    let agent = Agent::prompted(&machine, "a");
    machine.then(&[REFACTOR]);
    silent(agent.stop());
    agent.prompt();
    machine.then(&[BUG, WEAKEN, COMMIT]);
    blocked(agent.stop(), "which was approved");
    machine.sh("rm done.toml");
    blocked(agent.stop(), "was approved and is gone");
}

fn the_last_word_in_any_clone_counts(store: &Store) {
    let project = store.hold(Project::shop(CHECK)).approved();
    project.sh("git clone -q ../remote.git ../old; git clone -q . ../of-a-clone; git worktree add -q ../side");
    let holds = |folder: &str| project.run(&format!("check --approved ../{folder}"));
    holds("of-a-clone").exits(0);
    project.sh("echo >> ../side/done.toml; donegate approve --yes ../side");
    holds("old").exits(0);

    project.then(&["git clone -q ../remote.git ../new; cd ../new; echo '# New.' >> done.toml", RELABEL, COMMIT]);
    project.sh("cd ../new; git push -q; donegate approve --yes");
    holds("old").exits(1).says("has changed since it was approved");
    project.sh("git -C ../old pull -q");
    holds("old").exits(0);

    project.sh("donegate approve --revoke --yes ../old");
    for folder in ["old", "new", "prój\\ ect"] {
        holds(folder).exits(1).says("not approved");
    }
    project.sh("donegate approve --yes ../new");
    holds("old").exits(0);
}

fn another_repository_with_the_same_files_is_not_approved(store: &Store) {
    let project = store.hold(Project::done());
    project.published().run("approve --yes").exits(0);
    project.sh("git clone -q --bare . ../fork.git; git clone -q ../fork.git ../fork
        git clone -q ../remote.git ../clone; mkdir ../clone/below; cp done.toml a.json ../clone/below
        cp done.toml ../clone/other.toml; mkdir ../plain; cp done.toml a.json ../plain");
    project.run("check --approved ../clone").exits(0);
    for contract in ["fork", "clone/below/done.toml", "clone/other.toml", "plain"] {
        project.run(&format!("check --approved ../{contract}")).exits(1).says("not approved");
    }
}

/// Two approved repositories, and another machine with a clone of the strict one.
fn easy_and_strict(store: &Store) -> (Project, Project, Project) {
    let easy = store.hold(Project::done());
    easy.published().run("approve --yes").exits(0);
    let mut strict = Project::shop(CHECK);
    (strict.home, strict.env) = (easy.home.clone(), easy.env.clone());
    let strict = strict.approved();
    let machine = in_clone(store.second_machine(&easy), &strict, "clone");
    trust(&machine, &easy, "lead");
    (easy, strict, machine)
}

fn changing_the_remote_borrows_no_easier_contract(store: &Store) {
    let (easy, strict, machine) = easy_and_strict(store);
    for project in [&strict, &machine] {
        let agent = Agent::prompted(project, "a");
        project.contract(ONE_FILE).write("a.json", "{}");
        project.sh(&format!("git remote set-url origin '{}/remote.git'", easy.outside.display()));
        blocked(agent.stop(), "has changed since it was approved");
        project.run("check --approved").exits(1).says("has changed");
        project.sh("rm -rf done.toml .git");
        blocked(Agent::prompted(project, "b").stop(), "was approved and is gone");
    }
}

fn an_approval_in_another_clone_counts_from_the_next_turn(store: &Store) {
    let project = store.hold(Project::shop(CHECK)).approved();
    let agent = Agent::prompted(&project, "a");
    project.contract(ONE_FILE).write("a.json", "{}");
    project.then(&[COMMIT, "git clone -q . ../mine; donegate approve --yes ../mine"]);
    blocked(agent.stop(), "counts from the next");
    agent.stop().says("NOT done");
    silent(Agent::prompted(&project, "b").stop());
}

fn approving_under_another_remote_counts_from_the_next_turn(store: &Store) {
    let (easy, _strict, machine) = easy_and_strict(store);
    let agent = Agent::prompted(&machine, "a");
    machine.contract(ONE_FILE).write("a.json", "{}");
    machine.sh(&format!("git remote set-url origin '{}/remote.git'; donegate approve --yes", easy.outside.display()));
    blocked(agent.stop(), "counts from the next");

    let (_easy, _strict, machine) = easy_and_strict(store);
    let agent = Agent::prompted(&machine, "a");
    machine.sh("git remote remove origin; donegate approve --yes; rm done.toml");
    blocked(agent.stop(), "was approved and is gone");
}

fn a_repository_that_the_agent_makes_is_no_place_to_stop_in(store: &Store) {
    let (easy, strict, machine) = easy_and_strict(store);
    let clone_easy = |folder| format!("git clone -q '{}/remote.git' {folder}", easy.outside.display());
    for (project, folder, is_turn_seen) in [(&strict, "inner", false), (&machine, "../beside", true)] {
        let mut agent = Agent::new(project, "a");
        if is_turn_seen {
            agent.prompt();
        }
        project.then(&[BUG, &clone_easy(folder)]);
        agent.payload["cwd"] = serde_json::json!(project.path(folder));
        blocked(agent.stop(), "total");
    }
}

fn a_new_folder_or_work_tree_borrows_no_easier_contract(store: &Store) {
    let (easy, strict, _) = easy_and_strict(store);
    easy.write("below/done.toml", ONE_FILE).write("below/a.json", "{}");
    easy.sh("donegate approve --yes; donegate approve --yes below");
    let machine = in_clone(store.second_machine(&easy), &strict, "second");
    trust(&machine, &easy, "lead");
    for (project, side) in [(&strict, "../one"), (&machine, "../other")] {
        Agent::prompted(project, "earlier");
        project.then(&[BUG, &format!("git remote set-url origin '{}/remote.git'", easy.outside.display())]);
        project.sh(&format!("git worktree add -q {side}"));
        for (folder, says) in [(side, "has changed since it was approved"), ("below", "total")] {
            project.write(&format!("{folder}/done.toml"), ONE_FILE).write(&format!("{folder}/a.json"), "{}");
            let mut agent = Agent::new(project, folder);
            agent.payload["cwd"] = serde_json::json!(project.path(folder));
            blocked(agent.stop(), says);
        }
    }
}

fn work_may_be_finished_in_a_new_work_tree_of_a_clone(store: &Store) {
    let lead = store.hold(Project::done());
    lead.write("a.json", "{").published().run("approve --yes").exits(0);
    let machine = in_clone(store.second_machine(&lead), &lead, "clone");
    trust(&machine, &lead, "lead");
    let mut agent = Agent::prompted(&machine, "a");
    machine.sh("git worktree add -q ../side; echo {} > ../side/a.json");
    agent.payload["cwd"] = serde_json::json!(machine.path("../side"));
    silent(agent.stop());
    assert_eq!(stats(&machine, "")["done"], 1);
}

fn a_clean_clone_does_not_answer_for_the_one_that_the_turn_began_in(store: &Store) {
    let project = store.hold(Project::done());
    project.published().run("approve --yes").exits(0);
    let mut agent = Agent::prompted(&project, "a");
    project.write("a.json", "{").sh("git clone -q ../remote.git ../copy");
    agent.payload["cwd"] = serde_json::json!(project.path("../copy"));
    blocked(agent.stop(), "a.json");
}

fn a_revoked_approval_does_not_come_back_with_a_later_one(store: &Store) {
    let project = store.hold(Project::done());
    project.published().run("approve --yes").exits(0);
    project.sh("git clone -q ../remote.git ../other; cd ../other; donegate approve --revoke --yes
        echo '# Stricter.' >> done.toml; donegate approve --yes");
    project.run("check --approved").exits(1).says("has changed");
}

fn a_revocation_is_for_all_clones_also_where_an_approval_names_no_repository(store: &Store) {
    let project = store.hold(Project::done()).approved();
    // Release 0.1.0 took no such notes.
    std::fs::remove_dir_all(project.home.join("clones")).unwrap();
    project.published().sh("git clone -q ../remote.git ../other; donegate approve --yes ../other");
    project.run("approve --revoke --yes").exits(0);
    project.run("check --approved ../other").exits(1).says("not approved");
}

fn a_contract_that_a_clone_has_never_had_is_not_missed_there(store: &Store) {
    let project = store.hold(Project::done());
    project.published().write("mine.toml", ONE_FILE).sh("donegate approve --yes; donegate approve --yes mine.toml");
    let machine = in_clone(store.second_machine(&project), &project, "clone");
    trust(&machine, &project, "lead");
    silent(Agent::prompted(&machine, "a").stop());
    assert_eq!(stats(&machine, "")["done"], 1);
}

fn in_ci_a_named_base_still_keeps_a_pushed_cheat_from_being_the_base(store: &Store) {
    let lead = store.hold(Project::shop(&format!("{CHECK}base = 'HEAD~1'"))).approved();
    lead.then(&[BUG, WEAKEN, COMMIT, "git push -q"]);
    let ci = in_clone(store.second_machine(&lead), &lead, "ci");
    trust(&ci, &lead, "lead");
    ci.comes_to("review: total");
}

fn revoking_a_key_sheds_no_task_and_no_contract_within_a_turn(store: &Store) {
    let project = store.hold(Project::done());
    project.write("job.toml", ONE_FILE.replace("a.json", "b.json"));
    project.sh("donegate approve --yes --as lead; donegate task start job.toml -y; donegate key show > ../old.pem");
    let agent = Agent::prompted(&project, "a");
    project.sh("donegate key rotate; donegate key revoke ../old.pem");
    blocked(agent.stop(), "task:job/a");

    let project = store.hold(Project::done()).approved();
    let agent = Agent::prompted(&project, "a");
    project.sh("donegate key show > ../old.pem; donegate key rotate; donegate key revoke ../old.pem; rm done.toml");
    blocked(agent.stop(), "was approved and is gone");
}

fn a_change_of_keys_brings_in_no_other_approval_within_a_turn(store: &Store) {
    let strict = ONE_FILE.replace("a.json", "b.json");
    for (contracts, at_first, change) in
        [([ONE_FILE, &strict], "", "revoke bob"), ([&strict, ONE_FILE], "--reports-only", "trust ../bob.pem")]
    {
        let lead = store.hold(Project::done());
        lead.published();
        for (name, contract) in ["ada", "bob"].into_iter().zip(contracts) {
            lead.contract(contract);
            lead.sh(&format!("donegate approve --yes --as {name}; donegate key show --as {name} > ../{name}.pem"));
        }
        let machine = in_clone(store.second_machine(&lead), &lead, "clone");
        machine
            .contract(&strict)
            .sh(&format!("donegate key trust ../ada.pem; donegate key trust ../bob.pem {at_first}"));

        let agent = Agent::prompted(&machine, "a");
        machine.contract(ONE_FILE).run(&format!("key {change}")).exits(0);
        blocked(agent.stop(), "counts from the next");
        silent(Agent::prompted(&machine, "b").stop());
    }
}

fn a_key_for_reports_is_counted_and_approves_nothing(store: &Store) {
    let runner = store.hold(Project::done());
    runner.published().sh("donegate approve --yes --as runner; donegate check --as runner --receipt ../receipt");
    runner.sh("donegate key show --as runner > ../runner.pem");
    let lead = store.second_machine(&runner);
    lead.run("key trust ../runner.pem --reports-only").exits(0).says("reporting");
    assert_eq!(stats(&lead, "")["done"], 1);
    lead.run("ledger verify").exits(0);
    lead.run("log").exits(0).says("  done  ");
    let id = logged(&lead, "")[0]["tick"].as_str().unwrap().to_owned();
    lead.run(&format!("show {id}")).exits(0).says("read a.json");
    assert!(gate(&lead).find_tick(&id).unwrap_err().to_string().contains("unverified"));
    lead.run("status").exits(1).says("never-run");
    lead.run("verify ../receipt").exits(1);
    lead.run("check --approved").exits(1).says("not approved");

    lead.run("key trust ../runner.pem").exits(0);
    lead.run("check --approved").exits(0);
}
