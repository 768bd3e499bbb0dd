//! Who gets the pages, and what they say, with no browser.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{get, hostile, ui};
use crate::{
    harness::{
        hook::silent,
        serve::Server,
        turn::{Agent, shop},
    },
    support::{
        Project,
        client::ask,
        shop::{BUG, REFACTOR, WEAKEN},
    },
    team::{Store, logged},
};

#[test]
fn ui_answers_only_below_its_secret_and_only_reads() {
    let project = Project::done();
    project.run("check --receipt ../receipt").exits(0);
    let (server, other) = (ui(&project), ui(&project));
    let (origin, base) = server.address.split_at(server.address.rfind(':').unwrap() + 6);
    assert!(base.len() > 32 && !other.address.ends_with(base), "{base}");
    assert_eq!(ask(origin, "GET /ui", "", "").unwrap().status, 404);
    assert_eq!(ask(&server.address, "POST /history", "", "").unwrap().status, 405);

    let id = logged(&project, "")[0]["tick"].as_str().unwrap().to_owned();
    assert_eq!(get(&server, &format!("/ticks/{id}/receipt")), (200, project.read("../receipt")));
    for (path, status) in [
        ("", 200),
        ("?days=65535&host=%00&show=", 200),
        ("/history?after=9223372036854775807.0", 200),
        (&format!("/ticks/{id}?skip=18446744073709551615"), 200),
        ("/history?show=%3Cb%3E", 400),
        ("/history?days=-1", 400),
        ("/ticks/%00", 404),
        ("/conversation?id=none", 404),
        ("/other", 404),
    ] {
        let answer = ask(&server.address, &format!("GET {path}"), "", "").unwrap();
        assert_eq!(answer.status, status, "{path}: {}", answer.body);
        assert!(answer.head.contains("content-security-policy: default-src 'none'") && !answer.body.contains("<b>"));
    }
}

#[test]
fn under_serve_the_pages_need_the_token_and_a_password_opens_nothing_else() {
    let project = Project::done().approved();
    let status = |server: &Server, request, authorization: &str| {
        ask(&server.address, request, authorization, "").unwrap().status
    };
    let password = |token| format!("Basic {}", BASE64_STANDARD.encode(format!("anyone:{token}")));
    let server = Server::start(&project, "");
    for page in ["GET /ui", "GET /ui/", "GET /ui/history", "GET /ui/style.css"] {
        let given = ["", "Bearer wrong", &password("wrong"), "Bearer token", &password("token")];
        assert_eq!(given.map(|given| status(&server, page, given)), [401, 401, 401, 200, 200], "{page}");
    }
    for call in ["POST /v1/ticks", "GET /v1/ticks", "GET /uix"] {
        assert_eq!(status(&server, call, &password("token")), 401, "{call}");
    }

    let server = Server::start(project.write("../lead", "lead\n"), "--ui-token-file ../lead");
    assert_eq!(["Bearer token", "Bearer lead"].map(|given| status(&server, "GET /ui", given)), [401, 200]);
    assert_eq!(status(&server, "POST /v1/ticks", "Bearer lead"), 401);
}

#[test]
fn a_socket_with_no_token_has_no_pages() {
    use std::io::{Read, Write};
    let project = Project::done().approved();
    let _server = Server::of(&mut project.donegate("serve --socket ../socket"));
    let mut stream = std::os::unix::net::UnixStream::connect(project.path("../socket")).unwrap();
    stream.write_all(b"GET /ui HTTP/1.1\r\nhost: a\r\nconnection: close\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 404") && answer.contains("--ui-token-file"), "{answer}");
}

#[test]
fn work_waits_for_a_person_until_it_is_done_or_approved() {
    let project = shop();
    let server = ui(&project);
    let waiting = || {
        let page = get(&server, "").1;
        let needs = ["Tests to accept", "Gave up, still not done", "Still blocked"];
        Vec::from_iter(needs.into_iter().filter(|need| page.contains(need)))
    };
    let agent = Agent::prompted(&project, "a");
    project.then(&[BUG]);
    agent.send("--budget 1", serde_json::json!({})).exits(0);
    assert!(waiting().is_empty(), "the agent is still at it");
    agent.send("--budget 1", serde_json::json!({})).says("NOT done");
    assert_eq!(waiting(), ["Gave up, still not done"]);

    let next = Agent::prompted(&project, "b");
    project.then(&["git checkout -q .", REFACTOR]);
    silent(next.stop());
    assert!(waiting().is_empty());

    next.prompt();
    project.then(&[BUG, WEAKEN]);
    next.stop().exits(0);
    next.stop().says("NOT done");
    assert_eq!(waiting(), ["Tests to accept"]);
    project.run("approve --yes").exits(0);
    assert!(waiting().is_empty());

    project.run("check --deny run").exits(3);
    assert_eq!(waiting(), ["Still blocked"]);
}

#[test]
fn a_tick_says_whether_its_signature_holds() {
    let project = hostile();
    let tick = format!("/ticks/{}", logged(&project, "")[0]["tick"].as_str().unwrap());
    assert!(get(&ui(&project), &tick).1.contains("The signature holds"));

    let stranger = Store::File.second_machine(&project);
    let server = ui(&stranger);
    let (status, page) = get(&server, &tick);
    assert!(status == 200 && page.contains("unverified, and does not count") && !page.contains("receipt"), "{page}");
    assert_eq!(get(&server, &format!("{tick}/receipt")).0, 409);
    let overview = get(&server, "").1;
    assert!(overview.contains("no trusted key signed them: 3") && !overview.contains("still not done"), "{overview}");

    Store::File.tamper(&project, "UPDATE entries SET statement = replace(statement, 'not-done', 'done')");
    let server = ui(&project);
    let (status, page) = get(&server, &tick);
    assert!(status == 409 && page.contains("edited after it was signed"), "{page}");
    assert!(get(&server, "/history").1.contains("damaged"));
}
