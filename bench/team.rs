//! A team's ledger: how many ticks it takes, and how fast it answers once it is long.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpListener,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, ensure};
use donegate::{Contract, Gate};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use crate::{
    client::ask,
    measure::{Bench, Row, commands, peak_memory, side_by_side, time},
    projects::{self, Project},
    story,
};

const CLIENTS: usize = 64;
const REPLICAS: usize = 3;

pub fn replicas(bench: &Bench) -> Result<Vec<Row>> {
    let postgres = Postgres::start(bench)?;
    let work = one_check()?;
    let serve = |ledger: &Ledger<'_>, count| {
        time(ledger.command("donegate approve --yes").current_dir(&work))?;
        let start = |_| Listening::start(ledger.command("donegate serve --listen 127.0.0.1:0").current_dir(&work));
        (0..count).map(start).collect::<Result<Vec<_>>>()
    };
    let on_postgres = serve(&Ledger::new(bench, "replicas", Some(&postgres)), REPLICAS)?;
    let on_sqlite = serve(&Ledger::new(bench, "one", None), 1)?;
    let load = |servers: &[Listening]| {
        rate(CLIENTS, 3000, |number| {
            let answer = ask(&servers[number % servers.len()].address, "POST /v1/ticks", "Bearer token", "");
            ensure!(answer.is_some_and(|answer| answer.status == 200), "a tick was refused");
            Ok(())
        })
    };
    let served = side_by_side(5, || load(&on_postgres), || load(&on_sqlite))?;
    Ok(vec![Row::rate("Ticks of three replicas on PostgreSQL", "one server on SQLite", served, 0.5)])
}

pub fn store(bench: &Bench) -> Result<Vec<Row>> {
    let postgres = Postgres::start(bench)?;
    let ledger = Ledger::new(bench, "store", Some(&postgres));
    let gates = ledger.gates()?;
    let work = one_check()?;
    let tick = gates[0].tick(&Contract::load(&work)?).run_blocking()?;
    let sample = gates[0].sample(&tick, "/work")?;
    let record = |number: usize| {
        gates[number % gates.len()].record_sample(&sample, tick.origin(), SystemTime::now())?;
        Ok(())
    };
    let stored = side_by_side(5, || rate(CLIENTS * REPLICAS, 10_000, record), || Ok(2000.0))?;
    Ok(vec![Row::rate("Ticks of PostgreSQL alone", "the goal", stored, 1.0)])
}

/// It is outside any repository, so that no start of git hides the ledger's share.
fn one_check() -> Result<TempDir> {
    let work = tempfile::tempdir()?;
    fs::write(work.path().join("a.json"), "{}")?;
    fs::write(work.path().join("done.toml"), "[check.a]\nprobe = 'file-parse'\npath = 'a.json'")?;
    Ok(work)
}

pub fn million_on_sqlite(bench: &Bench) -> Result<Vec<Row>> {
    million(bench, None)
}

pub fn million_on_postgres(bench: &Bench) -> Result<Vec<Row>> {
    million(bench, Some(&Postgres::start(bench)?))
}

/// Both ledgers tell the same kind of week, one of them with a hundred times as many agents.
fn million(bench: &Bench, postgres: Option<&Postgres>) -> Result<Vec<Row>> {
    const AGAINST: &str = "ten thousand";
    let title = |work| format!("{work}, a million ticks on {}", postgres.map_or("SQLite", |_| "PostgreSQL"));
    let projects = samples(bench)?;
    let ledgers = ["long", "short"].map(|name| Ledger::new(bench, name, postgres));
    let [long, short] = &ledgers;
    long.fill(&projects, 1_000_000)?;
    short.fill(&projects, 10_000)?;

    let mut rows = Vec::new();
    for flags in ["log", "log --host laptop-2 --unmet build", "stats", "stats --since 3d"] {
        let line = format!("donegate {flags}");
        let times = commands(21, long.command(&line), short.command(&line))?;
        rows.push(Row::time(title(format!("`{flags}`")), AGAINST, times, 3.0));
    }
    let (long_pages, short_pages) = (long.pages()?, short.pages()?);
    for (number, name) in ["The overview", "The history", "A conversation", "A tick"].into_iter().enumerate() {
        let times = side_by_side(21, || long_pages.time(number), || short_pages.time(number))?;
        rows.push(Row::time(title(name.into()), AGAINST, times, 3.0));
    }
    let peak = |ledger: &Ledger<'_>| peak_memory(bench, "donegate ledger verify", |line| ledger.command(line));
    rows.push(Row::memory(title("`ledger verify`, memory".into()), AGAINST, [peak(long)?, peak(short)?], 1.5));
    Ok(rows)
}

fn samples(bench: &Bench) -> Result<[Project; 3]> {
    fs::create_dir(bench.path("samples"))?;
    projects::all(&bench.path("samples"))
}

/// How many a second, when these threads do this once for each number.
fn rate(threads: usize, count: usize, work: impl Fn(usize) -> Result<()> + Sync) -> Result<f64> {
    let (next, started) = (AtomicUsize::new(0), Instant::now());
    let numbers = || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
    let client = || numbers().take_while(|&number| number < count).try_for_each(&work);
    thread::scope(|scope| {
        let clients = Vec::from_iter((0..threads).map(|_| scope.spawn(client)));
        clients.into_iter().try_for_each(|client| client.join().expect("a client does not panic"))
    })?;
    Ok(count as f64 / started.elapsed().as_secs_f64())
}

/// A state folder, and for one on a server a schema.
struct Ledger<'a> {
    bench: &'a Bench,
    home: PathBuf,
    url: Option<String>,
}

impl<'a> Ledger<'a> {
    fn new(bench: &'a Bench, name: &str, postgres: Option<&Postgres>) -> Self {
        Self { bench, home: bench.path(name), url: postgres.map(|server| format!("{}?schema={name}", server.url)) }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.bench.command(line);
        command.env("DONEGATE_HOME", &self.home).env("DONEGATE_TOKEN", "token");
        command.env("DONEGATE_LEDGER", self.url.as_deref().unwrap_or_default());
        command
    }

    /// As many as write to it at once in a deployment.
    fn gates(&self) -> donegate::Result<Vec<Gate>> {
        let gate = || Gate::builder().home(&self.home);
        match &self.url {
            Some(url) => (0..REPLICAS).map(|_| gate().ledger(url).open()).collect(),
            None => Ok(vec![gate().open()?]),
        }
    }

    /// Signs and records ticks, with no probe run.
    fn fill(&self, projects: &[Project], ticks: usize) -> Result<()> {
        let (gates, steps) = (self.gates()?, story::week(projects, ticks));
        rate(CLIENTS * REPLICAS, steps.len(), |number| Ok(steps[number].record(&gates[number % gates.len()])?))?;
        Ok(())
    }

    /// The conversation and the tick are those of its last cheat.
    fn pages(&self) -> Result<Pages> {
        let listed = self.command("donegate log --cheats --format json").output()?.stdout;
        let tick = serde_json::from_slice::<serde_json::Value>(&listed)?[0].take();
        let (id, conversation) =
            tick["tick"].as_str().zip(tick["origin"]["conversation"].as_str()).context("there is no cheat")?;
        Ok(Pages {
            server: Listening::start(&mut self.command("donegate ui"))?,
            paths: ["".into(), "/history".into(), format!("/conversation?id={conversation}"), format!("/ticks/{id}")],
        })
    }
}

struct Pages {
    server: Listening,
    paths: [String; 4],
}

impl Pages {
    fn time(&self, number: usize) -> Result<f64> {
        let started = Instant::now();
        let answer = ask(&self.server.address, &format!("GET {}", self.paths[number]), "", "");
        ensure!(
            answer.is_some_and(|page| page.status == 200
                && page.head.contains("text/html")
                && page.body.contains("<h1>")),
            "there is no page"
        );
        Ok(started.elapsed().as_secs_f64())
    }
}

struct Listening {
    _process: Daemon,
    address: String,
}

impl Listening {
    fn start(command: &mut Command) -> Result<Self> {
        let mut process = Daemon(command.stdout(Stdio::piped()).spawn()?);
        let mut line = String::new();
        BufReader::new(process.0.stdout.take().context("it has no output")?).read_line(&mut line)?;
        let address = line.trim().strip_prefix("listening on ").context("it did not start")?.into();
        Ok(Self { _process: process, address })
    }
}

/// Debian's, with its default settings, and so with every commit on disk.
struct Postgres {
    _process: Daemon,
    url: String,
}

impl Postgres {
    fn start(bench: &Bench) -> Result<Self> {
        const NOBODY: u32 = 65534;
        let mut versions = fs::read_dir("/usr/lib/postgresql").context("PostgreSQL is missing")?;
        let programs = versions.next().context("PostgreSQL is missing")??.path().join("bin");
        fs::set_permissions(bench.path(""), fs::Permissions::from_mode(0o777))?;
        let command = |line: &str| {
            let mut command = bench.command(&format!("{}/{line}", programs.display()));
            if geteuid().is_root() {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        time(&mut command("initdb -D database -U gate --auth trust --no-locale -E UTF8"))?;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut server = command(&format!("postgres -D database -h 127.0.0.1 -p {port} -k ''"));
        let mut process = Daemon(server.stderr(Stdio::null()).spawn()?);
        while time(&mut command(&format!("pg_isready -h 127.0.0.1 -p {port}"))).is_err() {
            ensure!(process.0.try_wait()?.is_none(), "PostgreSQL did not start");
            thread::sleep(Duration::from_millis(50));
        }
        Ok(Self { _process: process, url: format!("postgres://gate@127.0.0.1:{port}/postgres") })
    }
}

/// It is interrupted when it is dropped.
struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.0), Signal::INT);
        let _ = self.0.wait();
    }
}
