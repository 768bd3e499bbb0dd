//! Closure by a second identity.

use serde_json::{Value, json};

use crate::{
    ledger::{insert, statement},
    support::{ONE_FILE, Project},
};

const TESTS: &str = "[check.tests]\nprobe = 'command'\nrun = ['test', '-f', 'fixed']";

fn opened(contract: &str) -> Project {
    let project = Project::done();
    project.contract(contract).run("item open 7 --title Broken").exits(0);
    project
}

#[test]
fn an_item_closes_only_on_a_second_identitys_done_tick() {
    let project = opened(TESTS);
    let refused = |arguments: &str, says| drop(project.run(&format!("item {arguments}")).exits(1).says(says));
    refused("open 7 --title Again", "exists");
    refused("close 7 --as verifier", "resolve it first");
    refused("resolve 8 --as fixer", "no such item");
    project.run("item resolve 7 --as ' '").exits(2);
    project.run("item resolve 7 --as earlier").exits(0);
    project.run("item resolve 7 --as Fixer --root-cause 'A typo'").exits(0);
    refused("close 7 --as verifier", "verdict of done");
    project.write("fixed", "").sh("cp ../state/keys/fixer.pem ../state/keys/alias.pem");
    for name in ["fixer", "FIXER", "alias", "earlier"] {
        refused(&format!("close 7 --as {name}"), "a fixer cannot verify");
    }
    project.contract(TESTS.replace("'-f', ", ""));
    refused("close 7 --as verifier", "changed since it was pinned");
    project.contract(TESTS).run("item close 7 --as verifier").exits(0);
    refused("resolve 7 --as fixer", "closed");

    let list = project.run("item list --format json").json();
    assert_eq!(list["totals"], json!({ "open": 0, "resolved": 0, "closed": 1, "refused": 9 }));
    assert_eq!(list["items"][0]["evidence"], json!([{ "kind": "TEST", "check": "tests" }]));
    project.run("item show 7").says("fixed by fixer, verified by verifier").says("A typo").says("was refused");
    project.run("ledger verify").exits(0);
}

#[test]
fn closing_needs_a_required_test_or_reproduction() {
    let project = opened(&format!("{ONE_FILE}{TESTS}\noptional = true"));
    project.write("fixed", "").run("item resolve 7 --as fixer").exits(0);
    project.run("item close 7 --as verifier").exits(1).says("TEST or REPRO");
}

#[test]
fn raw_sql_cannot_record_a_self_verified_fixerless_or_evidenceless_closure() {
    let project = opened(TESTS);
    let ledger = project.write("fixed", "").ledger();
    let tick = |flags: &str| project.run(&format!("check --format json {flags}")).json()["tick"].clone();
    let early = tick("--as verifier");
    let verifier = statement(&ledger, "entries")["predicate"]["signer"].clone();
    let step = |step: &str, signer: &Value, proof: &Value| {
        let predicate =
            json!({ "item": "7", "step": step, "signer": signer, "proof": proof, "time": "2026-01-01T00:00:00Z" });
        insert(&ledger, json!({ "predicateType": "urn:donegate:item:v1", "predicate": predicate }), &[])
            .err()
            .unwrap_or_default()
    };
    assert!(step("close", &verifier, &early).contains("no fixer"));
    for name in [Value::Null, "".into(), " ".into(), "Fixer".into(), "fixer ".into()] {
        assert!(
            step("resolve", &json!({ "name": name, "key": verifier["key"] }), &Value::Null).contains("constraint"),
            "{name}"
        );
    }

    project.run("item resolve 7 --as fixer").exits(0);
    let fixer = statement(&ledger, "entries")["predicate"]["signer"].clone();
    let nonce: String =
        ledger.query_row("SELECT digest FROM entries WHERE step = 'resolve'", [], |row| row.get(0)).unwrap();
    let (own, unbound, good) = (
        tick(&format!("--as fixer --nonce {nonce}")),
        tick("--as verifier"),
        tick(&format!("--as verifier --nonce {nonce}")),
    );
    project.write("other.toml", "[check.a]\nprobe = 'command'\nrun = ['true']");
    let other = tick(&format!("other.toml --as verifier --nonce {nonce}"));

    assert_eq!(step("close", &verifier, &good), "", "the control");
    assert!(step("close", &fixer, &own).contains("a fixer cannot"));
    assert!(step("close", &json!({ "name": "alias", "key": fixer["key"] }), &own).contains("a fixer cannot"));
    for proof in [&Value::Null, &early, &unbound, &own] {
        assert!(step("close", &verifier, proof).contains("after the fix"), "{proof}");
    }
    assert!(step("close", &verifier, &other).contains("that the item pins"));
}
