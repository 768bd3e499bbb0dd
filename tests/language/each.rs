//! `each`.

use super::{forged, has, replayed, statuses};
use crate::support::{
    Project, gzip,
    site::{Site, redirect, reply},
    utf16,
};

fn files(each: &str, path: &str) -> Project {
    let project = Project::new();
    project.write("data/a.json", "{}").write("data/b.json", "{").write("data/.hidden.json", "{");
    project.contract(format!("[check.c]\nprobe = 'file-parse'\neach = {each}\npath = '{path}'\n"));
    project
}

fn pages(each: &str, more: &str) -> Project {
    let project = Project::new();
    project.contract(format!("[check.live]\nprobe = 'http-head'\neach = {each}\nurl = '${{item}}'\n{more}"));
    project
}

fn urlset(urls: &[&str]) -> String {
    let image = "<i:image><i:loc>https://img.invalid/a</i:loc></i:image>";
    let urls: String = urls.iter().map(|url| format!("<url>{image}<loc>\n{url}</loc></url>")).collect();
    format!("<urlset xmlns='http://www.sitemaps.org/schemas/sitemap/0.9' xmlns:i='urn:image'>{urls}</urlset>")
}

#[test]
fn each_source_gives_a_result_for_each_item_and_replays() {
    for (each, path, wanted) in [
        ("['a', 'b', 'a']", "data/${item}.json", ["c[a] pass", "c[b] fail"]),
        ("{ lines = 'names.txt' }", "data/${item}.json", ["c[a] pass", "c[b] fail"]),
        ("{ glob = 'data/*.json' }", "${item}", ["c[data/a.json] pass", "c[data/b.json] fail"]),
        ("{ glob = 'posts/*/*.md' }", "data/${item.stem}.json", ["c[posts/a/a.md] pass", "c[posts/b/b.md] fail"]),
        ("{ dirs = ['posts/*', '!posts/c'] }", "data/${item.name}.json", ["c[posts/a] pass", "c[posts/b] fail"]),
    ] {
        let project = files(each, path);
        project.write("names.txt", utf16("# Names\r\n a \r\n\r\nb"));
        project.sh("mkdir -p posts/a posts/b posts/c; touch posts/a/a.md posts/b/b.md posts/file");
        assert_eq!(statuses(&project.tick()), wanted, "{each}");
        replayed(project.write("data/b.json", "[]"), "").exits(0);
    }
}

#[test]
fn each_over_nothing_fails_unless_the_contract_allows_it() {
    for (each, wanted) in [
        ("[]", "fail: at least 1 item"),
        ("{ lines = 'blank.txt' }", "fail: set `allow_empty`"),
        ("{ glob = ['data/*.json', 'dtaa/*.json'] }", "fail: dtaa/*.json"),
        ("{ dirs = 'data/*' }", "fail: none among the folders"),
        ("{ lines = 'gone.txt', allow_empty = true }", "fail: gone.txt does not exist"),
        ("{ glob = 'none/*', allow_empty = true }", "skipped: there is no item"),
    ] {
        let tick =
            files(each, "./${item}").write("blank.txt", "# None yet\n\n").run("check --format json").exits(1).json();
        has(&tick, "c", wanted);
    }
}

#[test]
fn what_it_lists_goes_stale_and_must_hold_still() {
    let project = files("{ glob = 'data/a*.json' }", "${item}");
    project.run("check").exits(0);
    project.write("data/a2.json", "{").run("status").exits(1).says("other files match data/a*.json");

    let project = files("{ lines = 'names.txt' }", "data/${item}.json");
    project.write("names.txt", "a\n").run("check").exits(0);
    project.write("names.txt", "a\nb\n").run("status").exits(1).says("names.txt changed");
    let adds = "[check.adds]\nprobe = 'command'\nrun = 'echo b >> names.txt'\nwatch = 'data'\nneeds = 'c'";
    project.write("names.txt", "a\n").contract(project.read("done.toml") + adds);
    has(&project.run("check --format json").exits(3).json(), "c[a]", "changed: names.txt changed");
}

#[test]
fn it_lists_after_what_it_needs_and_what_needs_it_waits_for_every_item() {
    let project = files("{ glob = 'dist/*' }", "${item}");
    let contract = project.read("done.toml")
        + "needs = 'build'
        [check.build]\nprobe = 'command'\nrun = 'cp -R data dist'\nwatch = 'data'
        [check.ship]\nprobe = 'command'\nrun = 'true'\nwatch = 'data'\nneeds = 'c'";
    let wanted = ["c[dist/a.json] pass", "c[dist/b.json] fail", "build pass", "ship not-run"];
    assert_eq!(statuses(&project.contract(contract).tick()), wanted);
}

#[test]
fn an_item_never_widens_a_grant() {
    let (ours, theirs) = (Site::new(|_| reply(200, &[], "")), Site::new(|_| reply(200, &[], "")));
    let allow = format!("allow.http = '{}'\nsecret_headers.x-token = 'TOKEN'", ours.url);
    for each in ["{ lines = 'urls.txt' }".into(), format!("['{}/a', '{}/b']", ours.url, theirs.url)] {
        let project = pages(&each, &allow).with_env("TOKEN", "hunter22");
        let tick = project.write("urls.txt", format!("{}/a\n{}/b\nnot a url", ours.url, theirs.url)).tick();
        has(&tick, &format!("live[{}/a]", ours.url), "pass");
        has(&tick, &format!("live[{}/b]", theirs.url), "denied");
    }
    assert!(theirs.seen().is_empty() && ours.seen()[0].header("x-token") == "hunter22");
    pages(&format!("['{}/b']", theirs.url), "").run("check").exits(0);

    let project = files("{ lines = 'names.txt' }", "${item}");
    project.write("names.txt", "data/a.json\nsecret.json").write("secret.json", "{}");
    project.run("check").exits(2).says("say in `allow.read`");
    project.contract(project.read("done.toml") + "allow.read = 'data/**'");
    assert_eq!(statuses(&project.tick()), ["c[data/a.json] pass", "c[secret.json] blocked"]);
}

#[test]
fn an_item_stays_text() {
    let project = files("{ lines = 'names.txt' }", "data/${item}.json");
    project.write("names.txt", "*\n../../outside\n${item}").write("../outside.json", "{}");
    let tick = project.tick();
    has(&tick, "c[*]", "fail: data/\\*.json");
    has(&tick, "c[../../outside]", "fail: would step out of the folder");
    has(&tick, "c[${item}]", "fail");

    project.write("names.txt", format!("$(touch x); y\n--help\n{}\x1b[2J", "é".repeat(300)));
    project.contract("[check.c]\nprobe = 'command'\neach = { lines = 'names.txt' }\nrun = ['echo', '${item}']");
    let tick = project.tick();
    has(&tick, "c[--help]", "fail: would become an option");
    assert!(statuses(&tick)[0].ends_with("pass") && !project.path("x").exists());
    assert!(tick["checks"][2]["name"].as_str().unwrap().len() <= 200);
    replayed(&project, "").exits(1);
}

#[test]
fn a_mistake_is_found_before_any_item_is_listed() {
    for (keys, says) in [
        ("each = 'a'\nrun = ['true']", "expected a list, or a table"),
        ("each = { glob = 'a', lines = 'b' }\nrun = ['true']", "takes one of"),
        ("each = { globs = 'a' }\nrun = ['true']", "did you mean `glob`?"),
        ("each = ['${x}']\nrun = ['true']", "cannot stand in an item"),
        ("each = { glob = '${x}/*', allow_empty = true }\nrun = ['true']", "could switch the check off"),
        ("each = { glob = ['*', '!${x}'] }\nrun = ['true']", "could switch the check off"),
        ("each = ['a']\nrun = 'echo ${item}'", "would become shell code"),
        ("each = ['a']\nrun = ['${item}']", "would choose the program"),
        ("each = ['a']\nrun = ['echo', '${item}', '${itme}']", "did you mean `item`?"),
        ("each = ['a']\nrun = ['echo', '${item}']\nexti = 1", "did you mean `exit`?"),
        ("each = ['a']\nrun = ['true']\nallow.read = '${item}'", "cannot widen a grant"),
        ("each = ['a']\nrun = ['true']\ncapture.x = '$'", "a value for each item"),
    ] {
        Project::new().contract(format!("[check.c]\nprobe = 'command'\n{keys}")).run("validate").exits(2).says(says);
    }
}

#[test]
fn without_each_item_is_an_ordinary_variable() {
    let project = Project::done();
    project.contract("[check.a]\nprobe = 'file-parse'\npath = '${item}'").run("check --var item=a.json").exits(0);
    files("['a']", "data/${item}.json").run("check --var item=a").exits(2).says("no variable `item`");
}

#[test]
fn a_sitemap_is_followed_within_its_origin() {
    let other = Site::new(|_| reply(200, &[], ""));
    let elsewhere = other.url.clone();
    let site = Site::new(move |request| {
        let url = |path: &str| format!("http://{}{path}", request.header("host"));
        let index = |to: &str| format!("<sitemapindex><sitemap><loc>{to}</loc></sitemap></sitemapindex>");
        match request.path.as_str() {
            "/moved" => redirect(301, "/index.xml"),
            "/index.xml" => reply(200, &[], index(&url("/pages.xml.gz"))),
            "/pages.xml.gz" => reply(200, &[], gzip(urlset(&[&url("/a?x=1&amp;y=2"), &url("/gone")]).as_bytes())),
            "/plain.txt" => reply(200, &[], url("/a\r\n")),
            "/repeats.txt" => reply(200, &[], url("/a\n").repeat(50_001) + &url("/gone")),
            "/repeats.xml" => reply(200, &[], urlset(&vec![url("/a").as_str(); 50_001])),
            "/repeats-index.xml" => reply(200, &[], index(&url("/repeats.xml"))),
            "/foreign.xml" => reply(200, &[], urlset(&[&elsewhere])),
            "/foreign-index.xml" => reply(200, &[], index(&elsewhere)),
            "/nested.xml" => reply(200, &[], index(&url("/index.xml"))),
            "/empty.xml" => reply(200, &[], urlset(&[])),
            "/page.html" => reply(200, &[], "<html></html>"),
            "/gone" => reply(404, &[], ""),
            _ => reply(200, &[], ""),
        }
    });
    let sitemap = |path: &str| pages(&format!("{{ sitemap = '{}{path}' }}", site.url), "");
    let wanted = [format!("live[{}/a?x=1&y=2] pass", site.url), format!("live[{}/gone] fail", site.url)];
    assert_eq!(statuses(&sitemap("/moved").tick()), wanted);
    replayed(&sitemap("/plain.txt"), "").exits(0);
    let wanted = [format!("live[{}/a] pass", site.url), format!("live[{}/gone] fail", site.url)];
    assert_eq!(statuses(&sitemap("/repeats.txt").tick()), wanted);
    sitemap("/repeats-index.xml").run("check").exits(0);
    for (path, wanted) in [
        ("/foreign.xml", "denied"),
        ("/foreign-index.xml", "denied"),
        ("/nested.xml", "fail: an index within an index"),
        ("/empty.xml", "fail: at least 1 item"),
        ("/page.html", "fail: it is no sitemap"),
        ("/gone", "fail: it answered 404"),
    ] {
        sitemap(path).comes_to(wanted);
    }
    assert!(other.seen().is_empty());

    let project = pages("{ sitemap = 'public/sitemap.xml' }", &format!("allow.http = '{}'", site.url));
    project.write("public/sitemap.xml", urlset(&[&site.url])).run("check").exits(0);
}

#[test]
fn past_its_limit_it_is_refused_and_nothing_runs() {
    let project = files("{ lines = 'names.txt' }", "data/${item}.json");
    project.write("names.txt", (0..=50_000).map(|number| format!("{number}\n")).collect::<String>());
    let tick = project.run("check --format json").exits(3).json();
    assert_eq!(statuses(&tick), ["c blocked"]);
    has(&tick, "c", "too-large: limit of 50000 items");
}

#[test]
fn a_forger_with_the_true_key_cannot_leave_an_item_out() {
    let project = files("{ glob = 'data/*.json' }", "${item}");
    replayed(&project, "").exits(1);
    let without_failure = forged(&project, |results, verdict| {
        results.pop();
        verdict["verdict"] = "done".into();
    });
    without_failure.exits(1).says("does not have the items of its evidence");
    let as_skipped = forged(&project, |results, verdict| {
        (results[1]["status"], results[1]["runs"]) = ("skipped".into(), 0.into());
        verdict["verdict"] = "done".into();
    });
    as_skipped.exits(1).says("the receipt says skipped");
}

#[test]
fn a_pattern_of_dirs_that_matches_only_files_fails() {
    let project = Project::new();
    project.write("p/a/a.json", "1").write("q/file", "");
    project.contract("[check.c]\nprobe = 'file-parse'\neach.dirs = ['p/*', 'q/*']\npath = '${item}/a.json'");
    project.comes_to("fail: the folders at q/*");
}
