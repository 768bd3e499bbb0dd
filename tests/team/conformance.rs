//! The rules of a ledger, on either store. `host/src/ledger/rules/tests.rs` has those of items.

use serde_json::Value;

use super::{Store, gate, logged, stats, trust};
use crate::support::{ONE_FILE, Project, Run, sha256};

on_both_stores! {
    raw_sql_cannot_insert_a_done_that_lacks_its_passes,
    raw_sql_cannot_fork_the_chain_or_add_to_a_tick,
    raw_sql_cannot_change_or_delete_a_row,
    verify_names_the_first_row_that_was_edited_removed_or_reordered,
    a_forged_done_is_not_shown_as_one,
    an_anchor_shows_a_tail_that_was_cut_off,
    log_filters_and_shows_a_strip_for_each_check,
    log_goes_past_a_bad_entry_and_names_it,
    an_unknown_key_is_shown_as_unverified_and_never_counts,
    a_rotated_key_still_counts_until_it_is_revoked,
    a_fixer_cannot_close_an_item_and_another_can,
    a_task_holds_until_it_is_done,
    any_text_is_kept_as_it_was_signed,
    processes_that_start_at_once_make_one_chain,
    ticks_of_one_gate_that_end_at_once_are_each_there_once,
}

fn three_ticks(store: &Store) -> Project {
    let project = store.hold(Project::done());
    project.sh("donegate check; donegate check --receipt ../second");
    project.write("a.json", "{").run("check --receipt ../third").exits(1);
    project
}

/// A fourth tick, as well as anyone could write it without the key.
struct Forgery {
    sequence: i64,
    verdict: Value,
    results: Vec<Value>,
}

impl Forgery {
    fn done(store: &Store, project: &Project, edit_result: impl FnOnce(&mut Value)) -> Self {
        let third = |table| store.sql(project, &format!("SELECT statement FROM {table} WHERE sequence = 3")).unwrap();
        let [mut verdict, mut result] = ["entries", "results"].map(|table| third(table).parse::<Value>().unwrap());
        (result["predicate"]["tick"], result["predicate"]["status"]) = ("new".into(), "pass".into());
        edit_result(&mut result["predicate"]);
        let said = &mut verdict["predicate"];
        (said["tick"], said["verdict"]) = ("new".into(), "done".into());
        (said["sequence"], said["previous"]) = (4.into(), sha256(third("entries")).into());
        said["checks"][0]["result"] = sha256(result.to_string()).into();
        said["checks"][0]["required"] = result["predicate"]["required"].clone();
        Self { sequence: 4, verdict, results: vec![result] }
    }

    fn insert(&self, store: &Store, project: &Project) -> Result<String, String> {
        let results = (0..).zip(&self.results).map(|(position, result)| self.row(store, Some(position), result));
        store.sql(project, &(results.collect::<String>() + &self.row(store, None, &self.verdict)))
    }

    /// A result's if it has a position, and else the entry's.
    fn row(&self, store: &Store, position: Option<i64>, statement: &Value) -> String {
        let (table, column, value) = match position {
            Some(position) => ("results", "position, ", format!("{position}, ")),
            None => ("entries", "", String::new()),
        };
        let (extra, extra_value) = match store {
            Store::File => ("digest", format!("'{}'", sha256(statement.to_string()))),
            Store::Server(_) => ("chain", "0".into()),
        };
        let (sequence, text) = (self.sequence, statement.to_string().replace('\'', "''"));
        format!(
            "INSERT INTO {table} (sequence, {column}{extra}, signature, statement)
            VALUES ({sequence}, {value}{extra_value}, '', '{text}');"
        )
    }
}

fn raw_sql_cannot_insert_a_done_that_lacks_its_passes(store: &Store) {
    let project = three_ticks(store);
    let refusal = |field: &str, value: Value| {
        Forgery::done(store, &project, |result| result[field] = value).insert(store, &project).unwrap_err()
    };
    for status in ["fail", "blocked", "not-run", "skipped"] {
        assert!(refusal("status", status.into()).contains("done needs a pass"), "{status}");
    }
    assert!(refusal("required", false.into()).contains("done needs a pass"));
    assert!(refusal("tick", "another".into()).contains("its own results"));
    assert!(refusal("name", "another".into()).contains("its own results"));

    let mut forgery = Forgery::done(store, &project, |_| ());
    let pass = forgery.results.remove(0);
    for results in [vec![], vec![pass.clone(), pass.clone()]] {
        forgery.results = results;
        assert!(forgery.insert(store, &project).unwrap_err().contains("its own results"));
    }

    // The control: only a signature tells this one from a real tick.
    forgery.results = vec![pass];
    forgery.insert(store, &project).unwrap();
    project.run("ledger verify").exits(1).says("entry 4: its signature");
    project.run("status").exits(1).says("ledger verify");
    let counts = stats(&project, "");
    assert_eq!([&counts["done"], &counts["unverified"]], [2, 1]);
}

fn raw_sql_cannot_fork_the_chain_or_add_to_a_tick(store: &Store) {
    let project = three_ticks(store);
    let sound = || Forgery::done(store, &project, |_| ());
    for (field, value) in [("previous", sha256("").into()), ("previous", Value::Null), ("sequence", 5.into())] {
        let mut forgery = sound();
        forgery.verdict["predicate"][field] = value;
        assert!(forgery.insert(store, &project).unwrap_err().contains("at the end of the chain"), "{field}");
    }
    for sequence in [3, 5] {
        let mut forgery = Forgery { sequence, ..sound() };
        forgery.verdict["predicate"]["sequence"] = sequence.into();
        assert!(forgery.insert(store, &project).unwrap_err().contains("comes once"), "{sequence}");
    }
    let late = Forgery { sequence: 3, ..sound() };
    let refusal = store.sql(&project, &late.row(store, Some(1), &late.results[0])).unwrap_err();
    assert!(refusal.contains("a result belongs to the next entry"), "{refusal}");
    project.run("ledger verify").exits(0).says("3 entries");
}

fn raw_sql_cannot_change_or_delete_a_row(store: &Store) {
    let project = three_ticks(store);
    for table in ["entries", "results", "evidence"] {
        for sql in [format!("DELETE FROM {table}"), format!("UPDATE {table} SET digest = 'x'")] {
            assert!(store.sql(&project, &sql).unwrap_err().contains("append-only"), "{sql}");
        }
        assert!(store.sql(&project, &format!("TRUNCATE {table} CASCADE")).is_err());
    }
    project.run("ledger verify").exits(0).says("3 entries");
}

fn verify_names_the_first_row_that_was_edited_removed_or_reordered(store: &Store) {
    let swap = "UPDATE entries SET sequence = -sequence WHERE sequence < 3;
        UPDATE entries SET sequence = 3 + sequence WHERE sequence < 0";
    let evidence = "UPDATE evidence SET body = '{}'
        WHERE EXISTS (SELECT 1 FROM results WHERE sequence = 3 AND statement LIKE '%' || evidence.digest || '%')";
    for (sql, says) in [
        ("UPDATE entries SET statement = replace(statement, 'not-done', 'done')", "entry 3: its signature"),
        (
            "UPDATE results SET statement = replace(statement, 'JSON', 'YAML') WHERE sequence >= 2",
            "entry 2: a statement",
        ),
        ("DELETE FROM entries WHERE sequence = 2", "entry 2 was removed"),
        ("DELETE FROM entries WHERE sequence = 3", "entry 3 was removed"),
        ("DELETE FROM results WHERE sequence = 2", "entry 2: the verdict covers 1"),
        (swap, "entry 1: it was signed as entry 2"),
        (evidence, "entry 3: the evidence"),
    ] {
        let project = three_ticks(store);
        store.tamper(&project, sql);
        project.run("ledger verify").exits(1).says(says);
    }
}

fn a_forged_done_is_not_shown_as_one(store: &Store) {
    let project = three_ticks(store);
    store.tamper(&project, "UPDATE entries SET statement = replace(statement, 'not-done', 'done')");
    for _ in 0..2 {
        for command in ["status", "log", "show"] {
            project.run(command).exits(1).says("ledger verify");
        }
        project.run("ledger reindex").exits(0);
    }
    assert_eq!(stats(&project, "")["done"], 2);
}

fn an_anchor_shows_a_tail_that_was_cut_off(store: &Store) {
    let project = three_ticks(store);
    project.run("ledger verify --anchor ../second --anchor ../third").exits(0);
    store.tamper(&project, "DELETE FROM entries WHERE sequence = 3; DELETE FROM results WHERE sequence = 3");
    project.run("ledger verify --anchor ../second").exits(0);
    project.run("ledger verify --anchor ../third").exits(1).says("cut off");
    project.write("a.json", "{}").sh("donegate check; donegate check");
    project.run("ledger verify --anchor ../third").exits(1).says("rewritten");

    let counts = stats(&project, "");
    assert_eq!([&counts["ticks"], &counts["done"]], [4, 4], "the index follows the chain as it is now");
}

fn log_filters_and_shows_a_strip_for_each_check(store: &Store) {
    let project = store.hold(Project::new());
    project.contract("name = 'n'\n[check]\nmixed = { probe = 'file-parse', path = 'a.json' }\nnever = { probe = 'file-parse', path = 'b.json', optional = true }");
    for content in ["{}", "{", "{}", "{", "{}"] {
        project.write("a.json", content).run("check").exits(i32::from(content == "{"));
    }
    project.run("log --checks").exits(0).says("mixed  ✓✗✓✗✓  3/5\n").says("never  ✗✗✗✗✗  0/5  never passed");
    let host = format!("--host {}", project.sh("uname -n"));
    for (flags, count) in [
        ("", 5),
        ("-n 2", 2),
        ("--verdict done", 3),
        ("--unmet mixed", 2),
        ("--unmet never --verdict done", 3),
        ("--contract n --since 1h", 5),
        ("--contract .", 5),
        ("--contract m", 0),
        ("--since 1ms", 0),
        ("--signer x", 0),
        (&host, 5),
        ("--host \"x' OR '1' = '1\"", 0),
        ("--repository .", 5),
        ("--harness claude", 0),
    ] {
        assert_eq!(logged(&project, flags).len(), count, "{flags}");
    }
    let oldest = logged(&project, "")[4]["tick"].as_str().unwrap()[..8].to_owned();
    project.run(&format!("show {oldest}")).exits(0).says("entry 1").says("read a.json → 2 B");
    project.run("show zz").exits(2);
}

fn log_goes_past_a_bad_entry_and_names_it(store: &Store) {
    let project = three_ticks(store);
    store.tamper(&project, "UPDATE results SET statement = replace(statement, 'JSON', 'YAML') WHERE sequence = 2");
    let run = project.run("log --format json").exits(1).says("entry 2 of the ledger");
    assert_eq!(run.json().as_array().unwrap().len(), 2);
}

fn an_unknown_key_is_shown_as_unverified_and_never_counts(store: &Store) {
    let first = store.hold(Project::done());
    first.sh("donegate approve --yes --as ada; donegate check --as ada; donegate item open 7 --title t --as ada");
    first.sh("donegate key show --as ada > ../ada.pem");
    let second = store.second_machine(&first);
    let nothing_counts = || {
        assert!(!second.run("log").exits(0).says("unverified").stdout.contains("  done  "));
        let listed = &logged(&second, "")[0];
        assert_eq!([&listed["verdict"], &listed["claims"]], ["unverified", "done"]);
        second.run(&format!("show {}", listed["tick"].as_str().unwrap())).exits(1).says("unverified");
        let counts = stats(&second, "");
        assert_eq!([&counts["ticks"], &counts["unverified"]], [0, 1]);
        second.run("status").exits(1).says("never-run");
        second.run("serve --listen 127.0.0.1:0").exits(2).says("not approved");
        second.run("item show 7").exits(2);
        second.run("ledger verify").exits(1).says("entry 1: no trusted key").says("3 unverified");
    };
    nothing_counts();

    second.run("key trust ../ada.pem").exits(0);
    second.run("status").exits(0);
    second.run("item show 7").exits(0);
    second.run("ledger verify").exits(0).says("3 entries");
    assert_eq!(stats(&second, "")["done"], 1);

    second.run("key revoke ada").exits(0);
    nothing_counts();
    second.run("key trust ../ada.pem").exits(0);
    second.run("check --approved").exits(0);
}

fn a_rotated_key_still_counts_until_it_is_revoked(store: &Store) {
    let project = store.hold(Project::done());
    project.sh("donegate approve --yes; donegate check --receipt ../receipt; donegate key show > ../old.pem");
    project.run("key revoke default").exits(2).says("key rotate");
    project.run("key rotate").exits(0).says("retired");
    assert_ne!(project.sh("donegate key show"), project.read("../old.pem").trim());
    project.sh("donegate check --approved; donegate verify ../receipt; donegate ledger verify");

    let other = store.second_machine(&project);
    trust(&other, &project, "new");
    assert_eq!(stats(&other, "")["unverified"], 1);

    project.run("key revoke ../old.pem").exits(0).says("revoked");
    project.run("verify ../receipt").exits(1).says("no trusted key");
    project.run("check --approved").exits(1).says("not approved");
}

fn a_fixer_cannot_close_an_item_and_another_can(store: &Store) {
    let project = store.hold(Project::new());
    project.contract("[check.a]\nprobe = 'command'\nrun = ['true']");
    project.sh("donegate item open 7 --title t; donegate item resolve 7 --as fixer");
    project.run("item close 7 --as fixer").exits(1).says("a fixer cannot verify");
    project.run("item close 7 --as verifier").exits(0);
    project.run("item show 7").exits(0).says("verified by verifier");
    project.run("ledger verify").exits(0).says("5 entries");
}

fn a_task_holds_until_it_is_done(store: &Store) {
    let project = store.hold(Project::done());
    project.write("job.toml", ONE_FILE.replace("a.json", "b.json")).run("task start job.toml -y").exits(0);
    project.run("key rotate").exits(0);
    project.run("check").exits(1).says("task:job/a");
    project.write("b.json", "{}").run("check").exits(0);
    project.run("task list").exits(0).says("no tasks");
}

fn any_text_is_kept_as_it_was_signed(store: &Store) {
    let project = store.hold(Project::new());
    let (awkward, deep) = (r#""\u0000 \\u0000 '; -- ? $1 é 😀""#, format!("{}1e308{}", "[".repeat(60), "]".repeat(60)));
    project.write("a.json", "{}").contract(format!(
        "[check.\"a'? $1 😀\"]\nprobe = 'file-parse'\npath = 'a.json'\nexpect = {{ '$.a' = {awkward}, '$.b' = {deep} }}"
    ));
    project.run("check --receipt ../receipt").exits(1);
    assert_eq!(project.run("show --receipt").exits(0).stdout, project.read("../receipt"));
    assert_eq!(logged(&project, "--unmet \"a'? $1 😀\"").len(), 1);
    project.run("ledger verify --anchor ../receipt").exits(0);
}

fn processes_that_start_at_once_make_one_chain(store: &Store) {
    let project = store.hold(Project::done());
    for check in Vec::from_iter((0..12).map(|_| project.spawn("check"))) {
        Run::wait(check).exits(0);
    }
    project.run("ledger verify").exits(0).says("12 entries");
    assert_eq!(stats(&project, "")["done"], 12);
}

fn ticks_of_one_gate_that_end_at_once_are_each_there_once(store: &Store) {
    let project = store.hold(Project::done());
    let (gate, contract) = (gate(&project), donegate::Contract::load(&project.dir).unwrap());
    let all = futures_util::future::try_join_all((0..300).map(|_| gate.tick(&contract).run()));
    let mut shown = Vec::from_iter(donegate::block_on(all).unwrap().iter().map(donegate::Tick::receipt));
    let history = gate.history(&donegate::TickFilter::new().limit(1000)).unwrap();
    let mut recorded = Vec::from_iter(history.iter().map(donegate::Tick::receipt));
    shown.sort();
    recorded.sort();
    assert!(shown == recorded);
    project.run("ledger verify").exits(0).says("300 entries");
}
