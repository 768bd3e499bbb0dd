//! Bundles, and `replay`.

use serde_json::{Value, json};

use crate::support::{
    HAZARDS, ONE_FILE, Project, Run, gzip,
    receipt::{decode, encode, statement},
    sha256,
};

/// Replays on another machine: another state folder, and no program at all on PATH.
pub fn replay_elsewhere(bundle: &str, key: &str) -> Run {
    let elsewhere = Project::new().with_env("PATH", "/nonexistent");
    elsewhere.write("bundle", bundle).write("key.pem", key).run("replay bundle --key key.pem")
}

#[test]
fn all_ten_built_ins_replay_after_their_world_is_gone() {
    let project = Project::new();
    let (blog, arguments) = crate::tick::published(&project);
    let log = r#"[{"role": "assistant", "content": "Done"}]"#;
    let contract = project.read("blog/done.toml")
        + "
        [check.command]\nprobe = 'command'\nrun = 'echo $$'\nstdout = { non_empty = true }
        [check.red-green]\nprobe = 'red-green'\nrun = ['cat', 'fix']\nrevert = 'fix'\nred_output = 'fix'
        [check.search]\nprobe = 'text-search'\npath = 'content'\ntext = 'Hello'
        [check.quotes]\nprobe = 'quotes'\npath = 'digest.md'\nsources = 'content/*.md'
        [check.log]\nprobe = 'tool-log'\nlog = 'log'\nforbid = 'rm'
        [check.chance]\nprobe = './h.wasm'\nhazard = 'chance'\nallow = { read = 'ok.txt' }
        [check.advisory]\nprobe = 'file-parse'\npath = 'missing.json'\noptional = true";
    project
        .write("blog/done.toml", contract)
        .write("blog/fix", "")
        .write("blog/log", log)
        .write("blog/digest.md", "> its readers can read it");
    project
        .write("blog/h.wasm", HAZARDS)
        .write("blog/ok.txt", "")
        .run(&format!("check {arguments} --bundle ../bundle"))
        .exits(0);
    let (bundle, key) = (project.read("../bundle"), project.sh("donegate key show"));
    drop((project, blog));
    assert_eq!(replay_elsewhere(&bundle, &key).exits(0).stdout.matches("confirmed").count(), 12);
    replay_elsewhere(&bundle, &Project::new().sh("donegate key show")).exits(1).says("no trusted key");
}

#[test]
fn changed_evidence_and_forgeries_with_the_true_key_are_caught() {
    let project = Project::done();
    project.write("a.json", "{").run("check --bundle ../bundle").exits(1);
    let honest: Value = serde_json::from_str(&project.read("../bundle")).unwrap();
    let replay = |bundle: &Value| project.write("../edited", bundle.to_string()).run("replay ../edited").exits(1);
    replay(&honest).says("1 finding confirmed").says("is not-done");

    let mut changed = honest.clone();
    changed["contents"][sha256("{")] = encode("{}");
    replay(&changed).says("was changed");
    let mut weakened = honest.clone();
    weakened["contract"] = encode(ONE_FILE.replace("a.json", "b.json"));
    replay(&weakened).says("not the one that the tick ran");
    let mut newer = honest.clone();
    newer["donegate_bundle"] = 2.into();
    replay(&newer).says("upgrade donegate");

    let receipt: Vec<String> = serde_json::from_value(honest["receipt"].clone()).unwrap();
    let digest = statement(&receipt[0])["predicate"]["evidence"].clone();
    let evidence: Value = serde_json::from_slice(&decode(&honest["contents"][digest.as_str().unwrap()])).unwrap();
    let forge = |verdict, key: &str, value: Value, added: &[u8]| {
        let mut bundle = honest.clone();
        bundle["receipt"] = project
            .forge(&receipt, verdict, |result| {
                result[key] = value;
                result["status"] = if verdict == "done" { "pass" } else { "fail" }.into();
            })
            .into();
        (bundle["contents"][sha256(added)], bundle["probes"][sha256(added)]) = (encode(added), encode(gzip(added)));
        replay(&bundle)
    };
    forge(
        "done",
        "findings",
        json!([{ "name": "syntax", "passed": true, "expected": "JSON", "observed": "JSON" }]),
        b"",
    )
    .says("finding 1 is");
    forge("done", "runs", 1.into(), b"").says("the receipt says pass, and the replay says fail");
    forge("done", "findings", json!([]), b"").says("finding 1 is nothing");
    forge("done", "options", json!({ "path": "a.json", "format": "text" }), b"").says("other options");
    forge("done", "probe", json!({ "name": "file-parse", "builtin": true, "sha256": sha256(HAZARDS) }), HAZARDS)
        .says("not that built-in");
    let exchanges = evidence["exchanges"].as_array().unwrap();
    for (exchanges, says) in
        [(exchanges[..1].to_vec(), "has no answer to that"), ([&exchanges[..], &exchanges[..1]].concat(), "never asks")]
    {
        let evidence = json!({ "exchanges": exchanges }).to_string();
        forge("not-done", "evidence", sha256(&evidence).into(), evidence.as_bytes()).says(says);
    }
}
