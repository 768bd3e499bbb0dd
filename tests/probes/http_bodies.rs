//! What http-head sends, XML answers, and giving up on a job that has failed for good.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::{
    Project,
    site::{Site, redirect, reply},
};

#[test]
fn a_body_is_sent_once_with_its_type_and_its_variables_as_text() {
    let site = Site::new(|_| reply(200, &[], ""));
    let project = Project::new();
    for (keys, kind, body) in [
        ("json = { q = '${v}', n = 1 }", "application/json", r#"{"n":1,"q":"a\"&b=c"}"#),
        ("form = { q = '${v}' }", "application/x-www-form-urlencoded", "q=a%22%26b%3Dc"),
        ("body = '${v}'\nheaders.Content-Type = 'text/xml'", "text/xml", "a\"&b=c"),
    ] {
        project.contract(format!("vars.v = 'a\"&b=c'\n[check.c]\nprobe = 'http-head'\nurl = '{}'\n{keys}", site.url));
        project.run("check").exits(0);
        let sent = site.seen().pop().unwrap();
        assert_eq!((&*sent.method, sent.header("content-type"), &*sent.body), ("POST", kind, body.as_bytes()));
    }
    assert_eq!(site.seen().len(), 3);
    project.contract("[check.c]\nprobe = 'http-head'\nurl = 'http://localhost'\nbody = '{\"q\": \"${v}\"}'");
    project.run("check --var v=x").exits(2).says("send it in `json` or `form`");
}

#[test]
fn a_redirect_repeats_a_post_only_where_a_browser_would() {
    let site = Site::new(|request| match request.path[1..].parse() {
        Ok(status) => redirect(status, "/end"),
        Err(_) => reply(200, &[], format!("{} {}", request.method, request.body.len())),
    });
    let case =
        |status, says| format!("url = '{}/{status}', body = 'abc', final_url = '/end', contains = '{says}'", site.url);
    Project::new().cases("http-head", &[(case(303, "GET 0"), "pass"), (case(307, "POST 3"), "pass")]);
}

#[test]
fn a_post_that_a_redirect_has_dropped_is_no_pass() {
    let site = Site::new(|request| match request.path[1..].parse() {
        Ok(status) => redirect(status, &format!("/{status}/")),
        Err(_) => reply(200, &[], ""),
    });
    let case = |status| format!("url = '{}/{status}', method = 'post'", site.url);
    Project::new().cases("http-head", &[(case(301), "fail: got a GET"), (case(303), "pass"), (case(308), "pass")]);
    assert_eq!(site.seen()[0].header("content-length"), "0");
}

#[test]
fn a_secret_header_may_have_a_prefix_and_is_still_never_recorded() {
    let site = Site::new(|request| reply(200, &[], request.header("authorization")));
    let project = Project::new().with_env("CI_TOKEN", "hunter22");
    let secret = "secret_headers.Authorization = { env = 'CI_TOKEN', prefix = 'Bearer ' }";
    project.contract(format!(
        "[check.c]\nprobe = 'http-head'\nurl = '{}'\ncontains = 'Bearer REDACTED'\n{secret}",
        site.url
    ));
    project.run("validate").exits(0).says("sends Bearer $CI_TOKEN as authorization");
    project.run("check").exits(0);
    assert_eq!(site.seen()[0].header("authorization"), "Bearer hunter22");
    project
        .contract(project.read("done.toml").replace("'Bearer '", "'${v}'"))
        .run("check")
        .exits(2)
        .says("no variable");
}

#[test]
fn expect_reads_xml_and_takes_no_error_page_for_it() {
    let site = Site::new(|request| match request.path.as_str() {
        "/feed" => reply(200, &[], "<?xml version='1.0'?><rss v='2'><item><n>1</n></item><item><n>2</n></item></rss>"),
        "/cut" => reply(200, &[], "<rss><item>"),
        _ => reply(200, &[], "<html><body>Not found</body></html>"),
    });
    let case = |path, expect| format!("url = '{}/{path}', expect = {{ {expect} }}", site.url);
    Project::new().cases(
        "http-head",
        &[
            (case("feed", r#""$.rss['@v']" = 2, "$.rss.item[*].n" = { max = 2 }"#), "pass"),
            (case("feed", r#""$.rss.item[1].n" = 3"#), "fail"),
            (case("feed", r#""$.errors" = { exists = false }"#), "fail: also expect a value"),
            (case("feed", r#""$.rss['@v']" = 2, "$.rss.error" = { exists = false }"#), "pass"),
            (case("cut", r#""$.rss.error" = { exists = false }"#), "fail: JSON or XML"),
            (case("page", r#""$.rss.error" = { exists = false }"#), "fail: an HTML page"),
        ],
    );
}

#[test]
fn retry_ends_at_a_failure_for_good_which_stays_a_failure() {
    let asked = AtomicUsize::new(0);
    let site = Site::new(move |_| match asked.fetch_add(1, Ordering::Relaxed) {
        0 => reply(404, &[], "no such run yet"),
        1 => reply(200, &[], r#"{"status": "running", "last": "failure"}"#),
        _ => reply(200, &[], r#"{"status": "completed", "last": "failure"}"#),
    });
    let keys =
        r#"expect = { "$.last" = "success" }, give_up = { "$.status" = "completed", "$.last" = { not = "success" } }"#;
    let keys = format!("url = '{}', {keys}, retry = {{ for = '1h', every = '10ms', then = 'blocked' }}", site.url);
    assert_eq!(Project::new().case("http-head", &keys, "fail: no failure for good")["runs"], 3);
}
