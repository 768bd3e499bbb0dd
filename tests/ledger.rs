//! The ledger's own constraints, and `ledger verify`.

use rusqlite::{Connection, params};
use serde_json::Value;

use crate::support::{Project, Run, sha256, signal};

pub fn statement(ledger: &Connection, source: &str) -> Value {
    let text: String = ledger
        .query_row(&format!("SELECT statement FROM {source} ORDER BY sequence DESC"), [], |row| row.get(0))
        .unwrap();
    serde_json::from_str(&text).unwrap()
}

/// Appends with raw SQL, as well as anyone could without the key, and rolls back.
pub fn insert(ledger: &Connection, mut entry: Value, results: &[Value]) -> Result<(), String> {
    let transaction = ledger.unchecked_transaction().unwrap();
    let (last, previous): (i64, String) = ledger
        .query_row("SELECT max(sequence), digest FROM entries", [], |row| Ok((row.get(0)?, row.get(1)?)))
        .unwrap();
    (entry["predicate"]["sequence"], entry["predicate"]["previous"]) = ((last + 1).into(), previous.into());
    let insert = || {
        for (position, result) in (0..).zip(results) {
            transaction.execute(
                "INSERT INTO results VALUES (?, ?, ?, x'00', ?)",
                params![last + 1, position, sha256(result.to_string()), result.to_string()],
            )?;
        }
        transaction.execute("INSERT INTO entries VALUES (?, 'digest', x'00', ?)", params![last + 1, entry.to_string()])
    };
    insert().map(drop).map_err(|error| error.to_string())
}

fn three_ticks() -> Project {
    let project = Project::done();
    project.sh("donegate check; donegate check --receipt ../second");
    project.write("a.json", "{").run("check --receipt ../third").exits(1);
    project
}

#[test]
fn raw_sql_cannot_insert_a_done_that_lacks_its_passes() {
    let project = three_ticks();
    let ledger = project.ledger();
    let attempt = |status: Option<&str>, required: bool, result_tick: &str| {
        let (mut verdict, mut result) = (statement(&ledger, "entries"), statement(&ledger, "results"));
        (result["predicate"]["tick"], result["predicate"]["status"], result["predicate"]["required"]) =
            (result_tick.into(), status.into(), required.into());
        let predicate = &mut verdict["predicate"];
        (predicate["tick"], predicate["verdict"]) = ("new".into(), "done".into());
        (predicate["checks"][0]["result"], predicate["checks"][0]["required"]) =
            (sha256(result.to_string()).into(), required.into());
        insert(&ledger, verdict, &Vec::from_iter(status.map(|_| result)))
    };
    assert_eq!(
        attempt(Some("pass"), true, "new"),
        Ok(()),
        "the control: only a signature tells this one from a real tick"
    );
    for status in ["fail", "blocked", "not-run"] {
        assert!(attempt(Some(status), true, "new").unwrap_err().contains("done needs a pass"));
    }
    assert!(attempt(Some("pass"), false, "new").unwrap_err().contains("done needs a pass"));
    assert!(attempt(Some("pass"), true, "another").unwrap_err().contains("its own results"));
    assert!(attempt(None, true, "new").unwrap_err().contains("its own results"));
}

#[test]
fn raw_sql_cannot_change_or_delete_a_row() {
    let project = three_ticks();
    let ledger = project.ledger();
    for (table, column, columns) in [
        ("entries", "digest", "sequence, digest, signature, statement"),
        ("results", "digest", "sequence, position, digest, signature, statement"),
        ("evidence", "body", "digest, body"),
    ] {
        for sql in [
            format!("DELETE FROM {table}"),
            format!("UPDATE {table} SET {column} = 'x'"),
            format!("REPLACE INTO {table} ({columns}) SELECT {columns} FROM {table}"),
        ] {
            assert_eq!(
                ledger.execute(&sql, []).unwrap_err().sqlite_error_code(),
                Some(rusqlite::ErrorCode::ConstraintViolation),
                "{sql}"
            );
        }
    }
    project.run("ledger verify").exits(0).says("3 entries");
}

/// What someone who owns the file can do.
fn tamper(project: &Project, sql: &str) {
    let ledger = project.ledger();
    let drops: String = ledger
        .query_row(
            "SELECT group_concat('DROP TRIGGER ' || name, ';') FROM sqlite_schema WHERE type = 'trigger'",
            [],
            |row| row.get(0),
        )
        .unwrap();
    ledger.execute_batch(&format!("PRAGMA foreign_keys = OFF; {drops}; {sql}")).unwrap();
}

#[test]
fn verify_names_the_first_row_that_was_edited_removed_or_reordered() {
    for (sql, says) in [
        ("UPDATE entries SET statement = replace(statement, 'not-done', 'done')", "entry 3: its signature"),
        (
            "UPDATE results SET statement = replace(statement, 'JSON', 'YAML') WHERE sequence >= 2",
            "entry 2: a statement",
        ),
        ("DELETE FROM entries WHERE sequence = 2", "entry 2 was removed"),
        ("DELETE FROM entries WHERE sequence = 3", "entry 3 was removed"),
        ("DELETE FROM results WHERE sequence = 2", "entry 2: the verdict covers 1"),
        (
            "UPDATE entries SET sequence = -sequence WHERE sequence < 3; UPDATE entries SET sequence = 3 + sequence WHERE sequence < 0",
            "entry 1: it was signed as entry 2",
        ),
        ("UPDATE evidence SET body = '{}' WHERE rowid = 2", "entry 3: the evidence"),
    ] {
        let project = three_ticks();
        tamper(&project, sql);
        project.run("ledger verify").exits(1).says(says);
    }
}

#[test]
fn a_forged_done_is_not_shown_as_one() {
    let project = three_ticks();
    tamper(&project, "UPDATE entries SET statement = replace(statement, 'not-done', 'done')");
    for command in ["status", "log", "show"] {
        project.run(command).exits(1).says("ledger verify");
    }
}

#[test]
fn an_anchor_shows_a_tail_that_was_cut_off() {
    let project = three_ticks();
    project.run("ledger verify --anchor ../second --anchor ../third").exits(0);
    tamper(&project, "DELETE FROM entries WHERE sequence = 3; DELETE FROM results WHERE sequence = 3");
    project.run("ledger verify --anchor ../second").exits(0);
    project.run("ledger verify --anchor ../third").exits(1).says("cut off");
    project.run("check").exits(1);
    project.run("ledger verify --anchor ../third").exits(1).says("rewritten");
}

#[test]
fn a_newer_or_foreign_ledger_is_refused_untouched() {
    let project = three_ticks();
    project.write("a.json", "{}").ledger().execute_batch("PRAGMA user_version = 1000").unwrap();
    let before = std::fs::read(project.home.join("ledger.db")).unwrap();
    project.run("check").exits(3).says("upgrade donegate");
    project.run("ledger verify").exits(1).says("upgrade donegate");
    assert_eq!(std::fs::read(project.home.join("ledger.db")).unwrap(), before);
    project.write("../state/ledger.db", "").run("check").exits(3).says("not a donegate ledger");
}

#[test]
fn log_filters_and_shows_a_strip_for_each_check() {
    let project = Project::new();
    project.contract("name = 'n'\n[check]\nflaky = { probe = 'file-parse', path = 'a.json' }\nnever = { probe = 'file-parse', path = 'b.json', optional = true }");
    for content in ["{}", "{", "{}", "{", "{}"] {
        project.write("a.json", content).run("check").exits(i32::from(content == "{"));
    }
    project.run("log --checks").exits(0).says("flaky  ✓✗✓✗✓  3/5  flaky").says("never  ✗✗✗✗✗  0/5  never passed");
    for (flags, count) in [
        ("", 5),
        ("-n 2", 2),
        ("--verdict done", 3),
        ("--unmet flaky", 2),
        ("--contract n --since 1h", 5),
        ("--contract .", 5),
        ("--contract m", 0),
        ("--since 1ms", 0),
        ("--signer x", 0),
    ] {
        assert_eq!(
            project.run(&format!("log --format json {flags}")).json().as_array().unwrap().len(),
            count,
            "{flags}"
        );
    }
    let oldest = project.run("log --format json").json()[4]["tick"].as_str().unwrap()[..8].to_owned();
    project.run(&format!("show {oldest}")).exits(0).says("entry 1").says("read a.json → 2 B");
    project.run("show zz").exits(2);
}

#[test]
fn log_goes_past_a_bad_entry_and_names_it() {
    let project = three_ticks();
    tamper(&project, "UPDATE results SET statement = replace(statement, 'JSON', 'YAML') WHERE sequence = 2");
    let run = project.run("log --format json").exits(1).says("entry 2 of the ledger");
    assert_eq!(run.json().as_array().unwrap().len(), 2);
}

#[test]
fn a_lost_key_or_ledger_is_not_replaced_in_silence() {
    let project = three_ticks();
    project.sh("mv ../state/keys/default.pem ../lost");
    for command in ["check", "approve --yes", "key show"] {
        project.run(command).exits(3).says("restore it from a backup");
    }
    assert!(!project.home.join("keys/default.pem").exists());
    project.sh("mv ../lost ../state/keys/default.pem; donegate ledger verify; rm ../state/ledger.db*");
    project.run("ledger verify").exits(1).says("there is no ledger");
}

#[test]
fn a_locked_ledger_is_named_and_a_signal_ends_the_wait() {
    use std::io::{BufRead, BufReader};
    let runs = [
        ("check", false),
        ("check", true),
        ("check --approved", true),
        ("check --approved done.toml", true),
        ("item close 7 --as verifier", true),
    ];
    for lock in ["BEGIN IMMEDIATE", "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE"] {
        for (command, is_interrupted) in runs {
            let project = Project::done();
            project
                .sh("donegate check; donegate approve --yes; donegate item open 7 --title a; donegate item resolve 7 --as fixer");
            let holder = project.ledger();
            holder.execute_batch(lock).unwrap();
            let mut check = project.spawn(command);
            let said = BufReader::new(check.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
            assert!(said.contains("waiting for another program to unlock"), "{said}");
            if is_interrupted {
                signal(&check, rustix::process::Signal::INT);
                assert_eq!(Run::wait(check).exits(130).stdout, "");
            } else {
                drop(holder);
                Run::wait(check).exits(0);
            }
        }
    }
}
