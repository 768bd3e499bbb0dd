//! `allow.http`: whole origins, narrowed ones, `public`, and the limit on requests.

use serde_json::json;

use crate::support::{
    HAZARDS, Project, checkout,
    site::{Site, redirect, reply},
};

fn with_hazards() -> Project {
    let project = Project::new().with_env("TOKEN", "secret");
    project.write("h.wasm", HAZARDS).write("ok.txt", "");
    project
}

fn hazard(name: &str, target: &str, http: &str) -> String {
    format!("hazard = '{name}', target = '{target}', allow = {{ read = 'ok.txt', http = {http} }}")
}

#[test]
fn a_narrowed_origin_gets_only_its_methods_and_paths_and_its_secret_goes_nowhere_else() {
    let site = Site::new(|_| reply(200, &[], ""));
    let url = &site.url;
    let grants = format!(
        "[{{ origin = '{url}', methods = 'get', paths = ['/v1/**'] }}, {{ origin = '{url}/', paths = '/tmp/*' }}, 'public']"
    );
    let at = |name, path: &str| hazard(name, &format!("{url}{path}"), &grants) + ", secret_headers.x-token = 'TOKEN'";
    let add_method = format!("denied: add \"DELETE\" to the `methods` of \"{url}\"");
    with_hazards().cases(
        "./h.wasm",
        &[
            (at("fetch", "/v1/a?b=c"), "pass"),
            (at("delete", "/tmp/a"), "pass"),
            (at("delete", "/v1/a"), &add_method),
            (at("delete", "/tmp/a/b"), "denied: add \"/tmp/a/b\" to the `paths`"),
            (at("fetch", "/v1/../admin"), "denied: add \"/admin\" to the `paths`"),
            (at("fetch", "/v1/..%2Fadmin"), "denied"),
            (hazard("wasi-fetch", site.authority(), &grants), "denied: add \"/\" to the `paths`"),
        ],
    );
    let mut seen = Vec::from_iter(site.seen().iter().map(|it| [&it.method, &it.path, it.header("x-token")].join(" ")));
    seen.sort();
    assert_eq!(seen, ["DELETE /tmp/a secret", "GET /v1/a?b=c secret"]);
}

#[test]
fn a_table_narrows_a_built_in_too_at_every_hop() {
    let site = Site::new(|request| match &*request.path {
        "/open/moved" => redirect(302, "/admin"),
        _ => reply(200, &[], ""),
    });
    let url = &site.url;
    let at = |path: &str, keys: &str| {
        format!("url = '{url}{path}', allow.http = {{ origin = '{url}', methods = 'GET', paths = '/open/*' }}, {keys}")
    };
    Project::new().cases(
        "http-head",
        &[
            (at("/open/a", "method = 'head'"), "pass"),
            (at("/open/a", "method = 'post'"), "denied: `methods`"),
            (at("/open/a", "headers.X_HTTP_Method_Override = 'DELETE'"), "denied: leave out the header"),
            (at("/open/a", "headers.Host = 'admin.example'"), "denied: leave out the header"),
            (at("/open/moved", ""), "fail: /admin"),
        ],
    );
    assert!(site.seen().iter().all(|request| request.method != "POST" && request.path.starts_with("/open/")));
}

#[test]
fn the_most_exact_grant_decides() {
    let site = Site::new(|_| reply(200, &[], ""));
    let at = |host: &str| site.url.replace("127.0.0.1", &format!("{host}.localhost"));
    let grants = format!("['{}', {{ origin = '{}', methods = 'GET' }}, '{}']", at("*"), at("*.b"), at("a.b"));
    let cases = [("a", "pass"), ("c.b", "denied: `methods`"), ("a.b", "pass")];
    with_hazards().cases("./h.wasm", &cases.map(|(host, wanted)| (hazard("delete", &at(host), &grants), wanted)));
    assert_eq!(site.seen().len(), 2);
}

/// The guard after DNS is tested in `capability/http/public.rs`, with a stubbed resolver.
#[test]
fn public_reaches_no_loopback_by_any_spelling_redirect_or_item() {
    let private = Site::new(|_| reply(200, &[], ""));
    let to = private.url.clone();
    let own = Site::new(move |_| redirect(302, &to));
    let project = with_hazards();
    let hosts = ["127.0.0.1", "localhost", "a.localhost", "0x7f.1", "[::ffff:127.0.0.1]"];
    let cases = hosts.map(|host| hazard("fetch", &private.url.replace("127.0.0.1", host), "'public'"));
    project.cases("./h.wasm", &cases.map(|keys| (keys, "denied: not a public address")));
    project.case("./h.wasm", &hazard("delete", "https://a.invalid", "'public'"), "denied: `methods` of \"public\"");

    project.write("links.txt", &private.url).cases(
        "http-head",
        &[
            ("each.lines = 'links.txt', url = '${item}', allow.http = 'public'".into(), "denied: not a public address"),
            (format!("url = '{}', allow.http = 'public'", own.url), "fail"),
        ],
    );
    assert!(private.seen().is_empty() && !own.seen().is_empty());
}

#[test]
fn a_run_makes_no_more_requests_than_its_limit() {
    for (limits, most) in [("", 1000), (", limits.requests = 3", 3)] {
        let site = Site::new(|_| reply(200, &[], ""));
        let keys = hazard("fetch-flood", &site.url, &format!("'{}'", site.url)) + limits;
        with_hazards().case("./h.wasm", &keys, "too-large: raise `limits.requests`");
        assert_eq!(site.seen().len(), most);
    }
}

#[test]
fn a_probe_of_the_first_release_has_a_default_limit_only_with_a_narrowed_grant() {
    let project = Project::new();
    project.write("p.wasm", std::fs::read(checkout().join("tests/fixtures/v1/probe.wasm")).unwrap());
    for (keys, limit) in [
        ("allow.http = 'https://a.example'", json!(null)),
        ("allow.http = 'https://a.example'\nlimits.requests = 5", json!(5)),
        ("allow.http = 'public'", json!(1000)),
    ] {
        project.contract(format!("[check.a]\nprobe = './p.wasm'\nhazard = 'none'\n{keys}"));
        assert_eq!(project.run("validate --format json").exits(0).json()["checks"][0]["limits"]["requests"], limit);
    }
}

#[test]
fn a_grant_that_cannot_be_read_is_an_error() {
    let project = with_hazards();
    let table = |keys: &str| format!("{{ origin = 'https://a.example', {keys} }}");
    let wildcards =
        ["*", "https://*", "https://*.", "https://*.*", "http://*:80", "*://a.example", "https://a.*.example"];
    let wildcards = wildcards.map(|origin| (format!("['https://a.example', '{origin}']"), "write \"public\""));
    for (http, says) in wildcards.into_iter().chain([
        ("'a.example'".into(), "starts with http://"),
        ("''".into(), "starts with http://"),
        ("'https://a.example/v1'".into(), "paths = [\"/v1\"]"),
        ("{ methods = 'GET' }".into(), "needs `origin`"),
        (table("method = 'GET'"), "did you mean `methods`"),
        (format!("[{}]", table("path = '/a'")), "did you mean `paths`"),
        (table("methods = []"), "not empty"),
        (table("methods = 'GET, POST'"), "no HTTP method"),
        (table("paths = 'v1/*'"), "must start with `/`"),
        (table("paths = '/a?b=c'"), "only the path is judged"),
        (table("paths = '/users/{id}'"), "write `*` for any one segment"),
        (format!("['https://A.example:443', {}]", table("methods = 'GET'")), "both whole and in part"),
        ("'public'\nsecret_headers.a = 'TOKEN'".into(), "no exact one"),
    ]) {
        project.contract(format!("[check.a]\nprobe = './h.wasm'\nhazard = 'none'\nallow.http = {http}"));
        project.run("validate").exits(2).says("done.toml:").says(says);
    }
}

#[test]
fn a_variable_stays_text_in_a_grant_which_is_shown_signed_and_replayed() {
    let site = Site::new(|_| reply(200, &[], ""));
    let project = with_hazards();
    project.contract(format!(
        "vars.site = '{}'\n[check.a]\nprobe = './h.wasm'\nhazard = 'fetch'\ntarget = '${{site}}/posts/a'
        allow = {{ read = 'ok.txt', http = {{ origin = '${{site}}', methods = 'GET', paths = '/posts/${{slug}}' }} }}",
        site.url
    ));
    project.run("validate --var slug=a").exits(0).says(&format!("{}  (only GET of /posts/a)", site.url));
    project.run("check --var slug=*").exits(3).says("`paths`");
    project.run("check --var slug=../a").exits(2).says("slug");
    project.run("check --var slug=a --bundle ../bundle").exits(0);
    project.run("replay ../bundle").exits(0);
    let grants = project.run("validate --var slug=a --format json").json()["checks"][0]["grants"].take();
    assert_eq!(grants["http_rules"], json!({ &site.url: [{ "methods": ["GET"], "paths": ["/posts/a"] }] }));
}
