use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::{
    Project, gzip, gzip_bomb,
    site::{Site, closed_address, redirect, reply},
};

#[track_caller]
pub fn pages(project: &Project, site: &Site, cases: &[(&str, &str, &str)]) {
    let cases: Vec<_> =
        cases.iter().map(|(path, keys, wanted)| (format!("url = '{}{path}', {keys}", site.url), *wanted)).collect();
    project.cases("http-head", &cases);
}

#[test]
fn get_settles_what_head_gets_wrong() {
    let site = Site::new(|request| match (request.method.as_str(), request.path[1..].parse()) {
        ("HEAD", Ok(status)) => reply(status, &[], ""),
        ("HEAD", _) if request.path == "/dropped" => Vec::new(),
        _ => reply(if request.path == "/gone" { 404 } else { 200 }, &[], ""),
    });
    pages(
        &Project::new(),
        &site,
        &[
            ("/404", "", "pass"),
            ("/405", "", "pass"),
            ("/500", "", "pass"),
            ("/403", "", "pass"),
            ("/dropped", "", "pass"),
            ("/405", "method = 'head'", "fail: 405"),
            ("/404", "status = 404", "fail: 200"),
            ("/gone", "", "fail: 2xx 404"),
            ("/gone", "status = ['3xx', '400-404']", "pass"),
            ("/200", "method = 'head', contains = 'x'", "fail: no body"),
        ],
    );
}

#[test]
fn a_redirect_to_another_page_fails() {
    let other = Site::new(|_| reply(200, &[], ""));
    let elsewhere = format!("{}/new", other.url);
    let site = Site::new(move |request| match request.path.as_str() {
        "/post" => redirect(308, "/post/"),
        "/private" => redirect(302, "/login"),
        "/members" => redirect(302, "/members?login"),
        "/home" => redirect(302, "/login?next=%2Fhome"),
        "/loop" => redirect(302, "/loop"),
        "/moved" => redirect(301, &elsewhere),
        _ => reply(200, &[], ""),
    });
    let project = Project::new();
    pages(
        &project,
        &site,
        &[
            ("/post", "", "pass"),
            ("/private", "", "fail: /login; if that is right"),
            ("/members", "", "fail: ?login"),
            ("/home", "final_url = '*/home'", "fail: /login"),
            ("/private", "final_url = '/log*'", "pass"),
            ("/private", "final_url = '/private*'", "fail: /login"),
            ("/private", "status = 302, final_url = '/login'", "pass"),
            ("/loop", "final_url = '/loop'", "fail: loop"),
            ("/moved", "", "fail: /new"),
        ],
    );
    assert!(other.seen().is_empty(), "an origin without a grant was asked");
    let hops = project.run("show --format json").json()["checks"][0]["evidence"].to_string();
    assert!(hops.contains("308 to /post/") && hops.contains("\"200\""), "{hops}");
    pages(&project, &site, &[("/moved", &format!("final_url = '{}/*'", other.url), "pass")]);
}

#[test]
fn the_type_the_headers_and_the_body_are_checked() {
    let site = Site::new(|request| match request.path.as_str() {
        "/page.svg" => reply(200, &["content-type: text/html"], "<html>"),
        "/hero.svg" => reply(200, &["Content-Type: Image/SVG+xml; charset=utf-8", "x-build: 7"], "<svg/>"),
        "/version" => reply(200, &["content-encoding: gzip"], gzip(br#"{"version":"1.9"}"#)),
        "/latin" => reply(200, &["content-type: text/plain; charset=iso-8859-1"], b"caf\xE9"),
        "/bomb" => reply(200, &["content-encoding: gzip"], gzip_bomb("ok")),
        _ => b"HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\nok".into(),
    });
    let project = Project::new();
    project.write("hero.svg", "<svg/>");
    pages(
        &project,
        &site,
        &[
            ("/page.svg", "content_type = 'image/svg+xml'", "fail: text/html"),
            ("/hero.svg", "content_type = 'image/svg+xml', same_as = 'hero.svg', lacks = 'html'", "pass"),
            ("/page.svg", "same_as = 'hero.svg'", "fail: differing"),
            ("/hero.svg", "expect_headers = { X-Build = { min = 7 }, x-gone = { exists = false } }", "pass"),
            ("/hero.svg", "expect_headers = { x-build = '8' }", "fail: \"7\""),
            ("/version", "expect = { '$.version' = '2.0' }", "fail: \"1.9\""),
            ("/version", "expect = { '$.version' = '1.9' }", "pass"),
            ("/page.svg", "expect = { '$.a' = { exists = false } }", "fail: JSON"),
            ("/latin", "contains = 'café'", "pass"),
            ("/short", "contains = 'ok'", "unavailable: cut short"),
            ("/short", "method = 'get'", "unavailable: cut short"),
            ("/bomb", "contains = 'ok'", "too-large"),
        ],
    );
}

#[test]
fn a_server_that_will_not_say_blocks() {
    let site = Site::new(|request| {
        reply(if request.header("user-agent") == "Mozilla" { 200 } else { request.path[1..].parse().unwrap() }, &[], "")
    });
    let project = Project::new();
    pages(
        &project,
        &site,
        &[
            ("/403", "", "unavailable: 403"),
            ("/401", "", "unavailable"),
            ("/429", "", "unavailable"),
            ("/403", "headers = { User-Agent = 'Mozilla' }", "pass"),
            ("/401", "status = 401", "pass"),
        ],
    );
    pages(&project, &Site::silent(), &[("/", "limits = { time = '500ms' }", "time: waiting on `HEAD")]);
    project.case("http-head", &format!("url = 'http://{}/'", closed_address()), "unavailable: no answer");
}

#[test]
fn retry_waits_for_a_deploy() {
    let asked = AtomicUsize::new(0);
    let site = Site::new(move |request| {
        reply(if request.path == "/" && asked.fetch_add(1, Ordering::SeqCst) >= 2 { 200 } else { 404 }, &[], "")
    });
    pages(
        &Project::new(),
        &site,
        &[
            ("/", "method = 'get', retry = { for = '1m', every = '10ms' }", "pass"),
            ("/never", "retry = { for = '100ms', every = '10ms' }", "fail: 404"),
            ("/never", "retry = { for = '100ms', every = '10ms', then = 'blocked' }", "unavailable: still failing"),
        ],
    );
}

#[test]
fn a_private_ca_needs_its_file() {
    let ((site, ca), (_, other_ca)) = (Site::tls(|_| reply(200, &[], "hello")), Site::tls(|_| Vec::new()));
    let project = Project::new();
    project.write("ca.pem", ca).write("other.pem", other_ca);
    pages(
        &project,
        &site,
        &[
            ("/", "", "unavailable: set `ca_file`"),
            ("/", "ca_file = 'ca.pem', contains = 'hello'", "pass"),
            ("/", "ca_file = 'other.pem'", "unavailable: not trusted"),
            ("/", "ca_file = 'missing.pem'", "unavailable: ca_file"),
        ],
    );
    let roots = project.path("ca.pem");
    pages(&project.with_env("SSL_CERT_FILE", roots), &site, &[("/", "", "pass")]);
}

#[test]
fn a_proxy_is_used_but_not_for_loopback() {
    let (proxy, site) = (Site::new(|_| reply(200, &[], "")), Site::new(|_| reply(404, &[], "")));
    let project = Project::new().with_env("http_proxy", &proxy.url).with_env("ALL_PROXY", &proxy.url);
    project.cases(
        "http-head",
        &[(format!("url = '{}/'", site.url), "fail: 404"), ("url = 'http://blog.invalid/'".into(), "pass")],
    );
    assert_eq!(proxy.seen().iter().map(|request| request.path.as_str()).collect::<Vec<_>>(), ["http://blog.invalid/"]);
}

#[test]
fn a_secret_goes_to_the_first_origin_and_nowhere_else() {
    const TOKEN: &str = "s3cr3t/t0ken";
    let other = Site::new(|_| reply(200, &[], ""));
    let elsewhere = other.url.clone();
    let site = Site::new(move |request| match (request.path.as_str(), request.header("x-token")) {
        ("/echo", token) => reply(200, &[&format!("x-echo: {token}")], token.replace('/', "\\/")),
        _ => redirect(302, &format!("{elsewhere}/?t={}", TOKEN.replace('/', "%2F"))),
    });
    let project = Project::new().with_env("TOKEN", format!("Bearer {TOKEN}"));
    let secret = "secret_headers = { X-Token = 'TOKEN' }";
    pages(
        &project,
        &site,
        &[
            ("/", &format!("{secret}, final_url = '{}/*'", other.url), "pass"),
            ("/echo", &format!("{secret}, contains = 'x', expect_headers = {{ x-echo = 'x' }}"), "fail: REDACTED"),
            ("/", "secret_headers = { X-Token = 'UNSET' }", "unavailable: $UNSET"),
        ],
    );
    assert!(site.seen().iter().all(|request| request.header("x-token").ends_with(TOKEN)));
    assert!(other.seen().iter().all(|request| request.header("x-token").is_empty()) && !other.seen().is_empty());

    let contract = project.read("done.toml") + "env = { probe = 'command', run = 'env; exit 1' }";
    let shown =
        project.contract(contract).run("check --bundle ../bundle").stdout + &project.run("show --format json").stdout;
    let bundle: serde_json::Value = serde_json::from_str(&project.read("../bundle")).unwrap();
    let kept = bundle["contents"].as_object().unwrap().values().flat_map(crate::support::receipt::decode);
    let everything: Vec<u8> =
        kept.chain(std::fs::read(project.home.join("ledger.db")).unwrap()).chain(shown.bytes()).collect();
    assert!(!String::from_utf8_lossy(&everything).contains("s3cr3t"));
}
