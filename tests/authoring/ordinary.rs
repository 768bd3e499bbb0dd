//! A language's own files, HTTP and errors, in the guests `ordinary.*`.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use super::build;
use crate::{
    bundle::replay_elsewhere,
    support::{
        Project, comes_to, eventually,
        site::{Site, closed_address, redirect, reply},
    },
};

const PROBE: &str = "./ordinary/probe.wasm";

fn guest(language: &str, source: &str, text: &str) -> Project {
    let project = Project::new();
    project.run(&format!("probe new ordinary --lang {language}")).exits(0);
    project.write("ordinary/rules/a.txt", "one");
    build(project.write(&format!("ordinary/{source}"), text), "ordinary");
    project
}

/// The keys of a check. `allow` is the inside of that table.
fn does(what: &str, to: &str, allow: &str) -> String {
    format!("does = '{what}', to = '{to}', allow = {{ {allow} }}")
}

/// Of the contract that is there.
fn assert_replays(project: &Project) {
    project.sh("donegate check --bundle ../bundle || true");
    replay_elsewhere(&project.read("../bundle"), &project.sh("donegate key show")).says("replayed: ");
}

fn a_path_is_there_or_absent_only_within_the_grant(project: &Project) {
    project.write(".env", "secret").write("docs/é.md", "text").write("../outside.txt", "secret");
    project.link("docs/out.md", "../../outside.txt").link("docs/in.md", "é.md");
    let absolute = project.path(".env").display().to_string();
    let (exists, read) = (|to, allow| does("exists", to, allow), |to, allow| does("read", to, allow));
    project.cases(
        PROBE,
        &[
            (exists(".env", "read = '.env'"), "pass: <true>"),
            (exists("./docs/../.env", "read = '**'"), "pass: <true>"),
            (exists(".env.local", "read = '.env*'"), "pass: <false>"),
            (exists("gone/.env", "read = '**'"), "pass: <false>"),
            (exists(".env", "read = 'docs/**'"), "denied: allow.read"),
            (exists(".env.local", "read = 'docs/**'"), "denied: allow.read"),
            (exists(".env", ""), "denied: allow.read"),
            (exists("../outside.txt", "read = '**'"), "denied: allow.read"),
            (exists("../outside.txt", "read = '../outside.txt'"), "pass: <true>"),
            (exists("../contract/.env", "read = '**'"), "denied: allow.read"),
            (exists("/etc/nginx/mime.types", "read = '**'"), "denied: allow.read"),
            (exists("/.env", "read = '**'"), "denied: allow.read"),
            (exists("/etc/passwd", "read = '**'"), "denied: allow.read"),
            (does("exists", &absolute, &format!("read = '{absolute}'")), "pass: <true>"),
            (read("docs/é.md", "read = 'docs/*.md'"), "pass: <text>"),
            (read("docs/in.md", "read = 'docs/*.md'"), "pass: <text>"),
            (read("docs/out.md", "read = 'docs/*.md'"), "denied"),
            (read("docs/none.md", "read = 'docs/*.md'"), "fail"),
            (read(".env", "read = 'docs/*.md'"), "denied: allow.read"),
        ],
    );
    assert_replays(project);

    // What it saw is evidence, like any other.
    project.case(PROBE, &exists(".env.local", "read = '.env*'"), "pass: <false>");
    project.run("status").exits(0);
    project.write(".env.local", "").run("status").exits(1).says(".env.local");
}

fn folders_are_listed_and_nothing_is_written(project: &Project) {
    project.write("tree/a.md", "one").write("tree/b/c.md", "").write("tree/b/d.txt", "");
    project.sh("touch -d @1600000000 tree/a.md");
    project.cases(
        PROBE,
        &[
            (does("listing", "tree", "read = 'tree/**'"), "pass: <a.md b>"),
            (does("walk", "tree", "read = 'tree/**'"), "pass: <tree/a.md tree/b/c.md tree/b/d.txt>"),
            (does("listing", "tree/b", "read = 'tree/**/*.md'"), "denied: allow.read"),
            (does("listing", "tree/none", "read = 'tree/**'"), "fail"),
            (does("modified", "tree/a.md", "read = 'tree/**'"), "pass: <1600000000>"),
            (does("write", "tree/a.md", "read = 'tree/**'"), "pass: <refused, and has one>"),
        ],
    );
    assert_replays(project);
    project.case(PROBE, &does("read", "tree/a.md", "read = 'tree/**'"), "pass");
    project.sh("touch tree/a.md; donegate status");
}

fn http_goes_as_far_as_the_grant(project: &Project) {
    let other = Site::new(|_| reply(200, &[], "there"));
    let away = other.url.clone();
    let site = Site::new(move |request| match &*request.path {
        "/moved" => redirect(302, "/here"),
        "/away" => redirect(307, &format!("{away}/")),
        "/post" if request.body == br#"{"a": 1}"# && request.header("content-type") == "application/json" => {
            reply(201, &[], "")
        }
        "/slow" => {
            std::thread::sleep(std::time::Duration::from_millis(600));
            reply(200, &[], "")
        }
        "/dropped" => Vec::new(),
        "/cut" => b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf".into(),
        _ => reply(200, &[], "hére"),
    });
    let (url, down) = (&site.url, format!("http://{}", closed_address()));
    let (one, both) = (format!("http = '{url}'"), format!("http = ['{url}', '{}']", other.url));
    project.cases(
        PROBE,
        &[
            (does("get", &format!("{url}/moved"), &one), &format!("pass: <200 {url}/here hére>")),
            (does("get", &format!("{url}/away"), &both), "pass: there>"),
            (does("get", &format!("{url}/away"), &one), "denied: allow.http"),
            (does("get", &other.url, ""), "denied: allow.http"),
            (does("post", &format!("{url}/post"), &one), "pass: <201>"),
            (does("get", &format!("{url}/dropped"), &one), "unavailable"),
            (does("hurried", &format!("{url}/slow"), &one), "pass: <timed out>"),
            (does("get", &format!("{url}/cut"), &one), "unavailable"),
            (does("get", &down, &format!("http = '{down}'")), "unavailable"),
        ],
    );
    assert_eq!(other.seen().len(), 1);
    assert_replays(project);

    let count = AtomicUsize::new(0);
    let flaky =
        Site::new(move |_| if count.fetch_add(1, Ordering::SeqCst) == 0 { Vec::new() } else { reply(200, &[], "") });
    let keys = does("get", &flaky.url, &format!("http = '{}'", flaky.url));
    project.case(PROBE, &(keys + ", retry = { for = '1m', every = '10ms' }"), "pass");
}

fn start_up_is_no_evidence_and_a_crash_has_its_own_words(project: &Project, words: &str) {
    project.case(PROBE, &does("nothing", "", ""), "no-evidence");
    let crash = project.case(PROBE, &does("crash", "no such shelf", ""), &format!("crashed: {words}"));
    assert!(!comes_to(&crash, "crashed: abort") && !comes_to(&crash, "crashed: unreachable"), "{crash}");
}

const CAPABILITIES: &str = "git = '.', sql = 'site.db', run = [['echo', 'hi']]";

#[test]
#[ignore = "needs componentize-py"]
fn python() {
    let project = guest("python", "probe.py", include_str!("../guests/ordinary.py"));
    a_path_is_there_or_absent_only_within_the_grant(&project);
    folders_are_listed_and_nothing_is_written(&project);
    http_goes_as_far_as_the_grant(&project);
    start_up_is_no_evidence_and_a_crash_has_its_own_words(&project, "KeyError: 'no such shelf'");

    project.link("linked", "tree/b").case(PROBE, &does("exists", "linked/../a.md", "read = '**'"), "unavailable: link");
    project.case(PROBE, &does("own_files", "a.md", "read = '*'"), "pass: <['one'] True>");

    let lazy = "pass: <2026-07-01T00:00:00+02:00 e982a0xn--bcher-kva image/png>";
    project.write("day.csv", "1 July 2026").case(PROBE, &does("lazy", "day.csv", "read = 'day.csv'"), lazy);
    project.write(".gitignore", "ordinary").committed().sql("CREATE TABLE t (a)");
    project.case(PROBE, &does("capabilities", "site.db", CAPABILITIES), r"pass: <main [[7]] (0, 'hi\n')>");
}

#[test]
#[ignore = "needs jco"]
fn javascript() {
    let project = guest("js", "probe.js", include_str!("../guests/ordinary.js"));
    http_goes_as_far_as_the_grant(&project);
    start_up_is_no_evidence_and_a_crash_has_its_own_words(&project, "RangeError: no such shelf");

    // None is answered until all four have come.
    let waiting = Arc::new(AtomicUsize::new(0));
    let site = Site::new(move |request| {
        waiting.fetch_add(1, Ordering::SeqCst);
        eventually("all have come", || waiting.load(Ordering::SeqCst) >= 4);
        reply(200, &[], &request.path)
    });
    let allow = format!("http = '{}'", site.url);
    project.case(PROBE, &does("together", &site.url, &allow), "pass: </0 /1 /2 /3>");
    project.cases(
        PROBE,
        &[
            (does("thousands", &site.url, &allow) + ", limits = { requests = 2400, time = '5m' }", "pass: <2400>"),
            (does("random", &site.url, &allow), "pass"),
        ],
    );
    assert_replays(&project);
    project.case(
        PROBE,
        &(does("thousands", &site.url, &allow) + ", limits.requests = 9"),
        "too-large: limits.requests",
    );

    project.write(".gitignore", "ordinary").committed().sql("CREATE TABLE t (a)");
    project.case(PROBE, &does("capabilities", "site.db", CAPABILITIES), "pass: <main 7 0 hi>");
}

#[test]
#[ignore = "needs Go"]
fn go() {
    let project = guest("go", "probe.go", include_str!("../guests/ordinary.go"));
    project.write(".gitignore", "ordinary").pushed().write("a.txt", "two").sql("CREATE TABLE t (a)");
    let allow = "read = '**', git = '.', sql = 'site.db', workspace = true, run = [['cat', 'a.txt'], ['sh', '-c', 'false | true']]";
    let said = "pass: <{0 3}|wo|[[7 1.5 é [1] <nil>]]|main|.git|true|true|origin|[]|[{a.txt 1}]|[{a.txt 1}]|\
                0 two|one\n|1|1|one\n true two! note|false>";
    project.case(PROBE, &does("capabilities", "site.db", allow), said);

    a_path_is_there_or_absent_only_within_the_grant(&project);
    folders_are_listed_and_nothing_is_written(&project);
    http_goes_as_far_as_the_grant(&project);
    start_up_is_no_evidence_and_a_crash_has_its_own_words(&project, "panic: no such shelf");
    project.case(PROBE, &does("dial", &format!("http://{}", closed_address()), ""), "unavailable: no sockets");
    project.case(PROBE, &does("crash-aside", "no such shelf", ""), "crashed: panic: no such shelf");
    project.write("day.txt", "1 July 2026").case(PROBE, &does("zone", "day.txt", "read = 'day.txt'"), "pass: +02:00");

    project.write("heap/large", "x".repeat(1 << 20));
    for index in 0..999 {
        project.write(&format!("heap/{index:05}"), "");
    }
    project.case(PROBE, &does("garbage", "heap/large", "read = 'heap/**'"), "pass: <1058576>");
}

#[test]
#[ignore = "needs clang for WebAssembly, and wit-bindgen"]
fn c() {
    let project = guest("c", "probe.c", include_str!("../guests/ordinary.c"));
    a_path_is_there_or_absent_only_within_the_grant(&project);
}
