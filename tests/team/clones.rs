//! An approval holds in every clone of its repository, and in no other.

use super::{Store, trust};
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

fn changing_the_remote_borrows_no_easier_contract(store: &Store) {
    let easy = store.hold(Project::done());
    easy.published().run("approve --yes").exits(0);
    let mut strict = Project::shop(CHECK);
    (strict.home, strict.env) = (easy.home.clone(), easy.env.clone());
    let strict = strict.approved();
    let machine = in_clone(store.second_machine(&easy), &strict, "clone");
    trust(&machine, &easy, "lead");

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
