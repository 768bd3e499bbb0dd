//! Receipts, and `verify`.

use std::fs;

use serde_json::Value;

use crate::support::{
    ONE_FILE, Project, Run,
    receipt::{decode, encode, signed_bytes, statement},
};

fn envelopes(project: &Project, flags: &str) -> Vec<String> {
    let run = project.run(&format!("check --receipt ../receipt {flags}"));
    assert!(matches!(run.code, Some(0 | 1)), "{run:?}");
    project.read("../receipt").lines().map(Into::into).collect()
}

fn verify(project: &Project, envelopes: &[String], flags: &str) -> Run {
    project.write("../edited", envelopes.join("\n")).run(&format!("verify ../edited {flags}"))
}

fn two_checks() -> Project {
    let project = Project::done();
    project.contract(format!("vars = {{ v = 'x' }}\n{ONE_FILE}{}", ONE_FILE.replace("check.a", "check.b")));
    project
}

#[test]
#[ignore = "needs openssl"]
fn every_envelope_verifies_with_openssl() {
    let project = two_checks();
    for envelope in envelopes(&project, "") {
        let envelope: Value = serde_json::from_str(&envelope).unwrap();
        project
            .write("message", signed_bytes(&decode(&envelope["payload"])))
            .write("signature", decode(&envelope["signatures"][0]["sig"]));
        let said = project.sh("donegate key show > key.pem; openssl pkeyutl -verify -pubin -inkey key.pem -rawin -in message -sigfile signature");
        assert_eq!(said, "Signature Verified Successfully");
    }
    assert_eq!(project.sh("openssl pkey -pubout -in ../state/keys/default.pem"), project.sh("donegate key show"));
}

#[test]
fn an_edited_dropped_repeated_swapped_or_borrowed_result_is_refused() {
    let project = two_checks();
    let (earlier, good) = (envelopes(&project, ""), envelopes(&project, ""));
    verify(&project, &good, "").exits(0);
    let pick = |indices: &[usize]| indices.iter().map(|&index| good[index].clone()).collect::<Vec<_>>();
    let mut edited: Value = serde_json::from_str(&good[0]).unwrap();
    edited["payload"] = encode(String::from_utf8(decode(&edited["payload"])).unwrap().replace("a.json", "b.json"));
    for (receipt, says) in [
        ([vec![edited.to_string()], pick(&[1, 2])].concat(), "envelope 1: its signature does not match"),
        (pick(&[0, 2]), "covers 2 results, and there are 1"),
        (pick(&[0, 0, 2]), "envelope 2: it is not the result"),
        (pick(&[0, 1, 1, 2]), "there are 3"),
        (pick(&[1, 0, 2]), "envelope 1"),
        (pick(&[0, 1]), "where a \"urn:donegate:verdict:v1\" belongs"),
        ([vec![earlier[0].clone()], pick(&[1, 2])].concat(), "another tick"),
        (project.forge(&good, "done", |result| result["status"] = "fail".into()), "its results make it not-done"),
        (Vec::new(), "empty"),
    ] {
        verify(&project, &receipt, "").exits(1).says(says);
    }
}

#[test]
fn only_the_given_key_nonce_contract_variables_and_age_will_do() {
    let (project, stranger) = (two_checks(), Project::new());
    let good = envelopes(&project, "--nonce n1");
    project.sh("donegate key show > ../key.pem; donegate key show --as other > ../other.pem");
    verify(&project, &good, "--key ../key.pem --nonce n1 --contract . --var v=x --max-age 5m").exits(0);
    verify(&project, &good, "--key ../other.pem").exits(1).says("no trusted key");
    verify(&stranger, &good, "").exits(1).says("no trusted key");
    verify(&stranger, &good, &format!("--key {}/key.pem", project.outside.display())).exits(0);
    verify(&project, &good, "--nonce n2").exits(1).says("nonce");
    verify(&project, &good, "--var v=y").exits(1).says("v = \"x\"");
    verify(&project, &good, "--max-age 1ms").exits(1).says("old");
    verify(&project, &envelopes(&project, "--var v=y"), "--contract .").exits(1).says("not \"x\"");
    verify(project.contract(ONE_FILE), &good, "--contract .").exits(1).says("another contract");
    verify(&project, &envelopes(project.write("a.json", "{"), ""), "")
        .exits(1)
        .says("authentic, but its verdict is not-done");
}

#[test]
fn a_receipt_survives_the_way_that_windows_saves_it() {
    let project = two_checks();
    let text = envelopes(&project, "").join("\r\n") + "\r\n";
    project.write("key.pem", crate::support::utf16(&project.sh("donegate key show").replace('\n', "\r\n")));
    project.write("saved", crate::support::utf16(&text)).run("verify saved --key key.pem").exits(0);
}

#[test]
fn statements_bind_what_decided_the_result() {
    let project = two_checks();
    let envelopes = envelopes(&project, "");
    let (result, verdict) = (statement(&envelopes[0]), statement(&envelopes[2]));
    assert_eq!(result["_type"], "https://in-toto.io/Statement/v1");
    assert_eq!(result["subject"][0]["digest"]["sha256"], result["predicate"]["evidence"]);
    assert_eq!(
        result["predicate"]["probe"]["sha256"],
        project.run("probe inspect file-parse --format json").json()["sha256"]
    );
    assert_eq!(result["predicate"]["grants"]["read"][0], result["predicate"]["options"]["path"]);
    assert_eq!(verdict["subject"][0]["digest"]["sha256"], crate::support::sha256(project.read("done.toml")));
    assert_eq!(verdict["predicate"]["root"], project.dir.to_str().unwrap());

    let mode = |path: &str| {
        std::os::unix::fs::PermissionsExt::mode(&fs::metadata(project.home.join(path)).unwrap().permissions()) & 0o777
    };
    assert_eq!([mode(""), mode("keys/default.pem"), mode("ledger.db")], [0o700, 0o600, 0o600]);
}

#[test]
fn any_valid_dsse_envelope_will_do() {
    let project = two_checks();
    let good = envelopes(&project, "--nonce '???>>>~~~'");
    let rewritten = |edit: fn(&mut Value)| {
        let each = good.iter().map(|line| {
            let mut envelope = serde_json::from_str(line).unwrap();
            edit(&mut envelope);
            format!("{envelope:#}")
        });
        each.collect::<Vec<_>>()
    };
    let edits: [fn(&mut Value); 4] = [
        |envelope| envelope["signatures"].as_array_mut().unwrap().insert(0, serde_json::json!({ "sig": "AAAA" })),
        |envelope| {
            envelope["signatures"].as_array_mut().unwrap().push(serde_json::json!({ "keyid": null, "sig": "?" }))
        },
        |envelope| (envelope["signatures"][0]["keyid"], envelope["more"]) = ("another name".into(), 1.into()),
        |envelope| {
            for pointer in ["/payload", "/signatures/0/sig"] {
                let text = envelope.pointer_mut(pointer).unwrap();
                *text = text.as_str().unwrap().replace('+', "-").replace('/', "_").replace('=', "").into();
            }
        },
    ];
    for edit in edits {
        verify(&project, &rewritten(edit), "").exits(0);
    }
    let forged =
        rewritten(|envelope| envelope["signatures"] = serde_json::json!([{ "sig": "AAAA" }, { "sig": "BBBB" }]));
    verify(&project, &forged, "").exits(1).says("no trusted key");
    verify(&project, &rewritten(|envelope| envelope["signatures"] = serde_json::json!([])), "")
        .exits(1)
        .says("0 signatures");
}

#[test]
fn an_open_variable_must_be_named_to_hold_a_receipt_to_its_contract() {
    let project = Project::done();
    let receipt = envelopes(project.contract(ONE_FILE.replace("a.json", "${v}.json")), "--var v=a --nonce n");
    verify(&project, &receipt, "--contract .").exits(1).says("--var v=VALUE");
    // As from a shell variable that is not set.
    verify(&project, &receipt, "--contract . --var v=").exits(1);
    verify(&project, &receipt, "--contract . --nonce n").exits(0).says("warning: the tick had v = \"a\"");
    for flags in ["--contract . --var v=a", ""] {
        verify(&project, &receipt, flags).exits(0);
    }
}

#[test]
fn a_bad_flag_leaves_no_old_record_to_be_believed() {
    let project = Project::done();
    project.run("check --receipt ../receipt --bundle ../bundle").exits(0);
    project.run("check --receipt ../receipt --help").exits(0);
    assert!(project.path("../receipt").exists());
    project.run("check --bogus --receipt ../receipt --bundle=../bundle --receipt a.json").exits(2);
    assert_eq!(["../receipt", "../bundle", "a.json"].map(|path| project.path(path).exists()), [false, false, true]);
}
