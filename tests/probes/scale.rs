//! Large inputs, on the default limits.

use serde_json::json;

use crate::support::Project;

const MB: usize = 1_000_000;

fn filled(start: &str, unit: &str, end: &str, size: usize) -> String {
    [start, &unit.repeat(size / unit.len()), end].concat()
}

#[test]
#[ignore = "large"]
fn large_files_pass() {
    let project = Project::new();
    let record = r#"{"id":1234567,"name":"A name","tags":["a","b"],"score":0.5,"owner":{"id":7,"active":true}},"#;
    project
        .write("a.json", filled("[", record, r#"{"id":1}]"#, 64 * MB))
        .write("a.csv", filled("id,name,note\n", "1234567,A name,\"x, y\"\n", "", 64 * MB));
    project.write(
        "a.svg",
        filled("<svg xmlns='http://www.w3.org/2000/svg'>", "<path d='M0 0L10 10' stroke='red'/>", "</svg>", 20 * MB),
    );
    project.cases(
        "file-parse",
        &[("path = 'a.json'", "pass"), ("path = 'a.json', expect = { '$[*].id' = { min = 1 } }", "pass")],
    );
    project.cases(
        "file-parse",
        &[("path = 'a.csv'", "pass"), ("path = 'a.csv', expect = { '$[*].name' = 'A name' }", "pass")],
    );
    project.case("svg-parse", "path = 'a.svg', no_scripts = true, no_external = true", "pass");
}

#[test]
#[ignore = "large"]
fn a_million_rows_pass_and_one_bad_one_is_found() {
    let project = Project::new();
    let database = project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, body, size);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000) INSERT INTO t SELECT i, printf('%0300d', i), 300 FROM n");
    let keys = "database = 'site.db', table = 't', column = 'body', length_column = 'size', min_rows = 1000000";
    project.cases(
        "db-length",
        &[(keys, "pass"), ("database = 'site.db', query = 'SELECT id FROM t', rows = 1000000", "pass")],
    );
    database.execute("UPDATE t SET body = 'cut' WHERE id = 999999", []).unwrap();
    project.case("db-length", keys, "fail: where id = 999999");
}

#[test]
#[ignore = "large"]
fn a_tree_of_100_000_files_is_searched_whole_with_a_small_receipt() {
    let project = Project::new();
    for index in 0..100_000 {
        project.write(&format!("tree/{}/{index}.json", index / 1000), if index == 99_999 { "\"TODO\"" } else { "{}" });
    }
    project.case("file-parse", "path = 'tree/1?/*.json', min_files = 10000", "pass");
    project.case("text-search", "path = 'tree', text = 'TODO', matches = 1", "pass: 100000 searched");
    assert!(project.run("show --receipt").stdout.len() < 10_000);
}

#[test]
#[ignore = "large"]
fn a_100_mb_log_is_read_to_its_end_with_a_small_receipt() {
    let project = Project::new();
    let (page, huge) = ("Some words of output.\n".repeat(200), "x".repeat(13 * MB));
    let mut calls = vec![("Read", json!({ "path": "a" }), page.as_str(), 0); 19_000];
    calls.extend([("Read", json!({}), huge.as_str(), 0), ("deploy", json!({}), "The very last result", 0)]);
    project.write("log", super::tool_log::log("claude", &calls, "Done")).write("a.md", "> The very last result");
    assert!(project.path("log").metadata().unwrap().len() > 100 * MB as u64);
    project.case("quotes", "path = 'a.md', log = 'log'", "pass");
    project.case(
        "tool-log",
        "log = 'log', require = [{ tool = 'deploy' }, { tool = 'Read', min_calls = 19001 }]",
        "pass",
    );
    assert!(project.run("show --receipt").stdout.len() < 10_000);
}
