//! Stubs and tapes in `cases.toml`. The built-ins make the requests here: as files, they are custom probes.

use crate::support::{
    Project, Run, checkout,
    site::{Site, closed_address, reply},
    utf16,
};

fn project_of(builtin: &str) -> Project {
    let project = Project::new();
    project.write("probe.wasm", std::fs::read(checkout().join(format!("host/builtin/{builtin}.wasm"))).unwrap());
    project
}

fn test(project: &Project, cases: &str) -> Run {
    project.write("tests/cases.toml", cases).run("probe test")
}

#[test]
fn http_stubs_answer_in_place_of_the_network() {
    let (project, site) = (project_of("http-head"), Site::new(|_| reply(200, &[], "")));
    project.write("tests/page.html", "Welcome");
    let cases = r#"
        [case.redirect]
        options = { url = "https://a.example", contains = "Welcome", final_url = "/home" }
        status = "pass"
        [[case.redirect.http]]
        url = "https://a.example/"
        status = 301
        headers = { Location = "/home" }
        [[case.redirect.http]]
        url = "https://a.example/home"
        method = "get"
        body_file = "page.html"

        [case.in-turn]
        options = { url = "https://a.example/" }
        http = [
            { url = "https://a.example/", status = 302, headers.location = "/login" },
            { url = "https://a.example/login", status = 302, headers.location = "/" },
            { url = "https://a.example/", status = 404 },
        ]
        status = "fail"
        says = "404"

        [case.down]
        options = { url = "https://a.example/" }
        http = [{ url = "https://a.example/", error = { unavailable = "connection reset" } }]
        status = "blocked"
        says = "connection reset"

        [case.grants-still-hold]
        options = { url = "https://a.example/" }
        allow = {}
        http = [{ url = "https://a.example/" }]
        status = "blocked"
        reason = "denied"
    "#;
    test(&project, cases).exits(0).says("4 passed");
    project.write("tests/cases.toml", utf16(&cases.replace('\n', "\r\n"))).run("probe test").exits(0);

    // It expects what a missing stub comes to, and fails all the same.
    let url = &site.url;
    let unstubbed =
        format!("case.a = {{ options.url = '{url}/a', http = [{{ url = '{url}/b' }}], status = 'blocked' }}");
    test(&project, &unstubbed).exits(1).says("no `http` stub answers").says(&format!("{url}/a"));
    assert!(site.seen().is_empty());
    let live = format!("case.a = {{ options.url = '{url}/a', allow.http = '{url}', status = 'pass' }}");
    test(&project, &live).exits(0);
}

#[test]
fn git_stubs_answer_with_no_repository() {
    let case = |tip: &str, status: &str| {
        format!(
            r#"[case.{status}]
            status = "{status}"
            options = {{ clean = true }}
            git = [
                {{ ask = "resolve", answer = {{ commit = "{0}", current_branch = "main" }} }},
                {{ ask = "destinations", answer = [{{ remote = "origin", urls = ["https://a.example/r.git"] }}] }},
                {{ ask = "remote-url", answer = "https://a.example/r.git" }},
                {{ ask = "remote-ref", name = "refs/heads/other", answer = false }},
                {{ ask = "remote-ref", remote = "origin", name = "refs/heads/main", answer = "{1}" }},
                {{ ask = "remote-contains", answer = false }},
                {{ ask = "missing-parts", answer = [] }},
                {{ ask = "changes", answer = {{}} }},
            ]
            "#,
            "a".repeat(40),
            tip.repeat(40)
        )
    };
    let project = project_of("git-remote");
    test(&project, &(case("a", "pass") + &case("b", "fail"))).exits(0).says("2 passed");
    let edited = case("a", "fail").replace("answer = {}", "answer = { 'a.md' = 'modified' }") + "says = 'a.md'";
    test(&project, &edited).exits(0);
}

#[test]
fn sql_and_command_stubs_answer_with_no_database_and_run_nothing() {
    let cases = r#"
        [case.by-statement]
        options = { database = "a.db", query = "SELECT body\n FROM posts WHERE id = ?", params = [7], value = "Hello" }
        sql = [
            { database = "./a.db", statement = "SELECT 1", rows = [[""]] },
            { database = "a.db", parameters = [8], rows = [[{}]] },
            { database = "a.db", statement = "SELECT body FROM posts WHERE id = ?", columns = ["body"], rows = [["Hello"]] },
        ]
        status = "pass"
    "#;
    test(&project_of("db-length"), cases).exits(0);

    let project = project_of("command");
    let cases = r#"
        [case.green]
        options = { run = ["touch", "ran"], stdout.contains = "ok" }
        run = [{ argv = ["touch", "ran"], stdout = "ok" }]
        status = "pass"

        [case.red]
        options = { run = ["touch", "ran"] }
        run = [{ argv = ["touch", "ran"], exit = 2, stderr = "no room" }]
        status = "fail"
        says = "no room"
    "#;
    test(&project, cases).exits(0).says("2 passed");
    assert!(!project.path("tests/ran").exists());
}

#[test]
fn a_mistake_in_a_stub_is_named() {
    let project = project_of("http-head");
    for (stub, says) in [
        ("http = [{ url = 'a.example' }]", "is not a URL"),
        ("http = [{ url = 'https://a.example', stauts = 1 }]", "unknown field `stauts`"),
        ("http = [{ url = 'https://a.example', status = 7 }]", "7 is no HTTP status"),
        ("http = [{ url = 'https://a.example', body_file = 'none' }]", "cannot read"),
        ("http = [{ url = 'https://a.example', body = '', body_file = 'a' }]", "keep one"),
        ("git = [{ ask = 'resolve', answer = 'abc' }]", "needs `answer`: { commit"),
        ("git = [{ ask = 'blame' }]", "remote-ref"),
        ("sql = [{ database = 'a.db', rows = [[[1]]] }]", "no SQL value"),
        ("tape = 'none.json'", "cannot read"),
        ("tape = 'cases.toml'", "not a whole tape"),
        ("tape = 'a.json'\nrun = [{ argv = ['a'] }]", "gives every answer"),
    ] {
        test(&project, &format!("[case.a]\noptions.url = 'https://a.example'\nstatus = 'pass'\n{stub}"))
            .exits(2)
            .says(says);
    }
}

#[test]
fn a_recorded_run_is_a_case_that_needs_nothing_of_its_world() {
    let (project, site) = (project_of("http-head"), Site::new(|_| reply(404, &[], "gone")));
    let own = "# Kept.\n[case.own]\noptions.url = 'https://a.example'\nstatus = 'blocked'\n";
    project.write("tests/cases.toml", own);
    let record = |name: &str, url: &str| {
        project.run(&format!("probe run . -o 'url={url}/${{a}}\"' --allow http={url} --record {name}"))
    };
    record("gone", &site.url).exits(1).says("saved as a case");
    record("down", &format!("http://{}", closed_address())).exits(3);
    record("own", &site.url).exits(2).says("was not recorded");
    record("../x", &site.url).exits(2).says("ASCII letters");
    project.run("probe run http-head --record a").exits(2).says("name its folder");
    let asked = site.seen().len();
    project.run("probe test").exits(0).says("3 passed");
    assert_eq!(site.seen().len(), asked);
    assert!(project.read("tests/cases.toml").starts_with(own));

    let cases = project.read("tests/cases.toml");
    test(&project, &cases.replace("${a}", "b")).exits(1).says("has no answer").says("record the case again");
    project.write("tests/cases.toml", cases.replace("status = \"fail\"", "status = \"fail\"\nsays = '404'"));
    let mended = Site::new(|_| reply(200, &[], ""));
    record("gone", &mended.url).exits(0);
    project.run("probe test").exits(1).says("gone: nothing says \"404\"").says("2 passed");
}

#[test]
fn a_run_that_its_tape_would_not_repeat_is_not_saved() {
    let (project, silent) = (project_of("http-head"), Site::silent());
    let record = format!("probe run . -o url={0} --allow http={0} --time 300ms --record hang", silent.url);
    project.run(&record).exits(2).says("not saved");
    let error = project.run(&format!("{record} --format json")).exits(2).json();
    assert!(error["error"].as_str().unwrap().contains("not saved"), "{error}");
    assert!(!project.path("tests").exists());
}

#[test]
fn a_tape_of_format_1_still_plays() {
    let project = Project::new();
    project.sh(&format!(
        "cp -R '{0}/tape-1' tests; cp '{0}/v1/probe.wasm' .",
        checkout().join("tests/fixtures").display()
    ));
    project.run("probe test").exits(0).says("1 passed");
    let later = project.read("tests/tapes/chance.json").replace("tape\": 1", "tape\": 2");
    project.write("tests/tapes/chance.json", later).run("probe test").exits(2).says("upgrade donegate");
}
