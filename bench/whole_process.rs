//! The binary from its start to its exit, against other programs.

use std::{
    fs,
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use donegate::{Contract, Gate};

use crate::{
    blog::{Blog, POST},
    measure::{Bench, Row, commands, side_by_side, time},
};

const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const URLS: usize = 200;

/// Gives the site. The contract has just what five.sh checks.
fn publish(bench: &Bench) -> Result<String> {
    let blog = Blog::draft(&bench.path(""))?;
    blog.store(POST)?;
    blog.push()?;
    let contract = fs::read_to_string(bench.path("blog/done.toml"))?.replacen("${slug}.md", "${slug}.json", 1);
    bench.write(
        "blog/done.toml",
        contract.replace("paths =", "# paths =").replace("${slug}", "hello").replace("${site}", &blog.site),
    )?;
    bench.write("blog/content/hello.json", r#"{"title": "Hello"}"#)?;
    Ok(blog.site)
}

pub fn first_run(bench: &Bench) -> Result<Vec<Row>> {
    publish(bench)?;
    let cold = |program: &str| {
        let _ = fs::remove_dir_all(bench.path("state"));
        time(&mut bench.command(&format!("{program} check blog")))
    };
    let times = side_by_side(3, || cold("donegate"), || cold("donegate-0.1.0"))?;
    Ok(vec![Row::time("The five probes' first tick, in a build from source", "release 0.1.0", times, 0.5)])
}

pub fn five_probes(bench: &Bench) -> Result<Vec<Row>> {
    let mut script = bench.command(&format!("sh '{CHECKOUT}/bench/five.sh' {}", publish(bench)?));
    script.current_dir(bench.path("blog"));
    Ok(vec![Row::time(
        "One tick of the five probes",
        "a shell script",
        commands(61, bench.command("donegate check blog"), script)?,
        0.4,
    )])
}

pub fn one_check(bench: &Bench) -> Result<Vec<Row>> {
    bench.write("a.json", r#"{"id": 1}"#)?;
    bench.write_checks("done.toml", 1, |_| "probe = 'file-parse'\npath = 'a.json'".into())?;
    let times = commands(101, bench.command("donegate check"), bench.command("jq empty a.json"))?;
    Ok(vec![Row::time("One file check", "one launch of jq", times, 0.3)])
}

pub fn many_checks(bench: &Bench) -> Result<Vec<Row>> {
    (0..10_000).try_for_each(|index| bench.write(&format!("{index}.json"), format!(r#"{{"id": {index}}}"#)))?;
    for count in [1000, 10_000] {
        bench.write_checks(&format!("{count}.toml"), count, |index| {
            format!("probe = 'file-parse'\npath = '{index}.json'")
        })?;
    }
    bench.write("each.toml", "[check.c]\nprobe = 'file-parse'\neach.glob = '*.json'\npath = '${item}'")?;
    let (thousand, ten_thousand) = ("donegate check 1000.toml", "donegate check 10000.toml");
    let jq = || (0..10).map(|_| time(&mut bench.command("jq empty 0.json"))).sum();
    Ok(vec![
        Row::time(
            "1,000 file-parse checks",
            "ten launches of jq",
            side_by_side(11, || time(&mut bench.command(thousand)), jq)?,
            0.6,
        ),
        Row::time(
            "10,000 checks",
            "1,000 checks",
            commands(5, bench.command(ten_thousand), bench.command(thousand))?,
            11.0,
        ),
        Row::time(
            "An `each` of 10,000",
            "10,000 checks",
            commands(9, bench.command("donegate check each.toml"), bench.command(ten_thousand))?,
            1.0,
        ),
        Row::memory(
            "10,000 checks, memory",
            "1,000 checks",
            [bench.memory(ten_thousand)?, bench.memory(thousand)?],
            11.0,
        ),
    ])
}

pub fn confinement(bench: &Bench) -> Result<Vec<Row>> {
    // The state folder must lie outside the work tree, as it usually does.
    fs::create_dir(bench.path("work"))?;
    let mut rows = Vec::new();
    for (work, count) in [("A tick of one confined `true`", 1), ("A tick of 100 confined `true`s", 100)] {
        for confine in [true, false] {
            bench.write_checks(&format!("work/{confine}.toml"), count, |_| {
                format!("probe = 'command'\nrun = ['true']\nconfine = {confine}")
            })?;
        }
        let [confined, plain] = [true, false].map(|name| bench.command(&format!("donegate check work/{name}.toml")));
        rows.push(Row::time(work, "unconfined", commands(31, confined, plain)?, 2.0));
    }
    Ok(rows)
}

pub fn large_json(bench: &Bench) -> Result<Vec<Row>> {
    let record = |id| {
        format!(
            r#"{{"id":{id},"name":"Item number {id}","tags":["a","b"],"score":0.25,"owner":{{"id":7,"active":true}}}}"#
        )
    };
    bench.write("a.json", format!("[{}]", (0..614_000).map(record).collect::<Vec<_>>().join(",")))?;
    bench.write_checks("done.toml", 1, |_| "probe = 'file-parse'\npath = 'a.json'\nmin_bytes = 63_000_000".into())?;
    let (ours, theirs) = ("donegate check", "jq empty a.json");
    Ok(vec![
        Row::time(
            "A 63 MB JSON file parses",
            "`jq empty`",
            commands(5, bench.command(ours), bench.command(theirs))?,
            0.2,
        ),
        Row::memory("A 63 MB JSON file, memory", "`jq empty`", [bench.memory(ours)?, bench.memory(theirs)?], 0.35),
    ])
}

pub fn large_csv(bench: &Bench) -> Result<Vec<Row>> {
    let row = |cell: &dyn Fn(usize) -> String| Vec::from_iter((0..20).map(cell)).join(",") + "\n";
    let mut csv = row(&|column| format!("column{column}"));
    while csv.len() < 32_000_000 {
        csv += &row(&|column| (csv.len() * (column + 1) % 9973).to_string());
    }
    bench.write("a.csv", &csv)?;
    let keys = "probe = 'file-parse'\npath = 'a.csv'\nexpect = { '$[*].column7' = { min = 0 } }";
    bench.write_checks("done.toml", 1, |_| keys.into())?;
    time(&mut bench.command("donegate check"))?;
    let bytes = [bench.memory("donegate check")?, csv.len() as f64];
    Ok(vec![Row::memory("A CSV file of 20 columns with `expect`, memory", "the file", bytes, 8.0)])
}

/// The work has an edit, and none to a test.
pub fn tests(bench: &Bench) -> Result<Vec<Row>> {
    bench.write("shop.py", "def total(a, b):\n    return a + b\n")?;
    for file in 0..10 {
        let test = |index| format!("def test_{index}():\n    time.sleep(0.047)\n    assert shop.total(1, 2) == 3\n");
        bench.write(
            &format!("test_{file}.py"),
            format!("import time, shop\n{}", (0..10).map(test).collect::<String>()),
        )?;
    }
    bench.write_checks("done.toml", 1, |_| "probe = 'tests'\nrunner = 'pytest'\nrun = ['pytest']".into())?;
    bench.commit()?;
    time(&mut bench.command("donegate approve --yes"))?;
    bench.write("shop.py", "def total(a, b):\n    return b + a\n")?;
    let times = commands(5, bench.command("donegate check"), bench.command("pytest"))?;
    Ok(vec![Row::time("`tests`, with no test edited", "pytest alone", times, 1.1)])
}

fn url_checks(bench: &Bench) -> Result<String> {
    let url = format!("{}/blog/hello", publish(bench)?);
    bench.write_checks("urls.toml", URLS, |_| format!("probe = 'http-head'\nurl = '{url}'"))?;
    Ok(url)
}

/// The exporter is already running, and is asked by as many clients as donegate runs probes.
pub fn urls(bench: &Bench) -> Result<Vec<Row>> {
    const CLIENTS: usize = 16;
    let (url, address) = (url_checks(bench)?, TcpListener::bind("127.0.0.1:0")?.local_addr()?);
    bench.write("blackbox.yml", "modules: { http_2xx: { prober: http, http: { method: HEAD } } }")?;
    let mut exporter = bench
        .command(&format!("prometheus-blackbox-exporter --config.file=blackbox.yml --web.listen-address={address}"));
    let mut exporter = exporter.stderr(Stdio::null()).spawn().context("cannot run prometheus-blackbox-exporter")?;
    std::thread::sleep(Duration::from_secs(1));

    let probe = |_| {
        let (mut stream, mut metrics) = (TcpStream::connect(address)?, String::new());
        stream.write_all(format!("GET /probe?target={url} HTTP/1.0\r\n\r\n").as_bytes())?;
        stream.read_to_string(&mut metrics)?;
        ensure!(metrics.contains("\nprobe_success 1"), "the exporter's probe failed");
        Ok(())
    };
    let scrape = || {
        let started = Instant::now();
        std::thread::scope(|scope| {
            let clients: Vec<_> = (0..CLIENTS)
                .map(|client| scope.spawn(move || (client..URLS).step_by(CLIENTS).try_for_each(probe)))
                .collect();
            clients.into_iter().try_for_each(|client| client.join().expect("a client panicked"))
        })?;
        Ok(started.elapsed().as_secs_f64())
    };
    let times = side_by_side(15, || time(&mut bench.command("donegate check urls.toml")), scrape);
    exporter.kill().and_then(|()| exporter.wait())?;
    Ok(vec![Row::time("200 URL checks", "blackbox-exporter, already running", times?, 1.0)])
}

pub fn hurl(bench: &Bench) -> Result<Vec<Row>> {
    bench.write("urls.hurl", format!("HEAD {}\nHTTP 200\n", url_checks(bench)?).repeat(URLS))?;
    Ok(vec![Row::time(
        "200 URL checks",
        "hurl",
        commands(15, bench.command("donegate check urls.toml"), bench.command("hurl urls.hurl"))?,
        0.8,
    )])
}

pub fn long_ledger(bench: &Bench) -> Result<Vec<Row>> {
    bench.write_checks("done.toml", 1, |_| "probe = 'file-parse'\npath = 'a.json'".into())?;
    let (gate, contract) = (Gate::builder().home(bench.path("long")).open()?, Contract::load(bench.path(""))?);
    tokio::runtime::Runtime::new()?.block_on(async {
        // Each batch has evidence of its own, so that table grows too.
        for batch in 0..10_000 {
            bench.write("a.json", batch.to_string())?;
            futures_util::future::try_join_all((0..10).map(|_| gate.tick(&contract).run())).await?;
        }
        anyhow::Ok(())
    })?;
    drop(gate);
    let mut long = bench.command("donegate check");
    long.env("DONEGATE_HOME", bench.path("long"));
    Ok(vec![Row::time(
        "A tick on a ledger of 100,000",
        "a new ledger",
        commands(101, long, bench.command("donegate check"))?,
        1.1,
    )])
}

/// The peer is the example's own source, with a stand-in for the helper's host calls.
pub fn python(bench: &Bench) -> Result<Vec<Row>> {
    time(&mut bench.command(&format!("cp -R '{CHECKOUT}/examples/probes/memory-hygiene' probe")))?;
    time(&mut bench.command("donegate probe build probe"))?;
    fs::create_dir(bench.path("plain"))?;
    fs::copy(bench.path("probe/probe.py"), bench.path("plain/probe.py"))?;
    fs::copy(Path::new(CHECKOUT).join("bench/plain_helper.py"), bench.path("plain/donegate_probe.py"))?;
    // A launcher such as pyenv's would add its own start-up time.
    let python = String::from_utf8(bench.command("python3 -c 'import sys; print(sys.executable)'").output()?.stdout)?;
    let run = "from probe import *; assert all(f.passed for f in check(Options('../probe/tests/fixtures/good.md', today='2026-12-25')))";
    let mut plain = bench.command(&format!("{} -c \"{run}\"", python.trim()));
    plain.current_dir(bench.path("plain"));
    Ok(vec![Row::time(
        "A tick with one Python probe",
        "python3, same logic",
        commands(31, bench.command("donegate check probe"), plain)?,
        2.0,
    )])
}
