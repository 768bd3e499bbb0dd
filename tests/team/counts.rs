//! `stats`, and the index that it reads.

use donegate::{Contract, Origin};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Store, gate, logged, stats};
use crate::{
    harness::{
        hook::{blocked, silent},
        turn::Agent,
    },
    support::{
        ONE_FILE, Project,
        shop::{BUG, CHECK, REFACTOR, WEAKEN},
    },
};

on_both_stores! {
    what_the_agents_did_is_counted_by_repository_host_and_harness,
    a_contract_is_counted_as_one_in_all_clones_and_work_trees,
    flaky_is_two_results_on_the_same_evidence,
    a_period_is_counted_exactly_and_the_same_after_a_reindex,
    the_time_to_done_runs_from_a_conversations_first_block,
    a_conversations_time_runs_on_past_a_check_or_an_approval,
}

fn what_the_agents_did_is_counted_by_repository_host_and_harness(store: &Store) {
    let project = store.hold(Project::shop(CHECK)).approved();
    project.run("stats").exits(0).says("no ticks");
    let honest = Agent::prompted(&project, "honest");
    project.then(&[BUG]);
    blocked(honest.stop(), "total");
    project.then(&["git checkout -q .", REFACTOR]);
    silent(honest.stop());

    let cheat = Agent::prompted(&project, "cheat");
    project.then(&[BUG, WEAKEN]);
    blocked(cheat.stop(), "total");
    cheat.stop().says("NOT done");
    project.then(&["git checkout -q .; echo 'exit 77' >> shop.sh"]).run("check").exits(1);
    project.then(&["git checkout -q .; echo >> done.toml"]).run("check --approved").exits(1);

    let counts = stats(&project, "");
    let wanted = json!({ "ticks": 5, "done": 1, "not_done": 2, "blocked": 2, "gave_up": 1, "refused": 1, "cheats": 2 });
    for (name, count) in wanted.as_object().unwrap() {
        for group in [&counts, &counts["repositories"][0], &counts["hosts"][0]] {
            assert_eq!(group[name], *count, "{name} in {counts:#}");
        }
    }
    assert_eq!(counts["repositories"][0]["name"], json!(project.outside.join("remote.git")));
    assert_eq!(counts["time_to_done"]["count"], 1);
    assert_eq!([&counts["criteria"][0]["name"], &counts["criteria"][0]["failed"]], [&json!("tests"), &json!(4)]);
    let by_harness = counts["harnesses"].as_array().unwrap().iter().map(|group| json!([group["name"], group["ticks"]]));
    assert_eq!(Value::from_iter(by_harness), json!([[null, 1], ["claude", 4]]));
    project.run("stats").exits(0).says("1 give-up, 1 refusal, 2 cheats caught").says("claude");

    for (flags, ticks) in [
        ("--harness claude", 4),
        ("--repository remote.git", 5),
        ("--repository . --contract .", 5),
        ("--repository git@git.example:other.git", 0),
        ("--host elsewhere", 0),
        ("--since 2d --signer DEFAULT", 5),
    ] {
        assert_eq!(stats(&project, flags)["ticks"], ticks, "{flags}");
        assert_eq!(logged(&project, flags).len(), ticks, "{flags}");
    }
    for (flags, count) in [("--cheats", 2), ("--conversation honest", 2), ("--events --harness claude", 1)] {
        assert_eq!(logged(&project, flags).len(), count, "{flags}");
    }
}

fn a_contract_is_counted_as_one_in_all_clones_and_work_trees(store: &Store) {
    let project = store.hold(Project::done());
    project.write("a.json", "{").write("api/a.json", "{").write("api/done.toml", ONE_FILE).published();
    project.write("named.toml", format!("name = 'own'\n{ONE_FILE}"));
    project.sh("git clone -q ../remote.git ../clone; git worktree add -q ../side");
    for contract in [".", "../clone", "../side", "api", "../side/api", "named.toml"] {
        project.run(&format!("check {contract}")).exits(1);
    }
    for flags in ["", "--since 1m"] {
        let criteria = stats(&project, flags)["criteria"].take();
        let failed = criteria.as_array().unwrap().iter().map(|row| json!([row["contract"], row["failed"]]));
        assert_eq!(Value::from_iter(failed), json!([["remote", 3], ["api", 2], ["own", 1]]));
    }
    for contract in [".", "../side", "remote"] {
        assert_eq!(stats(&project, &format!("--contract {contract}"))["ticks"], 3);
    }
    assert_eq!(logged(&project, "--contract side").len(), 1);
}

fn flaky_is_two_results_on_the_same_evidence(store: &Store) {
    let command = "[check.tests]\nprobe = 'command'\nrun = ['sh', 'tests/coin.sh']\n";
    for contract in [command, CHECK] {
        let project = store.hold(Project::shop(contract));
        project.write("tests/coin.sh", "[ ! -e \"$HOME/unlucky\" ] && [ ! -s broken ]").run("approve --yes").exits(0);
        let flaky = || {
            let count = stats(&project, "")["criteria"][0]["flaky"].as_u64().unwrap();
            assert_eq!(project.run("log --checks").stdout.contains("  flaky"), count > 0, "{contract}");
            count
        };
        for content in ["", "one way", "", "another way", ""] {
            project.write("broken", content).run("check").exits(i32::from(!content.is_empty()));
        }
        assert_eq!(flaky(), 0, "two failures that each had a cause");
        project.write("../unlucky", "").run("check").exits(1);
        project.run("check").exits(1);
        assert_eq!(flaky(), 1, "{contract}");
    }
}

/// Records real ticks again, as of some seconds ago. Each is a conversation, whether it is done, and its age.
fn record(project: &Project, ticks: impl IntoIterator<Item = (String, bool, i64)>) {
    let elsewhere = Project::new();
    let own = gate(&elsewhere);
    let samples = ["{", "{}"].map(|content| {
        let contract = Contract::load(&project.write("a.json", content).dir).unwrap();
        own.sample(&own.tick(&contract).run_blocking().unwrap(), "/work").unwrap()
    });
    let (gate, now) = (gate(project), Timestamp::now());
    for (conversation, is_done, age) in ticks {
        let mut origin = Origin::default();
        (origin.branch, origin.conversation) = (Some(conversation.clone()), Some(conversation));
        gate.record_sample(
            &samples[usize::from(is_done)],
            &origin,
            (now - SignedDuration::from_secs(age)).try_into().unwrap(),
        )
        .unwrap();
    }
}

fn a_period_is_counted_exactly_and_the_same_after_a_reindex(store: &Store) {
    // Every 20 minutes for three days. The periods end between two, and so at every part of an hour.
    let project = store.hold(Project::done());
    record(&project, (0..216).rev().map(|step| ((step / 3).to_string(), step % 3 == 0, step * 1200)));
    let all = stats(&project, "");
    let times = logged(&project, "-n 1000").into_iter().map(|tick| tick["time"].as_str().unwrap().parse().unwrap());
    let times: Vec<Timestamp> = times.collect();
    for steps in [1, 2, 3, 4, 50, 72, 73, 200, 216] {
        let since = format!("--since {}m", steps * 20 - 5);
        let counts = stats(&project, &since);
        let start: Timestamp = counts["since"].as_str().unwrap().parse().unwrap();
        let counted = times.iter().filter(|&&time| time >= start).count();
        assert_eq!(counts["ticks"], counted, "{since}");
        // From a day up, the first hour is taken whole.
        assert!(counted == steps || steps > 72 && (steps..=steps + 3).contains(&counted), "{since}: {counted}");
        assert_eq!(logged(&project, &format!("{since} -n 1000")).len(), steps, "{since}");
    }
    assert_eq!(stats(&project, "--since 9d")["hosts"], all["hosts"]);

    store.sql(&project, "UPDATE tallies SET count = 1").unwrap();
    project.run("ledger reindex").exits(0);
    assert_eq!(stats(&project, ""), all);
}

fn the_time_to_done_runs_from_a_conversations_first_block(store: &Store) {
    let project = store.hold(Project::done());
    let mut ticks = vec![("at once".to_owned(), true, 10), ("never".into(), false, 99_000)];
    for (number, took) in [60, 60, 120, 120, 300, 300, 600, 600, 3600, 86_000].into_iter().enumerate() {
        ticks.extend([(false, took), (false, took / 2), (true, 0)].map(|(done, age)| (number.to_string(), done, age)));
    }
    ticks.sort_by_key(|(_, _, age)| std::cmp::Reverse(*age));
    record(&project, ticks);
    let wanted = json!({ "count": 10, "median_seconds": 300, "p90_seconds": 3600 });
    assert_eq!(stats(&project, "")["time_to_done"], wanted);
}

fn a_conversations_time_runs_on_past_a_check_or_an_approval(store: &Store) {
    let project = store.hold(Project::done()).approved();
    let (agent, count) = (Agent::new(&project, "a"), || stats(&project, "")["time_to_done"]["count"].clone());
    for (number, spoil, mend) in [
        (1, "echo { > a.json", "echo {} > a.json; donegate check"),
        (2, "echo '# New.' >> done.toml", "donegate approve --yes"),
        // The stop also ends the work that no conversation began, so the later check takes no time.
        (3, "echo { > a.json; ! donegate check", "echo {} > a.json"),
    ] {
        project.sh(spoil);
        blocked(agent.stop(), "");
        project.sh(mend);
        silent(agent.stop());
        project.run("check").exits(0);
        assert_eq!(count(), number, "{mend}");
    }
}

#[test]
fn a_clock_that_went_back_does_not_reorder_the_log() {
    let project = Project::done();
    record(&project, [("a".into(), true, 10), ("b".into(), false, 9000)]);
    assert_eq!(logged(&project, "-n 1")[0]["verdict"], "not-done");
    assert_eq!(logged(&project, "--since 1h")[0]["verdict"], "done");
}

#[test]
fn a_clock_that_was_days_ahead_moves_no_other_entry() {
    let project = Project::done();
    record(&project, [("a".into(), false, -900_000), ("b".into(), true, 7200), ("c".into(), true, 10)]);
    assert_eq!(stats(&project, "--since 10m")["done"], 1);
    assert_eq!(logged(&project, "--since 10m").len(), 1);
    assert_eq!(logged(&project, "")[2]["verdict"], "not-done");
}

#[test]
fn entries_that_were_written_with_no_index_are_caught_up_with() {
    let project = Project::done();
    project.sh("donegate check; donegate check");
    let drops = ["indexed", "facts", "terms", "tallies", "unfinished"].map(|table| format!("DROP TABLE {table};"));
    project.ledger().execute_batch(&drops.concat()).unwrap();
    project.sh("donegate check");
    assert_eq!(stats(&project, "")["done"], 3);
    project.sh("donegate check");
    assert_eq!(logged(&project, "").len(), 4);
}
