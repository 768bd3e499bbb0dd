//! `serve` when its ledger, its disk or its client misbehaves, and a client when its server does.

use std::{io::Write, net::TcpStream};

use rustix::process::Signal;

use super::{approved, serve::Server, verdicts};
use crate::support::{
    ONE_FILE, Project, eventually, signal,
    site::{Site, reply},
};

fn health(server: &Server) -> u16 {
    server.send("GET /v1/health", "", "").0
}

#[test]
fn a_tick_goes_to_the_ledger_that_is_there_now() {
    let project = approved();
    project.sh("cp ../state/ledger.db ../backup");
    let server = Server::start(&project, "");
    for replace in ["cp ../backup ../new; mv ../new ../state/ledger.db", "cp ../backup ../state/ledger.db"] {
        assert_eq!([server.tick("{}").0, server.tick("{}").0], [200; 2]);
        project.sh(replace);
        let (_, tick) = server.tick("{}");
        assert_eq!(project.run("log --format json").json()[0]["tick"], tick["tick"]);
        project.run("ledger verify").exits(0).says("2 entries");
    }
    project.sh("rm ../state/ledger.db*");
    assert_eq!((health(&server), server.tick("{}").0), (503, 409));
}

#[test]
fn a_gate_that_is_kept_open_follows_its_ledger_too() {
    let project = Project::done();
    project.sh("donegate check; cp ../state/ledger.db ../backup");
    let gate = donegate::Gate::builder().home(&project.home).open().unwrap();
    let tick = || gate.tick(&donegate::Contract::load(&project.dir).unwrap()).run_blocking().unwrap();
    let _ = (tick(), tick());
    project.sh("mv ../state/ledger.db ../old.db; mv ../backup ../state/ledger.db");
    assert!(tick().is_done());
    project.run("ledger verify").exits(0).says("2 entries");
    drop(gate);
    project.sh("mv ../old.db ../state/ledger.db");
    project.run("ledger verify").exits(0).says("3 entries");
}

#[test]
fn a_locked_ledger_holds_up_only_the_ticks() {
    let project = approved();
    let server = Server::start(&project, "");
    let holder = project.ledger();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    std::thread::scope(|scope| {
        let tick = scope.spawn(|| server.tick("{}").0);
        eventually("it is in", || server.get("/metrics").contains("ticks_in_flight 1"));
        for _ in 0..20 {
            assert_eq!(server.get("/v1/ticks"), "[]");
            server.get("/v1/contracts");
            server.get("/v1/health");
        }
        holder.execute_batch("ROLLBACK").unwrap();
        assert_eq!(tick.join().unwrap(), 200);
    });
}

#[test]
fn ticks_that_still_wait_at_a_shutdown_are_recorded() {
    let project = Project::new();
    project.contract(format!("{ONE_FILE}retry = {{ for = '5m', every = '50ms' }}")).run("approve --yes").exits(0);
    let mut server = Server::start(&project, "--max-running 1");
    std::thread::scope(|scope| {
        let accepted = [(); 3].map(|()| scope.spawn(|| server.tick("{}").0));
        eventually("all are in", || server.get("/metrics").contains("ticks_in_flight 3"));
        // The second signal cuts the wait short.
        eventually("they are answered", || {
            signal(&server.process.0, Signal::TERM);
            accepted.iter().all(|tick| tick.is_finished())
        });
        assert_eq!(accepted.map(|tick| tick.join().unwrap()), [200; 3]);
    });
    server.process.0.wait().unwrap();
    assert_eq!(verdicts(&project), ["not-done"; 3]);
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_server_that_starts_on_a_full_disk_says_so_and_recovers() {
    let project = approved();
    let script = "mkdir ../disk; mount -t tmpfs -o size=1m none ../disk; cp -a ../state/. ../disk
        cat /dev/zero > ../disk/filler || true
        DONEGATE_TOKEN=token DONEGATE_HOME=../disk exec donegate serve --listen 127.0.0.1:0";
    let server = Server::of(project.command("unshare").args(["--mount", "sh", "-ec", script]));
    assert_eq!((health(&server), server.tick("{}").0), (503, 500));
    std::fs::remove_file(format!("/proc/{}/root{}/disk/filler", server.process.0.id(), project.outside.display()))
        .unwrap();
    assert_eq!((health(&server), server.tick("{}").0), (200, 200));
}

#[test]
#[ignore = "waits out a timeout"]
fn a_client_that_never_reads_loses_its_connection() {
    let server = Server::start(&approved(), "");
    let mut client = TcpStream::connect(&server.address[7..]).unwrap();
    client.set_write_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
    let request = b"GET /v1/openapi.json HTTP/1.1\r\nhost: a\r\nauthorization: Bearer token\r\n\r\n";
    let error = std::iter::repeat_with(|| client.write_all(request)).find_map(Result::err).unwrap();
    assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
#[ignore = "waits out a timeout"]
fn a_client_gives_up_on_a_server_that_falls_silent() {
    let project = approved();
    let contracts = Server::start(&project, "").get("/v1/contracts");
    let stuck = Site::new(move |request| {
        if request.path != "/v1/contracts" {
            std::thread::sleep(std::time::Duration::MAX);
        }
        reply(200, &[], &contracts)
    });
    let ask = |site: &Site, flags| project.spawn(&format!("check --server {} --key ../key.pem {flags}", site.url));
    let asked = [
        (ask(&stuck, "--timeout 1s"), "raise --timeout"),
        (ask(&stuck, ""), "has not answered for 15 seconds"),
        (ask(&Site::silent(), ""), "has not answered for 15 seconds"),
    ];
    for (check, says) in asked {
        crate::support::Run::wait(check).exits(3).says(says);
    }
}
