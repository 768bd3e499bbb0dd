//! Several servers on one ledger, while they and the database are killed.

use std::{
    collections::BTreeSet,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use rustix::process::Signal;
use serde_json::Value;

use super::{Team, stats};
use crate::{
    harness::serve::Server,
    support::{Project, client::ask, eventually},
};

const TICKS: usize = 10_000;
const CLIENTS: usize = 64;
const FAULTS: usize = 19;

#[test]
#[ignore = "long, and needs PostgreSQL"]
fn every_answered_tick_is_there_once_whatever_is_killed() {
    let mut team = Team::start();
    let project = team.join(Project::done()).approved();
    let mut replicas = [(); 3].map(|()| Server::start(&project, ""));
    let addresses = Mutex::new(replicas.each_ref().map(|replica| replica.address.clone()));
    let answered: Mutex<Vec<Value>> = Mutex::default();
    let count = || answered.lock().unwrap().len();
    let started = Instant::now();

    thread::scope(|scope| {
        for client in 0..CLIENTS {
            let (addresses, answered) = (&addresses, &answered);
            scope.spawn(move || {
                // The time only keeps a broken test from hanging.
                let goes_on = |_: &usize| count() < TICKS && started.elapsed() < Duration::from_secs(900);
                for attempt in (client..).take_while(goes_on) {
                    let address = addresses.lock().unwrap()[attempt % 3].clone();
                    let body = format!(r#"{{"nonce": "{client} {attempt}"}}"#);
                    if let Some(answer) = ask(&address, "POST /v1/ticks", "Bearer token", &body) {
                        assert_eq!(answer.status, 200, "a replica that lives rides out a restart: {}", answer.body);
                        answered.lock().unwrap().push(answer.body.parse().unwrap());
                    }
                }
            });
        }
        for fault in 1..=FAULTS {
            eventually("more ticks are answered", || count() >= fault * TICKS / (FAULTS + 1));
            if fault % 4 == 0 {
                team.server.stop(if fault % 8 == 0 { Signal::INT } else { Signal::QUIT });
                team.server.start_again();
            } else {
                replicas[fault % 3].process.0.kill().unwrap();
                replicas[fault % 3] = Server::start(&project, "");
                addresses.lock().unwrap()[fault % 3] = replicas[fault % 3].address.clone();
            }
        }
    });

    let answered = answered.into_inner().unwrap();
    let rows = team.sql("SELECT tick || ' ' || digest FROM entries WHERE tick IS NOT NULL");
    let recorded = BTreeSet::from_iter(rows.lines());
    for tick in &answered {
        let verdict = tick["receipt"].as_str().unwrap().lines().last().unwrap().parse::<Value>().unwrap();
        let payload = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, verdict["payload"].as_str().unwrap());
        let row = format!("{} {}", tick["tick"].as_str().unwrap(), crate::support::sha256(payload.unwrap()));
        assert!(recorded.contains(&*row), "{row} was answered, and is not there");
    }
    let requests = team.sql("SELECT count(DISTINCT parsed(statement) #>> '{predicate,nonce}') FROM entries");
    assert_eq!(requests, recorded.len().to_string(), "a request is there twice");
    assert!(answered.len() >= TICKS);
    assert_eq!(stats(&project, "")["done"], recorded.len());
    project.run("ledger verify").exits(0).says(&format!("{} entries", recorded.len() + 1));
    println!("{} ticks were answered, and {} recorded", answered.len(), recorded.len());
}
