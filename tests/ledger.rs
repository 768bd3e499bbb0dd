//! What is particular to a ledger in a file. `team/conformance.rs` has what holds for either store.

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
    project.sh("donegate check; donegate check; donegate check");
    project
}

#[test]
fn replace_is_no_way_round_the_triggers() {
    let project = three_ticks();
    let ledger = project.ledger();
    for (table, columns) in [
        ("entries", "sequence, digest, signature, statement"),
        ("results", "sequence, position, digest, signature, statement"),
        ("evidence", "digest, body"),
    ] {
        let sql = format!("REPLACE INTO {table} ({columns}) SELECT {columns} FROM {table}");
        let refusal = ledger.execute(&sql, []).unwrap_err();
        assert_eq!(refusal.sqlite_error_code(), Some(rusqlite::ErrorCode::ConstraintViolation), "{sql}");
    }
    project.run("ledger verify").exits(0).says("3 entries");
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
