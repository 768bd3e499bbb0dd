//! What is particular to a ledger on a server: roles, TLS, formats, and losing the connection.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    process::{Command, Stdio},
    sync::{Arc, Mutex},
    thread,
};

use rustix::process::Signal;

use super::{Team, logged, stats};
use crate::{
    docs::blocks,
    harness::{
        hook::{blocked, claude},
        serve::Server,
    },
    support::{Daemon, Project, Run, checkout, database::PASSWORD, eventually, signal, site::closed_address},
};

fn check_at(project: &Project, url: &str) -> Run {
    let run = Run::of(project.donegate("check").env("DONEGATE_LEDGER", url));
    assert!(!run.stderr.contains("s3cr"), "{}", run.stderr);
    run
}

#[test]
fn a_bad_address_is_named_without_its_password_and_gives_no_verdict() {
    let project = Project::done();
    let closed = format!("postgres://gate:s3cret@{}/team", closed_address());
    for (url, code, says) in [
        ("/srv/ledger.db", 2, "DONEGATE_LEDGER must be a URL such as"),
        ("mysql://gate:s3cret@localhost/team", 2, "postgres://"),
        ("postgres://gate:s3cr/et@localhost/team", 2, "%2F"),
        (&format!("{closed}?sslmod=require"), 2, "did you mean `sslmode`"),
        (&format!("{closed}?sslmode=s3cret"), 2, "DONEGATE_LEDGER"),
        (&format!("{closed}?schema=a\";b"), 2, "lower-case letters"),
        (&closed, 3, "refused"),
    ] {
        assert_eq!(check_at(&project, url).exits(code).says(says).stdout, "");
    }
    assert!(!project.home.join("ledger.db").exists());
    check_at(&project, "").exits(0);

    project.run("approve --yes").exits(0);
    let project = project.with_env("DONEGATE_LEDGER", closed);
    blocked(project.feed("hook", claude(&project).to_string()), "cannot read the ledger postgres://gate@127");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_command_is_told_the_address_and_no_file_is_made() {
    let team = Team::start();
    let project = team.join(Project::new());
    project.case("command", "run = ['sh', '-c', '! printenv DONEGATE_LEDGER']", "pass");
    assert!(!project.home.join("ledger.db").exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_needs_only_a_schema_and_a_machine_only_the_documented_grants() {
    let (team, project) = (Team::start(), Project::done());
    let guest = team.server.plain_role("machine", "ledger");
    check_at(&project, &guest).exits(3).says("the role must own the database");
    team.sql("CREATE SCHEMA lent AUTHORIZATION machine");
    check_at(&project, &format!("{guest}?schema=lent")).exits(0);

    check_at(&project, &team.url).exits(0);
    team.sql(&blocks(checkout().join("docs/team.md"), "sql")[0]);
    let machine = Project::done();
    machine.sh(&format!("donegate check; donegate ledger push {guest}"));
    let machine = machine.with_env("DONEGATE_LEDGER", &guest);
    machine.sh("donegate approve --yes; donegate check --approved; donegate log; donegate stats");
    for sql in ["ALTER TABLE donegate.entries DISABLE TRIGGER USER", "DROP TABLE donegate.results"] {
        Run::of(Command::new("psql").args(["-X", "-c", sql, &guest])).exits(1).says("must be owner");
    }

    team.server.sql("CREATE DATABASE latin OWNER team ENCODING 'LATIN1' TEMPLATE template0");
    check_at(&project, &team.url.replace("/ledger", "/latin")).exits(3).says("UTF-8");
    check_at(&project, &team.url.replace("s3cr", "s3crr")).exits(3).says("password authentication failed");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_is_held_to_the_named_authority() {
    let (team, project) = (Team::start(), Project::done());
    project.write("ca.pem", &team.server.ca).write("other.pem", crate::support::site::certified("localhost").0);
    let full = format!("{}?sslmode=verify-full", team.url);
    check_at(&project, &format!("{full}&sslrootcert=ca.pem")).exits(0);
    let by_number = full.replace("localhost", "127.0.0.1");
    for url in [format!("{}?sslrootcert=other.pem", team.url), format!("{by_number}&sslrootcert=ca.pem"), full] {
        check_at(&project, &url).exits(3).says("certificate");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn format_1_opens_whole_and_a_newer_one_is_refused_untouched() {
    let team = Team::start();
    let fixture = checkout().join("tests/fixtures/postgres-1");
    let restore = ["-Xq", "-v", "ON_ERROR_STOP=1", &team.url, "-f"];
    Run::of(Command::new("psql").args(restore).arg(fixture.join("dump.sql"))).exits(0);
    let project = team.join(Project::done());
    project.sh(&format!("for key in '{}'/*.pem; do donegate key trust \"$key\"; done", fixture.display()));
    project.run("ledger verify").exits(0).says("9 entries");
    project.run("check").exits(0);
    assert_eq!(stats(&project, "")["done"], 4);

    team.sql("UPDATE donegate_format SET version = 1000");
    project.run("check").exits(3).says("upgrade donegate");
    assert_eq!(team.sql("SELECT count(*), max(version) FROM entries, donegate_format"), "10|1000");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn verify_sees_a_column_that_no_longer_says_what_its_statement_does() {
    let team = Team::start();
    let project = team.join(Project::done());
    project.sh("donegate check; donegate check");
    team.sql("SET session_replication_role = replica; UPDATE entries SET path = '/hidden' WHERE sequence = 2");
    project.run("ledger verify").exits(1).says("entry 2: a column was edited");
}

/// What becomes of the next commit.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Arrives,
    IsLost,
    ItsAnswerIsLost,
}

/// Stands between us and the server. Gives the URL that goes through it.
fn unreliable(team: &Team, fate: Arc<Mutex<Fate>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, own) = (team.server.port.clone(), listener.local_addr().unwrap().port().to_string());
    let url = format!("{}?sslmode=disable", team.url.replace(&port, &own));
    thread::spawn(move || {
        for client in listener.incoming() {
            let (server, fate) = (TcpStream::connect(format!("127.0.0.1:{port}")).unwrap(), fate.clone());
            thread::spawn(move || relay(client.unwrap(), server, &fate));
        }
    });
    url
}

fn relay(mut client: TcpStream, mut server: TcpStream, fate: &Mutex<Fate>) {
    let (mut answers, mut back) = (server.try_clone().unwrap(), client.try_clone().unwrap());
    thread::spawn(move || std::io::copy(&mut answers, &mut back));
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = client.read(&mut buffer) {
        let is_commit = buffer[..length].ends_with(b"COMMIT\0");
        let fate = if is_commit { std::mem::replace(&mut *fate.lock().unwrap(), Fate::Arrives) } else { Fate::Arrives };
        if fate != Fate::Arrives {
            client.shutdown(Shutdown::Both).unwrap();
        }
        if fate == Fate::IsLost || server.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = server.shutdown(Shutdown::Write);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_that_is_lost_or_whose_answer_is_lost_is_recorded_once() {
    let (team, fate) = (Team::start(), Arc::new(Mutex::new(Fate::Arrives)));
    let project = Project::done().with_env("DONEGATE_LEDGER", unreliable(&team, fate.clone()));
    project.run("log").exits(0);
    let mut entries = 0;
    for (number, lost) in [Fate::IsLost, Fate::ItsAnswerIsLost].into_iter().enumerate() {
        let item = format!("item open {number} --title t");
        for command in ["approve --yes", &item, "check --receipt ../receipt"] {
            *fate.lock().unwrap() = lost;
            project.run(command).exits(0).says("trying again");
            entries += 1;
            assert_eq!(team.sql("SELECT count(*) FROM entries"), entries.to_string(), "{command}");
        }
        project.run("ledger verify --anchor ../receipt").exits(0);
    }
    assert_eq!(stats(&project, "")["ticks"], 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn health_says_whether_a_tick_could_be_recorded() {
    let mut team = Team::start();
    let project = team.join(Project::done()).approved();
    let server = Server::start(&project, "");
    let health = || server.send("GET /v1/health", "", "").0;
    assert_eq!((health(), server.tick("{}").0), (200, 200));

    team.server.stop(Signal::INT);
    assert_eq!(health(), 503);
    let (status, refusal) = server.tick("{}");
    assert!(status == 500 && !refusal.to_string().contains(PASSWORD), "{status} {refusal}");
    team.server.start_again();
    assert_eq!((health(), server.tick("{}").0), (200, 200));

    team.server.stop(Signal::QUIT);
    team.server.start_again();
    assert_eq!((health(), server.tick("{}").0), (200, 200), "old connections say nothing of the server");

    let cut_off = "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE usename = 'team'";
    for (breaks, mends) in [
        ("REVOKE INSERT ON entries FROM team", "GRANT INSERT ON entries TO team"),
        ("ALTER ROLE team SET default_transaction_read_only = on", "ALTER ROLE team RESET ALL"),
    ] {
        team.sql(breaks);
        team.sql(cut_off);
        assert_eq!((health(), server.tick("{}").0), (503, 500), "{breaks}");
        team.sql(mends);
        assert_eq!(health(), 200, "{mends}");
    }
    assert_eq!(logged(&project, "").len(), 3);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_held_lock_holds_up_only_the_ticks_and_a_signal_ends_the_wait() {
    let team = Team::start();
    let project = team.join(Project::done()).approved();
    let server = Server::start(&project, "");
    let hold = "SELECT donegate.lock_ledger(); SELECT pg_sleep(600)";
    let mut psql = Command::new("psql");
    let _holder =
        Daemon(psql.args(["-Xc", hold, &team.url]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    eventually("it is held", || team.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == "1");

    thread::scope(|scope| {
        let ticks = [(); 3].map(|()| scope.spawn(|| server.tick("{}").0));
        let mut check = project.spawn("check");
        let said = BufReader::new(check.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        assert!(said.contains("waiting for another program to unlock"), "{said}");
        signal(&check, Signal::INT);
        assert_eq!(Run::wait(check).exits(130).stdout, "");
        assert_eq!(server.get("/v1/ticks"), "[]");
        team.sql("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND granted");
        assert_eq!(ticks.map(|tick| tick.join().unwrap()), [200; 3]);
    });
    project.run("ledger verify").exits(0).says("4 entries");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_began_on_a_new_ledger_reads_only_a_few_rows_for_each_tick() {
    const TICKS: usize = 400;
    let team = Team::start();
    let project = team.join(Project::shop("[check.a]\nprobe = 'text-search'\npath = 'a.txt'\ntext = 'one'")).approved();
    let server = Server::start(&project, "");
    for _ in 0..TICKS {
        assert_eq!(server.tick("{}").0, 200);
    }
    // A session reports what it has read as it ends.
    team.sql("SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE usename = 'team'");
    let read = team.sql(
        "SELECT (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes) + (SELECT sum(seq_tup_read) FROM pg_stat_user_tables)",
    );
    assert!((TICKS..30 * TICKS).contains(&read.parse().unwrap()), "{read} rows");
}
