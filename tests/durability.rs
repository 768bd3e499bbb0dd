//! A verdict that was shown is in the ledger, and a tick that cannot be recorded is never done.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
    time::Instant,
};

use proptest::strategy::{Strategy, ValueTree};

use crate::support::{BINARY, Project, Run, seeded};

/// The probe that loads fastest, so that most of a run is the ledger's part.
const QUICK: &str = "[check.a]\nprobe = 'git-remote'\nrepo = 'missing'";

fn recorded(project: &Project) -> BTreeSet<String> {
    project.run("ledger verify").exits(0);
    project
        .run("log --format json -n 100000")
        .exits(0)
        .json()
        .as_array()
        .unwrap()
        .iter()
        .map(|tick| tick["tick"].to_string())
        .collect()
}

fn kill_at_random(kills: usize) {
    let project = Project::new();
    project.contract(QUICK).run("check").exits(1);
    let started = Instant::now();
    project.run("check").exits(1);
    let (whole, mut runner) = (started.elapsed(), seeded(1));
    let (mut shown, mut killed) = (BTreeSet::new(), 0);
    // Killing every run before it shows anything would prove nothing, so some of each are needed.
    for round in 0.. {
        if killed >= kills && shown.len() >= kills / 4 {
            break;
        }
        assert!(round < kills * 50, "{killed} runs were killed, and {} showed a verdict", shown.len());
        let mut check = project.spawn("check --format json");
        let mut stdout = BufReader::new(check.stdout.take().unwrap());
        if round % 4 == 0 {
            // The worst moment, which chance seldom hits: just as the verdict comes out.
            stdout.fill_buf().unwrap();
        } else {
            std::thread::sleep(whole.mul_f64((0.0..1.5_f64).new_tree(&mut runner).unwrap().current()));
        }
        check.kill().unwrap();
        let run = Run::wait(check);
        assert!(matches!(run.code, None | Some(1)), "{run:?}");
        killed += usize::from(run.code.is_none());
        let verdict = std::io::read_to_string(stdout).unwrap();
        if !verdict.is_empty() {
            shown.insert(serde_json::from_str::<serde_json::Value>(&verdict).unwrap()["tick"].to_string());
        }
    }
    let recorded = recorded(&project);
    println!("{killed} kills, {} verdicts shown, {} recorded", shown.len(), recorded.len());
    assert!(recorded.is_superset(&shown));
}

#[test]
fn kills_at_random_moments_lose_nothing() {
    kill_at_random(40);
}

#[test]
#[ignore = "long"]
fn a_thousand_kills_lose_nothing() {
    kill_at_random(1000);
}

#[test]
fn thirty_two_processes_share_a_new_state_folder() {
    let project = Project::cold();
    project
        .write("p.wasm", wat::parse_str(include_str!("guests/bare.wat")).unwrap())
        .contract("[check.a]\nprobe = './p.wasm'");
    let checks: Vec<_> = (0..32).map(|_| project.spawn("check --format json")).collect();
    let shown: BTreeSet<String> =
        checks.into_iter().map(|check| Run::wait(check).exits(3).json()["tick"].to_string()).collect();
    assert_eq!((shown.len(), &shown), (32, &recorded(&project)));
}

#[test]
fn a_state_folder_that_cannot_be_made_gives_no_verdict() {
    let mut project = Project::done();
    project.home = project.path("a.json/state");
    assert_eq!(project.run("check --receipt receipt").exits(3).says("DONEGATE_HOME").stdout, "");
    assert!(!project.path("receipt").exists());
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_full_or_read_only_disk_gives_no_verdict_and_loses_nothing() {
    let project = Project::done();
    let script = "mkdir ../disk; mount -t tmpfs -o size=1m none ../disk; cp -a ../state/. ../disk; export DONEGATE_HOME=../disk
        refused() { donegate check > ../shown && exit 9; [ $? = 3 ] && [ ! -s ../shown ] && donegate log | grep -q done; }
        donegate check
        for free in 0 32 36 40 48; do
            cat /dev/zero > ../disk/filler || truncate -s -${free}K ../disk/filler
            refused || exit 8
            rm ../disk/filler
        done
        mount -o remount,ro ../disk; refused || exit 7; mount -o remount,rw ../disk
        donegate check; donegate ledger verify";
    Run::of(project.command("unshare").args(["--mount", "sh", "-ec", script])).exits(0).says("2 entries");
}

#[test]
fn a_read_only_state_folder_gives_no_verdict() {
    let project = Project::cold();
    // Root may write anywhere, so it runs this as nobody.
    let is_root = rustix::process::geteuid().is_root();
    std::fs::copy(BINARY, project.outside.join("donegate")).unwrap();
    project.contract(QUICK).sh("chmod 777 ..");
    let run = |script: &str| {
        let mut command = project.command("sh");
        Run::of(if is_root { command.uid(65534).gid(65534) } else { &mut command }.args(["-c", script]))
    };
    run("../donegate check").exits(1);
    let refused = run("chmod -R a-w ../state; ../donegate check");
    let listed = run("../donegate log; chmod -R u+w ../state");
    assert_eq!(refused.exits(3).says("ledger").stdout, "");
    assert_eq!(listed.stdout.lines().count(), 1);
}
