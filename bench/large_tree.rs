//! A repository of 50,000 files, against `git status` in it.

use std::{fs, process::Command, time::Duration};

use anyhow::{Result, ensure};

use crate::measure::{Bench, Row, commands, side_by_side, time};

const FILES: usize = 50_000;
const FOLDERS: usize = 200;
const EDITS: u32 = 30;
const STATUS: &str = "`git status`";

pub fn rows(bench: &Bench) -> Result<Vec<Row>> {
    for index in 0..FILES {
        fs::create_dir_all(bench.path(&format!("{}", index % FOLDERS)))?;
        bench.write(&format!("{}/{index}.json", index % FOLDERS), format!("{index:1000}\n"))?;
    }
    bench.write_checks("file.toml", 1, |_| "probe = 'file-parse'\npath = '0/0.json'".into())?;
    for (name, count) in [("command.toml", 1), ("commands.toml", 8)] {
        bench.write_checks(name, count, |index| format!("probe = 'command'\nrun = ['true', '{index}']"))?;
    }
    bench.write("done.toml", "skip_unchanged_turns = true\n[check.never]\nprobe = 'command'\nrun = ['false']")?;
    bench.commit()?;
    // Neither git nor donegate trusts the times of a file that was written just now.
    time(&mut bench.command("sync"))?;
    std::thread::sleep(Duration::from_secs(3));

    let status = || time(&mut bench.command("git status"));
    let check =
        |name: &str| commands(15, bench.command(&format!("donegate check {name}")), bench.command("git status"));
    time(&mut bench.command("donegate approve --yes"))?;
    let stop = side_by_side(15, || unchanged_stop(bench), status)?;
    let mut rows = vec![
        Row::time("A stop that changed nothing, 50,000 files", STATUS, stop, 2.0),
        Row::time("One file check in that tree", STATUS, check("file.toml")?, None),
        Row::time("Eight trivial commands in that tree", STATUS, check("commands.toml")?, 5.0),
    ];

    let mut edits = 0;
    let mut after_edit = |contract: &str| {
        edits += 1;
        bench.write(&format!("{}/{}.json", edits * 997 % FOLDERS, edits * 997), "edited\n")?;
        time(&mut bench.command(&format!("donegate check {contract}")))
    };
    let edited = side_by_side(15, || after_edit("commands.toml"), status)?;
    rows.push(Row::time("Those eight after a one-line edit", STATUS, edited, None));

    let before = ledger_size(bench)?;
    (0..EDITS).try_for_each(|_| after_edit("command.toml").map(drop))?;
    let growth = (ledger_size(bench)? - before) / f64::from(EDITS);
    rows.push(Row::memory("The ledger's growth for such an edit, with one command", "its goal", [growth, 20e3], 1.0));
    Ok(rows)
}

/// The prompt is not timed.
fn unchanged_stop(bench: &Bench) -> Result<f64> {
    time(&mut hook(bench, "--start", "UserPromptSubmit")?)?;
    // With this flag, a block is a failure.
    let seconds = time(&mut hook(bench, "--exit-code", "Stop")?)?;
    let log = bench.command("donegate status").output()?;
    ensure!(String::from_utf8(log.stdout)?.contains("never-run"), "the stop ran a tick");
    Ok(seconds)
}

fn hook(bench: &Bench, flag: &str, event: &str) -> Result<Command> {
    let payload = serde_json::json!({ "session_id": "a", "cwd": bench.path(""), "hook_event_name": event });
    bench.write("state/payload", payload.to_string())?;
    let mut hook = bench.command(&format!("donegate hook {flag}"));
    hook.stdin(fs::File::open(bench.path("state/payload"))?);
    Ok(hook)
}

fn ledger_size(bench: &Bench) -> Result<f64> {
    Ok(fs::metadata(bench.path("state/ledger.db"))?.len() as f64)
}
