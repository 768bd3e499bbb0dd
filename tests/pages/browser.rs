//! The pages in headless Chromium.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{HOSTILE, hostile, ui, week};
use crate::{
    harness::serve::Server,
    support::{
        Project,
        browser::{Browser, ENTER},
    },
    team::{Store, Team, logged, stats},
};

/// The lowest contrast of any text against what is behind it, as WCAG measures that.
const CONTRAST: &str = "Math.min(...[...document.querySelectorAll('body *')]
    .filter(element => [...element.childNodes].some(node => node.nodeType == 3 && node.data.trim()))
    .map(element => {
        const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(part => part / 255)
            .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
            .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
        let behind = element;
        while (getComputedStyle(behind).backgroundColor == 'rgba(0, 0, 0, 0)') behind = behind.parentElement;
        const pair = [getComputedStyle(element).color, getComputedStyle(behind).backgroundColor].map(light);
        return Math.max(...pair) / Math.min(...pair);
    }))";

/// What must hold on any page, on a desk and on a phone, in light and in dark.
#[track_caller]
fn is_sound(browser: &Browser, url: &str) {
    let mut backgrounds = BTreeSet::new();
    for (width, scheme) in [(320, "dark"), (1280, "light")] {
        browser.pose_as(width, scheme);
        browser.open(url).eval("document.querySelectorAll('details').forEach(details => details.open = true)");
        let sticks_out = "document.documentElement.scrollWidth - document.documentElement.clientWidth";
        assert_eq!(browser.eval(sticks_out), 0, "{url} is wider than {width}");
        assert!(browser.eval(CONTRAST).as_f64().unwrap() >= 4.5, "{url} in {scheme}");
        backgrounds.insert(browser.eval("getComputedStyle(document.body).backgroundColor").to_string());
    }
    assert_eq!(backgrounds.len(), 2);
    let foreign = "[...document.querySelectorAll('script, b, iframe, main img, [onerror], [style]')].length
        + [...document.querySelectorAll('[href], [src]')]
            .filter(element => new URL(element.href ?? element.src).origin != location.origin).length";
    assert_eq!(browser.eval(foreign), 0, "{url}");
    assert_eq!(browser.eval("document.querySelectorAll('h1').length"), 1, "{url}");
    assert!(!browser.text().contains('\u{202E}'));
    assert_eq!(browser.complaints(), [""; 0], "{url}");
}

fn links(browser: &Browser, selector: &str) -> Vec<String> {
    let found = browser.eval(&format!("[...document.querySelectorAll({})].map(link => link.href)", json!(selector)));
    serde_json::from_value(found).unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn an_empty_ledger_says_so() {
    let (project, browser) = (Project::new(), Browser::start());
    let server = ui(&project);
    for page in ["", "/history"] {
        is_sound(&browser, &format!("{}{page}", server.address));
        browser.shows("Nothing is recorded yet");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn hostile_text_stays_text_on_every_page_that_a_link_leads_to() {
    let (project, browser) = (hostile(), Browser::start());
    let as_text = HOSTILE.replace('\u{202E}', "");
    for project in [&Store::File.second_machine(&project), &project] {
        let server = ui(project);
        let (mut seen, mut next) = (BTreeSet::new(), vec![server.address.clone()]);
        while let Some(url) = next.pop() {
            // One of each page, however it is filtered.
            let page = url.split(['?', '#']).next().unwrap().to_owned();
            if !page.ends_with("/receipt") && seen.insert(page) {
                is_sound(&browser, &url);
                browser.shows(&as_text);
                next.extend(links(&browser, "a").into_iter().rev());
            }
        }
        assert_eq!(seen.len(), 5, "the overview, the history, the conversation and its two ticks: {seen:?}");

        let query = url::form_urlencoded::byte_serialize(HOSTILE.as_bytes()).collect::<String>();
        is_sound(&browser, &format!("{}/history?host={query}&unmet={query}", server.address));
        assert_eq!(browser.eval("document.querySelector('[name=host]').value"), as_text);

        // Were markup ever to get through, the policy would keep it from running.
        let script = "document.head.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))";
        browser.eval(script);
        assert_eq!(browser.eval("window.ran ?? null"), Value::Null);
        assert!(browser.complaints().concat().contains("Content Security Policy"));
    }
}

#[test]
#[ignore = "needs Chromium, and `cargo build --examples`"]
fn a_week_is_read_by_keyboard_from_what_needs_a_person_to_a_receipt() {
    let (project, browser) = (week(), Browser::start());
    let server = ui(&project);
    is_sound(&browser, &server.address);
    assert_eq!(browser.eval("document.querySelector('h1').innerText"), "Needs a person");
    browser.shows("Tests to accept").shows("Gave up, still not done").shows("Still blocked");
    assert_eq!(
        browser.eval(
            "[...document.querySelectorAll('svg.chart')].map(chart => chart.querySelectorAll('rect').length >= 6)"
        ),
        json!([true, true, true])
    );

    browser.open(&server.address).tab_to(".waiting a.title").press(ENTER).shows("The signature holds");
    browser.shows("it passes as the base has it").shows("23 is not 24").shows("Evidence");
    assert_eq!(links(&browser, "a[href$='/receipt']").len(), 1);
    is_sound(&browser, browser.eval("location.href").as_str().unwrap());

    browser.open(&format!("{}/history?show=done&days=0", server.address));
    browser.tab_to("[name=harness]").press("codex").tab_to("select[name=show]").press("Ch");
    browser.tab_to("button").press(ENTER).shows("as the base has it");
    let cheats = stats(&project, "--harness codex")["cheats"].clone();
    assert_eq!(browser.eval("document.querySelectorAll('.entries li').length"), cheats);

    let conversations = links(&browser, "a[href*=conversation]");
    let mended = conversations.iter().find(|url| browser.open(url).text().contains("2 of 2 required checks passed"));
    is_sound(&browser, mended.unwrap());
    let steps = browser.eval("[...document.querySelectorAll('.step .badge')].map(badge => badge.innerText)");
    assert_eq!(steps, json!(["not done", "blocked", "done"]));
    browser.shows("the first block").shows("after the first block");
}

#[test]
#[ignore = "needs Chromium, PostgreSQL, and `cargo build --examples`"]
fn under_serve_a_teams_history_is_paged_with_each_tick_once() {
    let (team, project, browser) = (Team::start(), week(), Browser::start());
    project.run(&format!("ledger push {}", team.url)).exits(0);
    let project = team.join(project);
    project.contract(crate::support::ONE_FILE).run("approve --yes").exits(0);
    project.run("check").exits(1);
    let server = Server::start(&project, "");
    browser.open(&format!("{}/ui", server.address.replace("//", "//lead:token@"))).shows("Needs a person");

    let (mut next, mut paged) = (Some(format!("{}/ui/history?show=not-done", server.address)), Vec::new());
    while let Some(url) = next {
        paged.extend(links(browser.open(&url), "a.title").iter().map(|link| json!(link.rsplit('/').next())));
        next = links(&browser, "a[rel=next]").pop();
    }
    let all = logged(&project, "--verdict not-done -n 1000");
    assert!(all.len() > 300 && all.iter().map(|tick| &tick["tick"]).eq(&paged));
}
