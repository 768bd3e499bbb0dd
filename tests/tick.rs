//! The rules of a tick.

use std::{cell::Cell, fs};

use donegate::{Check, Contract, Gate, Status, Verdict};
use proptest::{collection::vec, prelude::*};

use crate::support::{ONE_FILE, Project, comes_to, seeded};

#[path = "../examples/publish/blog.rs"]
mod blog;

/// The blog of the publish example, published. Also gives the arguments of its `check`.
pub fn published(project: &Project) -> (blog::Blog, String) {
    let blog = blog::Blog::draft(&project.dir).unwrap();
    blog.store(blog::POST).unwrap();
    blog.push().unwrap();
    let arguments = format!("blog --var slug=hello --var site={}", blog.site);
    (blog, arguments)
}

#[test]
fn breaking_any_one_of_the_five_is_not_done_and_says_what_to_fix() {
    type Break = fn(&Project, &blog::Blog);
    let breaks: [(&str, Break, &str); 5] = [
        (
            "post",
            |project, _| drop(project.sh("cd blog; sed s/title/titel/ done.toml > x; mv x done.toml")),
            "fail: not empty nothing",
        ),
        (
            "hero",
            |project, _| drop(project.sh("echo '<html>404</html>' > blog/content/hello.svg")),
            "fail: an HTML page",
        ),
        ("row", |_, blog| blog.store("---\ntitle").unwrap(), "fail: cut short"),
        (
            "pushed",
            |project, _| drop(project.sh("git -C blog commit -q --allow-empty -m more")),
            "fail: git push origin main",
        ),
        ("live", |project, _| fs::remove_file(project.path("remote.git/deployed")).unwrap(), "fail: 404"),
    ];
    for (name, break_it, says) in breaks {
        let project = Project::new();
        let (blog, arguments) = published(&project);
        let check = format!("check {arguments} --format json");
        let done = project.run(&check).exits(0);
        assert_eq!(done.stderr, "", "a warm cache compiles nothing");
        assert!(done.json()["checks"].as_array().unwrap().iter().all(|check| check["fuel"].as_u64() > Some(0)));
        break_it(&project, &blog);
        let tick = project.run(&check).exits(1).json();
        assert_eq!(tick["verdict"], "not-done");
        for check in tick["checks"].as_array().unwrap() {
            assert!(comes_to(check, if check["name"] == name { says } else { "pass" }), "{name}: {check}");
        }
    }
}

#[test]
fn a_subset_is_never_done() {
    let project = Project::done();
    project.contract(format!(
        "{ONE_FILE}{}needs = ['a']\n{}",
        ONE_FILE.replace("check.a", "check.b"),
        ONE_FILE.replace("check.a", "check.c")
    ));
    project.run("check").exits(0);
    project.run("check --only b").exits(1).says("2 of 3").says("not selected");
    project.run("status").exits(1);
    project.run("check --only bb").exits(2).says("did you mean `b`");
}

#[test]
fn a_probe_at_a_limit_is_never_done() {
    let project = Project::done();
    project.write("a.json", format!("[{}1]", "1,".repeat(2_000_000)));
    for (limit, reason) in
        [("fuel = 1000", "fuel"), ("time = '1ms'", "time"), ("memory = '64KiB'", "memory"), ("read = 100", "too-large")]
    {
        let tick =
            project.contract(format!("[limits]\n{limit}\n{ONE_FILE}")).run("check --format json").exits(3).json();
        assert!(comes_to(&tick["checks"][0], &format!("{reason}: raise `limits.")), "{tick}");
    }
    project
        .contract(format!("[limits]\nfuel = 1\n{ONE_FILE}limits = {{ fuel = 10_000_000_000 }}"))
        .run("check")
        .exits(0);
}

#[test]
fn done_occurs_exactly_when_every_required_check_passed_in_this_tick() {
    let project = Project::new();
    let gate = Gate::builder().home(&project.home).open().unwrap();
    // Each check: what it meets (pass, fail, blocked), optional, selected, and a check that it needs.
    let check = (
        prop_oneof![6 => Just(0), 1 => Just(1), 1 => Just(2)],
        prop::bool::weighted(0.3),
        prop::bool::weighted(0.8),
        0..12_usize,
    );
    let done = Cell::new(0);
    let property = |checks: Vec<(u8, bool, bool, usize)>| {
        let mut builder = Contract::builder("property", &project.dir);
        for (index, &(meets, optional, _, needs)) in checks.iter().enumerate() {
            // The same names and files in every case, so a result from an earlier tick would show.
            project.write(&format!("{index}.json"), if meets == 1 { "{" } else { "{}" });
            let check = Check::new(index.to_string(), "file-parse")
                .with("path", format!("{index}.json"))
                .with("optional", optional && index > 0);
            let check = check.with("limits", serde_json::json!({ "fuel": if meets == 2 { 1 } else { 100_000_000 } }));
            builder = builder.check(check.with("needs", Vec::from_iter((needs < index).then(|| needs.to_string()))));
        }
        let mut selected: Vec<bool> =
            checks.iter().map(|check| check.2 || checks.iter().all(|check| !check.2)).collect();
        let request = (0..checks.len())
            .filter(|&index| selected[index])
            .fold(gate.tick(&builder.build().unwrap()), |tick, index| tick.only(index.to_string()));
        let tick = request.run_blocking().unwrap();

        for index in (0..checks.len()).rev().filter(|&index| checks[index].3 < index) {
            selected[checks[index].3] |= selected[index];
        }
        let mut expected = Vec::new();
        for (index, &(meets, .., needs)) in checks.iter().enumerate() {
            let runs = selected[index] && (needs >= index || expected[needs] == Status::Pass);
            expected.push(if runs {
                [Status::Pass, Status::Fail, Status::Blocked][meets as usize]
            } else {
                Status::NotRun
            });
        }
        prop_assert_eq!(&tick.checks().iter().map(|check| check.status()).collect::<Vec<_>>(), &expected);
        let required: Vec<Status> =
            (0..checks.len()).filter(|&index| index == 0 || !checks[index].1).map(|index| expected[index]).collect();
        prop_assert_eq!(tick.is_done(), required.iter().all(|&status| status == Status::Pass));
        prop_assert_eq!(
            tick.verdict() == Verdict::Blocked,
            required.contains(&Status::Blocked) && !required.contains(&Status::Fail)
        );
        done.set(done.get() + u32::from(tick.is_done()));
        Ok(())
    };
    seeded(200).run(&vec(check, 1..6), property).unwrap();
    assert!((20..180).contains(&done.get()), "the cases should cover both sides: {done:?}");
}

#[test]
fn evidence_that_changes_before_the_tick_ends_is_not_evidence() {
    for (path, script) in [
        ("a.json", "cp -p a.json ../old; echo '[' > a.json; touch -r ../old a.json"),
        ("*.json", "echo '{' > b.json"),
        ("a.json", "rm a.json"),
    ] {
        let project = Project::done();
        let late = format!("[check.late]\nprobe = 'command'\nrun = \"{script}\"\nneeds = 'a'\nwatch = 'done.toml'");
        let tick =
            project.contract(ONE_FILE.replace("a.json", path) + &late).run("check --format json").exits(3).json();
        assert!(comes_to(&tick["checks"][0], "changed: .json"), "{tick}");
    }
}

#[test]
fn rows_that_change_before_the_tick_ends_are_not_evidence() {
    let project = Project::new();
    project.sql("CREATE TABLE t (a); INSERT INTO t VALUES (1)");
    project.sh("cp site.db full.db");
    project.sql("DELETE FROM t");
    project.contract("[check]\nrow = { probe = 'db-length', database = 'full.db', query = 'SELECT a FROM t' }\nlate = { probe = 'command', run = 'cp site.db full.db', needs = 'row', watch = 'done.toml' }");
    project.run("check").exits(3).says("the answer from full.db changed");
}

#[test]
fn differing_answers_are_unstable() {
    let project = Project::new();
    project.cases(
        "command",
        &[
            ("run = 'mkdir ../once', stable = 2", "unstable: run 2"),
            (
                r"run = 'echo . >> ../n; wc -l < ../n', count = { pattern = '(\d+)' }, stable = 3",
                "unstable: was 1, then 2",
            ),
            ("run = 'echo ok $$', stdout = { contains = 'ok' }, stable = 3", "pass"),
            ("run = 'echo $$; false', stable = 2", "fail"),
        ],
    );
}

#[test]
fn checks_run_together_within_a_bound() {
    let project = Project::new();
    // Each waits for a second one to have started, and fails if it sees a third.
    let script = "mkdir ../running.$$; touch ../started.$$; until [ $(ls -d ../started.* | wc -l) -ge 2 ]; do sleep 0.05; done; n=$(ls -d ../running.* | wc -l); rmdir ../running.$$; [ $n -le 2 ]";
    let builder = (0..6).fold(Contract::builder("bound", &project.dir), |builder, index| {
        builder.check(Check::new(index.to_string(), "command").with("run", script))
    });
    let tick = Gate::builder()
        .home(&project.home)
        .concurrency(2)
        .open()
        .unwrap()
        .tick(&builder.build().unwrap())
        .run_blocking()
        .unwrap();
    assert!(tick.is_done(), "{}", tick.feedback());
}
