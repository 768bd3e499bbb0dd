//! `ledger push`.

use serde_json::{Value, json};

use super::{Store, Team, clones::in_clone, logged, stats, trust};
use crate::{
    formats::version,
    harness::{hook::blocked, turn::Agent},
    support::{
        ONE_FILE, Project, Run,
        receipt::decode,
        sha256,
        shop::{CHECK, COMMIT},
    },
};

fn push(project: &Project, team: &Team, flags: &str) -> Run {
    project.run(&format!("ledger push {} {flags}", team.url))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_push_goes_on_from_the_last_and_the_team_reads_it_all() {
    let team = Team::start();
    let (laptop, reader) = (Project::done(), team.join(Project::done()));
    push(&laptop, &team, "").exits(0).says("0 entries");
    laptop.sh("donegate check --receipt ../receipt; donegate check");
    push(&laptop, &team, "--name laptop").exits(0).says("2 entries; the chain `laptop` has 2");
    push(&laptop, &team, "").exits(0).says("0 entries; the chain `laptop` has 2");
    reader.run("check").exits(0);
    laptop.write("a.json", "{").run("check").exits(1);
    push(&laptop, &team, "").exits(0).says("1 entry");

    assert_eq!(stats(&reader, "")["unverified"], 3);
    reader.run("ledger verify").exits(1).says("chain `laptop`: entry 1: no trusted key");
    trust(&reader, &laptop, "laptop");
    reader.run(&format!("ledger verify --anchor {}/receipt", laptop.outside.display())).exits(0).says("4 entries");
    let mut together = logged(&reader, "");
    together.remove(1);
    assert_eq!(together, logged(&laptop, ""));
    reader.run("show").exits(0).says("read a.json");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_ledger_of_each_format_is_pushed_whole_and_left_as_it_was() {
    let team = Team::start();
    for (number, entries) in [(1, "6 entries"), (2, "5 entries"), (3, "5 entries")] {
        let project = version(number);
        let url = format!("{}?schema=v{number}", team.url);
        let before = std::fs::read(project.home.join("ledger.db")).unwrap();
        project.run(&format!("ledger push {url}")).exits(0).says(entries);
        assert!(std::fs::read(project.home.join("ledger.db")).unwrap() == before);

        let last = logged(&project, "")[0]["tick"].to_string();
        let answers = |project: &Project| {
            project.sh(&format!("donegate log; donegate stats; donegate show {last} --format json"))
        };
        let at_home = answers(&project);
        let project = project.with_env("DONEGATE_LEDGER", url);
        project.run("ledger verify --anchor receipt.jsonl").exits(0).says(entries);
        assert_eq!(answers(&project), at_home);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn options_as_deep_as_release_0_1_0_took_do_not_stop_a_later_push() {
    let (team, laptop) = (Team::start(), Project::done());
    let receipt = laptop.sh("donegate check > /dev/null; donegate show --receipt");
    let envelopes = laptop.forge(&Vec::from_iter(receipt.lines().map(Into::into)), "done", |result| {
        result["options"]["path"] = (0..200).fold(result["options"]["path"].take(), |inner, _| json!([inner]));
    });
    Store::File.tamper(&laptop, "");
    for (table, envelope) in ["results", "entries"].into_iter().zip(envelopes) {
        let envelope: Value = serde_json::from_str(&envelope).unwrap();
        let statement = String::from_utf8(decode(&envelope["payload"])).unwrap();
        let values = (&statement, sha256(&statement), decode(&envelope["signatures"][0]["sig"]));
        let update = format!("UPDATE {table} SET statement = ?, digest = ?, signature = ?");
        laptop.ledger().execute(&update, values).unwrap();
    }
    push(&laptop, &team, "").exits(0).says("1 entry");
    laptop.run("check").exits(0);
    push(&laptop, &team, "").exits(0).says("has 2");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_chain_that_was_rewritten_or_cut_short_is_refused_by_name() {
    let team = Team::start();
    let cut = "DELETE FROM entries WHERE sequence = 3; DELETE FROM results WHERE sequence = 3";
    let edit = "UPDATE results SET statement = replace(statement, 'JSON', 'YAML') WHERE sequence = 2";
    let anew = "rm ../state/ledger.db*; for _ in 1 2 3 4; do donegate check; done";
    for (sql, script, says) in [
        (cut, ":", "was cut short since it was pushed: it had 3 entries, and has 2"),
        (cut, "donegate check; donegate check", "was rewritten since it was pushed: entry 3"),
        (edit, "donegate check", "was rewritten since it was pushed: entry 2"),
        ("", "rm ../state/ledger.db*", "was cut short"),
        ("", anew, "was rewritten"),
    ] {
        let laptop = Project::done();
        laptop.sh("donegate check; donegate check; donegate check");
        let pushed = push(&laptop, &team, "").exits(0).stdout;
        let name = pushed.split('`').nth(1).unwrap();
        Store::File.tamper(&laptop, sql);
        laptop.sh(script);
        push(&laptop, &team, "").exits(1).says(&format!("the chain `{name}` {says}"));
        if script == anew {
            assert_eq!(team.sql("SELECT count(*) FROM entries"), "15");
            push(&laptop, &team, "--name shared").exits(2).says("another --name");
            push(&laptop, &team, "--name afresh").exits(0).says("4 entries");
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_forged_entry_is_not_pushed() {
    let (team, laptop) = (Team::start(), Project::done());
    laptop.write("a.json", "{").run("check").exits(1);
    Store::File.tamper(&laptop, "UPDATE entries SET statement = replace(statement, 'not-done', 'blocked')");
    push(&laptop, &team, "").exits(1).says("does not hold up: entry 1: its signature");
    assert_eq!(team.sql("SELECT count(*) FROM entries"), "0");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn pushes_of_a_long_chain_that_overlap_add_each_entry_once() {
    let (team, laptop) = (Team::start(), Project::done());
    let (gate, contract) = (super::gate(&laptop), donegate::Contract::load(&laptop.dir).unwrap());
    donegate::block_on(futures_util::future::try_join_all((0..450).map(|_| gate.tick(&contract).run()))).unwrap();
    let pushes = Vec::from_iter((0..3).map(|_| laptop.spawn(&format!("ledger push {}", team.url))));
    let sent = pushes.into_iter().map(|push| Run::wait(push).exits(0).stdout);
    assert_eq!(sent.map(|said| said.split(' ').nth(1).unwrap().parse::<u32>().unwrap()).sum::<u32>(), 450);
    let laptop = team.join(laptop);
    laptop.run("ledger verify").exits(0).says("450 entries");
    assert_eq!(stats(&laptop, "")["done"], 450);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_pushed_approval_holds_in_other_clones_from_the_next_turn() {
    let team = Team::start();
    let lead = Project::shop(CHECK).approved();
    push(&lead, &team, "").exits(0);
    let machine = in_clone(team.join(Project::new()), &lead, "clone");
    trust(&machine, &lead, "lead");
    assert_eq!(
        machine.run("check --approved --format json").exits(0).json()["checks"][0]["base"]["source"],
        "approved"
    );

    let agent = Agent::prompted(&machine, "a");
    lead.contract(ONE_FILE).write("a.json", "{}").then(&[COMMIT, "git push -q; donegate approve --yes"]);
    push(&lead, &team, "").exits(0);
    machine.sh("git pull -q");
    blocked(agent.stop(), "counts from the next");
    machine.run("check --approved").exits(0);

    lead.sh("donegate approve --revoke --yes");
    push(&lead, &team, "").exits(0);
    machine.run("check --approved").exits(1).says("not approved");
}
