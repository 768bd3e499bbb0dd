//! A variable's value stays text.

use crate::support::{
    Project, Run,
    site::{Site, reply},
};

fn check(project: &Project, probe: &str, keys: &str, value: &str) -> Run {
    project.contract(format!("[check]\na = {{ probe = '{probe}', {keys} }}"));
    Run::of(project.donegate("check --var").arg(format!("v={value}")))
}

#[test]
fn in_a_path_it_is_no_glob_and_no_step_out() {
    let project = Project::new();
    project.write("posts/a.json", "{}").write("../outside.json", "{}");
    for value in ["*", "?", "[a]", "{a,b}", "\\a"] {
        check(&project, "file-parse", "path = 'posts/${v}.json'", value).exits(1);
    }
    for value in ["*", "[a]", "{a,b}", "\\a", "é b", "2026/x", "${v}", "..x"] {
        project.write(&format!("posts/{value}.json"), "{}");
        check(&project, "file-parse", "path = 'posts/${v}.json'", value).exits(0);
    }
    let outside = project.outside.join("outside").display().to_string();
    for (path, value) in [
        ("${v}.json", "../outside"),
        ("${v}.json", &outside),
        ("posts/${v}/../outside.json", ".."),
        (".${v}/outside.json", "."),
        ("..${v}.json", "/outside"),
    ] {
        check(&project, "file-parse", &format!("path = '{path}'"), value).exits(2).says("step out");
    }
    check(&project, "file-parse", "path = '${v}'", project.path("posts/a.json").to_str().unwrap()).exits(0);
    check(&project, "file-parse", "path = '../${v}.json'", "outside").exits(0);
}

#[test]
fn in_a_url_or_a_header_it_is_no_syntax() {
    let (project, site) = (Project::new(), Site::new(|_| reply(200, &[], "")));
    let url = |rest: &str| format!("url = '{}{rest}'", site.url);
    check(&project, "http-head", &url("/${v}?q=${v}"), "a/b c?d#e&f=%41").exits(0);
    check(&project, "http-head", "url = '${v}/blog'", &format!("{}/", site.url)).exits(0);
    let paths: Vec<String> = site.seen().into_iter().map(|request| request.path).collect();
    assert_eq!(paths, ["/a/b%20c%3Fd%23e%26f%3D%2541?q=a%2Fb%20c%3Fd%23e%26f%3D%2541", "/blog"]);

    check(&project, "http-head", &url("/blog/${v}"), "../admin").exits(2).says("step out");
    check(&project, "http-head", &url("${v}"), "@other.invalid").exits(2).says("origin");
    check(&project, "http-head", "url = 'https://${v}.invalid/'", "other").exits(2).says("origin");
    check(&project, "http-head", "url = '${v}/blog'", &format!("{}/#", site.url)).exits(2).says("swallow");
    check(&project, "http-head", &url("/', headers = { X = '${v}' }, description = 'x"), "a\r\nHost: b")
        .exits(2)
        .says("another header");
    assert_eq!(site.seen().len(), 2);
}

#[test]
fn in_a_regex_or_a_jsonpath_it_is_no_syntax() {
    let project = Project::new();
    project.write("a.json", r#"{"v": "1x2", "(": "${v}"}"#);
    check(&project, "text-search", "path = 'a.json', pattern = '\"${v}\"'", "1.2").exits(1);
    check(&project, "text-search", "path = 'a.json', pattern = '\"${v}\"'", "(").exits(0);
    check(
        &project,
        "file-parse",
        "path = 'a.json', expect = { '$.v' = { not = { not = { matches = '${v}' } } } }",
        ".*",
    )
    .exits(1);
    check(&project, "file-parse", "path = 'a.json', expect = { '$.${v}' = '1x2', \"$['(']\" = '$${v}' }", "v").exits(0);
    check(&project, "file-parse", "path = 'a.json', expect = { '$.${v}' = '1x2' }", "*").exits(2).says("JSONPath");
}

#[test]
fn in_sql_it_is_a_parameter_or_a_name() {
    let project = Project::new();
    project.sql("CREATE TABLE t (a); INSERT INTO t VALUES ('x')");
    let with = |keys: &str| format!("database = 'site.db', table = 't', {keys}");
    check(&project, "db-length", &with("column = 'a', where = 'a = ?', params = ['${v}']"), "' OR 1 --").exits(1);
    check(&project, "db-length", &with("column = '${v}'"), "a\" || \"a").exits(1).says("no such column");
    check(&project, "db-length", &with("column = 'a', where = \"a = '${v}'\""), "x").exits(2).says("`params`");
}

#[test]
fn in_git_it_is_no_option_and_no_pattern() {
    let project = Project::new();
    project.pushed();
    for key in ["branch", "remote", "commit", "tag"] {
        check(&project, "git-remote", &format!("{key} = '${{v}}'"), "--upload-pack=touch ran")
            .exits(2)
            .says("git option");
    }
    check(&project, "git-remote", "branch = '${v}'", "*").exits(1);
    check(&project, "git-remote", "remote = '${v}'", "../remote.git").exits(1).says("no remote");
    check(&project, "git-remote", "paths = '${v}'", "*.txt").exits(1);
    check(&project, "git-remote", "paths = '${v}'", ":!b").exits(1);
}

#[test]
fn in_a_command_it_is_one_argument_and_no_code() {
    let (project, value) = (Project::new(), "a b'; touch ran; $(touch ran) *");
    check(&project, "command", "run = ['printf', '%s', '${v}'], stdout = '${v}'", value).exits(0);
    check(&project, "command", "run = ['sh', '-c', 'printf %s \"$1\"', 'sh', '${v}'], stdout = '${v}'", value).exits(0);
    check(&project, "command", "run = 'printf %s \"$V\"', env = { V = '${v}' }, stdout = '${v}'", value).exits(0);
    for run in [
        "'echo ${v}'",
        "['sh', '-c', 'echo ${v}']",
        "['env', '/bin/bash', '-o', 'pipefail', '-ec', '${v}']",
        "['python3.12', '-c', '${v}']",
        "['${v}']",
        "['timeout', '5', '${v}']",
        "['awk', '${v}']",
    ] {
        check(&project, "command", &format!("run = {run}"), value).exits(2).says("the variable `v`");
    }
    check(&project, "command", "run = ['ls', '${v}']", "--help").exits(2).says("option");
    assert!(!project.path("ran").exists());
}

#[test]
fn a_value_for_no_variable_is_a_slip() {
    let project = Project::done();
    project
        .contract("vars = { slug = 'a' }\n[check.a]\nprobe = 'file-parse'\npath = '${slug}.json'")
        .run("check")
        .exits(0);
    project.run("check --var slgu=b").exits(2).says("did you mean `slug`?");
}
