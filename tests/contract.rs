//! Reading contracts.

use crate::support::{ONE_FILE, Project, utf16};

#[test]
fn a_mistake_is_refused_with_its_line_and_its_fix() {
    let project = Project::done();
    let a = |more: &str| format!("{ONE_FILE}{more}");
    let probe = |name: &str, more: &str| format!("[check.a]\nprobe = '{name}'\n{more}");
    for (contract, line, says) in [
        (String::new(), "", "no required check"),
        (a("optional = true"), ":1", "no required check"),
        (a("").replace("check", "checks"), ":1", "did you mean `check`?"),
        (a("").replace("[check.a]", "[[check]]"), ":1", "as in [check.tests]"),
        (a("path = 'b'"), ":4", "duplicate key"),
        (a("").replace("path", "pth"), ":3", "did you mean `path`?"),
        (a("").replace("probe", "prob"), ":2", "did you mean `probe`?"),
        (a("optinal = true"), ":4", "did you mean `optional`?"),
        (a("optional = 'yes'"), ":4", "true or false"),
        (a("min_bytes = '1'"), ":4", "`min_bytes` takes a whole number"),
        (a("format = 'jsno'"), ":4", "did you mean `json`?"),
        (a("tags = 3"), ":4", "expected a string"),
        (a("needs = ['b']"), ":4", "no check `b`"),
        (a("needs = ['a']"), ":4", "cycle: a → a"),
        (a("retry = 3"), ":4", "such as retry = {"),
        (a(r#"contains = "\d""#), ":4", "single quotes"),
        (a("stable = 0"), ":4", "above 0"),
        (a("retry = { for = 'soon' }"), ":4", "no duration"),
        (a("limits = { memroy = '1MiB' }"), ":4", "did you mean `memory`?"),
        (a("allow = { reed = ['x'] }"), ":4", "did you mean `read`?"),
        (a("allow = { http = ['https://a.example/api'] }"), ":4", "whole origins"),
        (a("[check.a.expect]\n'$.a' = 1\n'$.b' = { non_emtpy = true }"), ":6", "did you mean `non_empty`?"),
        (a("expect = { 'title' = 1 }"), ":4", "no JSONPath"),
        (a("expect = { '$.a' = { matches = '(' } }"), ":4", "no regex"),
        (a("expect = { '$.a' = {} }"), ":4", "not empty"),
        (a("secret_headers = { X = 'Y' }"), ":4", "first origin"),
        (probe("file-prase", ""), ":2", "did you mean `file-parse`?"),
        (probe("./gone.wasm", ""), ":2", "cannot read the probe"),
        (probe("file-parse", ""), ":1", "needs `path`"),
        (probe("file-parse", "path = '*.{a,b'"), ":3", "unclosed"),
        (probe("file-parse", "path = []"), ":3", "not empty"),
        (probe("file-parse", "path = 1"), ":3", "a string or a list"),
        (probe("file-parse", "path = '${slug}'"), ":3", "--var slug=VALUE"),
        (format!("vars = {{ slug = '' }}\n{}", probe("file-parse", "path = '${slug}'")), ":4", "`slug` is empty"),
        (format!("vars = {{ slug = 'a' }}\n{}", probe("file-parse", "path = '${slgu}'")), ":4", "did you mean `slug`?"),
        (probe("http-head", "url = 'blog.example'"), ":3", "http://"),
        (probe("http-head", "url = 'https://me:pw@blog.example'"), ":3", "secret_headers"),
        (probe("text-search", "path = '.'"), ":1", "needs one of `text`, `pattern`"),
        (probe("text-search", "path = '.'\ntext = 'a'\npattern = 'b'"), ":1", "only one of `text` and `pattern`"),
        (probe("git-remote", "branch = 'a'\ntag = 'b'"), ":1", "only one of `branch` and `tag`"),
        (probe("db-length", "database = 'a'\nquery = 'SELECT 1'\nlength = 1"), ":1", "needs `table`"),
    ] {
        project.contract(contract).run("check").exits(2).says(&format!("done.toml{line}: ")).says(says);
    }
    assert_eq!(project.run("log --format json").json(), serde_json::json!([]));
}

#[test]
fn a_contract_is_read_however_it_was_saved() {
    let project = Project::done();
    let script = "[check.script]\nprobe = 'command'\nrun = '''\ncd .\ntrue\n'''\n";
    let text = format!("{script}{ONE_FILE}").replace('\n', "\r\n");
    for saved in [format!("\u{FEFF}{text}").into_bytes(), utf16(&text)] {
        project.contract(saved).run("check").exits(0);
    }
    project.contract([ONE_FILE.as_bytes(), b"# caf\xE9"].concat()).run("check").exits(2).says("line 4 is not UTF-8");
}

#[test]
fn the_nearest_contract_is_found_and_its_paths_start_at_its_folder() {
    let project = Project::done();
    project.write("deep/er/a.json", "{");
    let tick = crate::support::Run::of(project.donegate("check --format json").current_dir(project.path("deep/er")))
        .exits(0)
        .json();
    assert_eq!(tick["contract"], "prój ect");
    project.run("check deep").exits(2).says("donegate init");
}

#[test]
fn validate_prints_the_grants_that_the_options_imply() {
    let project = Project::new();
    project.contract("[check.live]\nprobe = 'http-head'\nfinal_url = 'https://*.cdn.example/*'\nurl = 'https://blog.example/a'\nsame_as = 'a[1].html'");
    let grants = &project.run("validate --format json").exits(0).json()["checks"][0]["grants"];
    assert_eq!(grants["http"], serde_json::json!(["https://blog.example", "https://*.cdn.example"]));
    assert_eq!(grants["read"], serde_json::json!([r"a\[1\].html"]));
}
