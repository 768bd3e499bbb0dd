//! The public API.

use std::sync::{Arc, Mutex};

use donegate::{Cancel, Capability, Check, Contract, Error, Gate, Progress, Reason, Status, Verdict, Verifier};

use crate::support::Project;

fn one(project: &Project, check: Check) -> Contract {
    Contract::builder("test", &project.dir).check(check).build().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn ticks_run_at_once_and_each_gets_its_own_answer() {
    let project = Project::done();
    let gate = Gate::builder().home(&project.home).identity("Embedder").open().unwrap();
    let contract = one(&project, Check::new("a", "file-parse").with("path", "${name}.json"));
    let ticks: Vec<_> = (0..40)
        .map(|index| {
            tokio::spawn(gate.tick(&contract).var("name", ["a", "b"][index % 2]).nonce(index.to_string()).run())
        })
        .collect();
    for (index, tick) in ticks.into_iter().enumerate() {
        let verifier = Verifier::new([gate.public_key().unwrap()]).contract(&contract).nonce(index.to_string());
        assert_eq!(verifier.verify(&tick.await.unwrap().unwrap().receipt()).is_ok(), index % 2 == 0);
    }
    project.run("ledger verify").exits(0).says("40 entries");
    assert!(
        gate.tick(&contract).var("name", "a").run_blocking().unwrap().is_done(),
        "the blocking call works inside a runtime too"
    );
}

#[test]
fn a_gate_caps_what_a_contract_grants() {
    let project = Project::done();
    let gate = Gate::builder().home(&project.home).deny(Capability::Read).open().unwrap();
    let tick = gate.tick(&Contract::find(&project.dir).unwrap()).run_blocking().unwrap();
    assert_eq!((tick.verdict(), tick.checks()[0].reason()), (Verdict::Blocked, Some(Reason::Denied)));
}

#[test]
fn progress_is_told_and_a_cancelled_tick_is_recorded_as_not_done() {
    let project = Project::new();
    let contract = one(
        &project,
        Check::new("a", "file-parse")
            .with("path", "a.json")
            .with("retry", serde_json::json!({ "for": "1h", "every": "1h" })),
    );
    let (cancel, seen) = (Cancel::new(), Arc::new(Mutex::new(Vec::new())));
    let (signal, events) = (cancel.clone(), seen.clone());
    let observe = move |progress: Progress<'_>| {
        events.lock().unwrap().push(format!("{progress:?}").split(' ').next().unwrap().to_owned());
        if let Progress::Retrying { .. } = progress {
            signal.cancel();
        }
    };
    let tick = Gate::builder()
        .home(&project.home)
        .open()
        .unwrap()
        .tick(&contract)
        .cancel_on(&cancel)
        .on_progress(observe)
        .run_blocking()
        .unwrap();
    assert_eq!(*seen.lock().unwrap(), ["Started", "Retrying", "Finished"]);
    assert_eq!((tick.verdict(), tick.checks()[0].status()), (Verdict::NotDone, Status::NotRun));
    project.run("log").says(&tick.id()[..12]);
}

#[tokio::test]
async fn dropping_a_tick_ends_its_commands() {
    let project = Project::new();
    let contract =
        one(&project, Check::new("a", "command").with("run", "echo $$ > ../new; mv ../new ../pids; sleep 600"));
    let tick = tokio::spawn(Gate::builder().home(&project.home).open().unwrap().tick(&contract).run());
    let pause = || tokio::time::sleep(std::time::Duration::from_millis(20));
    while !project.path("../pids").exists() {
        assert!(!tick.is_finished());
        pause().await;
    }
    tick.abort();
    tokio::task::spawn_blocking(move || {
        crate::support::eventually("the command has ended", || crate::probes::command::all_ended(&project))
    })
    .await
    .unwrap();
}

#[test]
fn a_contract_in_code_obeys_the_same_rules() {
    let project = Project::new();
    let builder = || Contract::builder("test", &project.dir);
    assert!(matches!(builder().build(), Err(Error::Contract(error)) if error.message().contains("no required check")));
    assert!(matches!(builder().check(Check::new("a", "x")).check(Check::new("a", "y")).build(), Err(Error::Usage(_))));
}
