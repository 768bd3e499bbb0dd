//! Seeded damage to everything that is read: no panic, and no false done.

use std::cell::Cell;

use proptest::{collection::vec, prelude::*, sample::Index};
use serde_json::{Value, json};

use crate::support::{Project, Run, seeded};

/// Runs `test` on copies of `original` with bytes changed, cut, repeated or added.
fn damaged(cases: u32, original: &[u8], test: impl Fn(&[u8]) -> Result<(), TestCaseError>) {
    let awkward = prop::sample::select(vec![
        "\"",
        "'",
        "\n",
        "${",
        "[",
        "{",
        "\\",
        "\0",
        "é",
        "-1",
        "99999999999999999999",
        "null",
        "*",
        "\u{FEFF}",
    ]);
    let edits = vec((0..5, any::<Index>(), 1..30_usize, any::<u8>(), awkward), 1..3);
    let property = |edits: Vec<(i32, Index, usize, u8, &str)>| {
        let mut bytes = original.to_vec();
        for (kind, at, length, byte, text) in edits {
            let start = at.index(bytes.len() + 1);
            let range = start..bytes.len().min(start + length);
            match kind {
                0 => bytes.get_mut(start).into_iter().for_each(|old| *old = byte),
                1 => drop(bytes.drain(range)),
                2 => drop(bytes.splice(start..start, bytes[range].to_vec())),
                3 => drop(bytes.splice(start..start, text.bytes())),
                _ => bytes.truncate(start),
            }
        }
        test(&bytes)
    };
    seeded(cases).run(&edits, property).unwrap();
}

fn statements(receipt: &str) -> Vec<Value> {
    receipt.lines().map(crate::support::receipt::statement).collect()
}

/// Exit 0, or an orderly refusal.
fn is_done(run: &Run) -> Result<bool, TestCaseError> {
    prop_assert!(matches!(run.code, Some(0..=3)) && !run.stderr.contains("panicked"), "{run:?}");
    Ok(run.code == Some(0))
}

#[test]
fn contracts() {
    const CONTRACT: &str = "name = 'n'\nvars = { v = 'é' }\nlimits = { time = '50s', memory = '64MiB' }
        # Damage here changes nothing.
        [check.a]\nprobe = 'file-parse'\npath = '${v}/a.json'\nstable = 2
        allow = { read = ['a/**'], http = ['https://a.invalid'], run = [['true']] }
        [check.b]\nprobe = 'file-parse'\nneeds = ['a']\nretry = { for = '1s' }\npath = 'b.json'\n";
    let (whole, broken) = (Project::new(), Project::new());
    whole.write("é/a.json", "{}").write("b.json", "{}").contract(CONTRACT).run("check").exits(0);
    broken.write("é/a.json", "{").write("b.json", "{");
    let passed = Cell::new(0);
    damaged(400, CONTRACT.as_bytes(), |bytes| {
        // A damaged contract may still be a sound one. It must then still tell good work from bad.
        if is_done(&whole.contract(bytes).run("check"))? {
            passed.set(passed.get() + 1);
            prop_assert!(!is_done(&broken.contract(bytes).run("check"))?, "{}", bytes.escape_ascii());
        }
        Ok(())
    });
    assert!((10..200).contains(&passed.get()), "{} of 400 were done", passed.get());
}

#[test]
fn receipts() {
    let project = Project::done();
    let key = donegate::PublicKey::from_pem(&project.sh("donegate key show")).unwrap();
    let verifier = donegate::Verifier::new([key]);
    for (content, code) in [("{}", 0), ("{", 1)] {
        project.write("a.json", content).run("check --receipt receipt").exits(code);
        let receipt = project.read("receipt");
        assert_eq!(verifier.verify(&receipt).is_ok(), code == 0);
        damaged(1000, receipt.as_bytes(), |bytes| {
            // Damage to a blank or to the key's hint leaves the signed statements as they were.
            if let Ok(tick) = verifier.verify(&String::from_utf8_lossy(bytes)) {
                prop_assert_eq!((content, statements(&tick.receipt())), ("{}", statements(&receipt)));
            }
            Ok(())
        });
    }
}

#[test]
fn bundles() {
    let project = Project::done();
    project.run("check --bundle bundle").exits(0);
    let gate = donegate::Gate::builder().home(&project.home).open().unwrap();
    let verifier = donegate::Verifier::new(gate.trusted_keys().unwrap());
    let replay = |text: &str| donegate::block_on(gate.replay(text, &verifier));
    let text = project.read("bundle");
    let original = replay(&text).unwrap();
    assert!(original.tick().is_done() && original.is_confirmed("a"));

    // The probe is most of the bundle, so each part is damaged in its turn.
    let bundle: Value = serde_json::from_str(&text).unwrap();
    let parts = ["receipt", "contract", "contents", "probes"].map(|part| bundle[part].to_string());
    for part in parts.iter().chain([&text]) {
        let (before, after) = text.split_once(part).unwrap();
        damaged(25, part.as_bytes(), |bytes| {
            let damaged = format!("{before}{}{after}", String::from_utf8_lossy(bytes));
            match replay(&damaged) {
                Ok(replayed) => {
                    prop_assert_eq!(statements(&replayed.tick().receipt()), statements(&original.tick().receipt()));
                    let damaged: Value = serde_json::from_str(&damaged).unwrap();
                    for part in ["contract", "contents", "probes"] {
                        prop_assert!(damaged[part] == bundle[part], "other {part} were confirmed");
                    }
                }
                Err(error) => prop_assert!(matches!(error, donegate::Error::Refused(_)), "{error}"),
            }
            Ok(())
        });
    }
}

#[test]
fn hook_payloads() {
    let project = Project::new();
    project.contract("[check.a]\nprobe = 'git-remote'").run("approve --yes").exits(0);
    let payload = json!({ "session_id": "s", "hook_event_name": "Stop", "cwd": project.dir, "stop_hook_active": true, "last_assistant_message": "Done é" });
    let project = project.with_env("CLAUDE_PROJECT_DIR", payload["cwd"].as_str().unwrap());
    damaged(100, payload.to_string().as_bytes(), |bytes| {
        project.write("../payload", bytes);
        let run = Run::of(
            project.donegate("hook --budget 1000").stdin(std::fs::File::open(project.path("../payload")).unwrap()),
        );
        prop_assert!(
            run.code == Some(0)
                && (run.json()["decision"] == "block"
                    || run.json()["systemMessage"].as_str().is_some_and(|text| text.contains("NOT done"))),
            "{run:?}"
        );
        Ok(())
    });
}

#[test]
fn logs_and_checked_files() {
    let project = Project::new();
    let gate = donegate::Gate::builder().home(&project.home).open().unwrap();
    let never_done = |keys: String, original: &[u8]| {
        let contract = donegate::Contract::load(&project.contract(format!("check.a = {{ {keys} }}")).dir).unwrap();
        damaged(60, original, |bytes| {
            project.write("input", bytes);
            let tick = gate.tick(&contract).run_blocking().unwrap();
            prop_assert!(tick.verdict() == donegate::Verdict::NotDone, "{}", tick.feedback());
            Ok(())
        });
    };
    for format in crate::probes::tool_log::FORMATS {
        let log = crate::probes::tool_log::log(
            format,
            &[("search", json!({ "query": "deploy" }), "https://a.example/é", 0)],
            "I ran deploy: https://a.example/é",
        );
        never_done(
            "probe = 'tool-log', log = 'input', require = [{ tool = 'deploy' }], urls_must_be_fetched = true".into(),
            log.as_bytes(),
        );
    }
    for (format, text) in [
        ("jsonc", "{\"a\": [1, \"é\\n\"], /* b */ \"c\": {}}"),
        ("yaml", "a: &x [1, é]\nb: *x\n---\n- |\n  c\n"),
        ("toml", "a = [1, 'é']\n[b]\nc = 2026-01-01\n"),
        ("csv", "a;b\n1;\"é\n\"\"\"\n"),
        ("xml", "<!DOCTYPE a [<!ENTITY e 'é'>]><a b='1'>&e;<c/></a>"),
        ("front-matter", "---\na: [é]\n---\n"),
    ] {
        never_done(
            format!("probe = 'file-parse', path = 'input', format = '{format}', expect = {{ '$..*' = 'never' }}"),
            text.as_bytes(),
        );
    }
}
