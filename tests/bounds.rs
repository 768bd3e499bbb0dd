//! Input past a stated limit is refused by name.

use crate::support::{ONE_FILE, Project};

#[test]
fn a_file_over_its_limit_is_refused_unread() {
    let project = Project::done();
    std::fs::File::create(project.path("huge")).unwrap().set_len(1 << 40).unwrap();
    for (command, code, limit) in [
        ("check huge", 2, "16 MiB"),
        ("verify huge", 1, "256 MiB"),
        ("verify /dev/zero", 1, "256 MiB"),
        ("replay huge", 1, "1 GiB"),
        ("verify a.json --key huge", 2, "16 MiB"),
    ] {
        project.run(command).exits(code).says(&format!("over the limit of {limit}"));
    }
}

#[test]
fn a_payload_over_its_limit_blocks() {
    let project = Project::done();
    project.run("approve --yes").exits(0);
    project.feed("hook", format!("{{\"a\": \"{}", "x".repeat(64 << 20))).exits(0).says("block").says("limit of 64 MiB");
}

#[test]
fn a_jsonpath_that_would_hang_or_crash_its_parser_is_a_contract_error() {
    let project = Project::done();
    let nested = |open: &str, close: &str, depth| format!("${}{}", open.repeat(depth), close.repeat(depth));
    for (path, code, says) in [
        (nested("[?@", "]", 40), 2, "more than 10 deep"),
        (format!("$[?{}]", &nested("(", ")", 100_000)[1..]), 2, "more than 10 deep"),
        (r"$['\ud8".into(), 2, "never closes"),
        (nested("[?@", "]", 10), 0, "done"),
        (format!("$['{}']", "[".repeat(99)), 0, "done"),
        (format!("${}", ".a".repeat(20_000)), 0, "done"),
    ] {
        project
            .contract(format!("{ONE_FILE}expect = {{ {path:?} = {{ exists = false }} }}"))
            .run("check")
            .exits(code)
            .says(says);
    }
}

#[test]
fn options_as_deep_as_they_may_be_can_be_read_back() {
    let project = Project::done();
    let deep = |depth| {
        format!(
            "{ONE_FILE}[check.a.expect.'$']\nequals.{}a = {}{}",
            "a.".repeat(50),
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    project.contract(deep(47)).run("check").exits(2).says("more than 100 deep");
    project.contract(deep(46)).run("check --receipt ../receipt").exits(1);
    project.run("verify ../receipt").exits(1).says("authentic");
    project.sh("donegate log; donegate show; donegate ledger verify");
}
