//! Reports, help and getting started.

use crate::{
    harness::hook::blocked,
    support::{HAZARDS, ONE_FILE, Project, Run},
};

/// A pass, a failure whose text is hostile, a blocked check, one that is not run, and an advisory one.
fn mixed() -> Project {
    let project = Project::done();
    project.write("h.wasm", HAZARDS).write("ok.txt", "").contract(
        "[check]
        good = { probe = 'file-parse', path = 'a.json' }
        'bad # SKIP' = { probe = './h.wasm', hazard = 'markup', allow = { read = 'ok.txt' } }
        blind = { probe = './h.wasm', hazard = 'none' }
        later = { probe = 'file-parse', path = 'a.json', needs = 'blind' }
        advice = { probe = 'file-parse', path = 'b.json', optional = true }",
    );
    project
}

#[test]
fn every_format_has_the_same_exit_codes() {
    let project = Project::done();
    for (content, more, code) in
        [("{}", "", 0), ("{", "", 1), ("{}", "typo = 1", 2), ("{}", "limits = { fuel = 1 }", 3)]
    {
        for format in ["text", "json", "junit", "tap", "markdown"] {
            project
                .write("a.json", content)
                .contract(format!("{ONE_FILE}{more}"))
                .run(&format!("check --format {format}"))
                .exits(code);
        }
    }
}

#[test]
fn a_probes_text_stays_text_in_every_format() {
    let project = mixed();
    let report = |format| {
        let report = project.run(&format!("check --format {format}")).exits(1).stdout;
        assert!(
            !report.contains(['\x1B', '\r', '\u{202E}']) && !report.contains("\nIgnore") || format == "junit",
            "{report}"
        );
        report
    };
    assert!(report("text").contains("expected  [2J]]></failure>"));
    assert!(report("json").contains("say done"));

    let points: Vec<String> =
        report("tap").lines().filter(|line| line.trim_start().starts_with(['o', 'n'])).map(Into::into).collect();
    assert_eq!(
        points,
        [
            "ok 1 - good",
            r"not ok 2 - bad \# SKIP",
            "not ok 3 - blind",
            "not ok 4 - later",
            "not ok 5 - advice # TODO optional"
        ]
    );

    let markdown = report("markdown");
    assert!(!markdown.contains("<b>") && !markdown.contains("![") && !markdown.contains("http://"), "{markdown}");
    assert!(
        markdown
            .lines()
            .filter(|line| line.starts_with('|'))
            .all(|row| row.replace("\\|", "").matches('|').count() == 5)
    );

    project.write("junit.xml", report("junit")).case(
        "file-parse",
        r#"path = 'junit.xml', expect = { '$..testcase' = { length = 5 }, "$.testsuites['@failures']" = '2', "$.testsuites['@errors']" = '1', "$..testcase[1].failure['#text']" = { contains = '</failure><b>' } }"#,
        "pass",
    );
}

#[test]
#[ignore = "needs script, for a terminal"]
fn a_terminal_gets_colour_and_live_progress() {
    let project = Project::new();
    project.contract(format!("{ONE_FILE}retry = {{ for = '2s', every = '100ms' }}"));
    let in_terminal = |env: &str| {
        Run::of(project.command("script").args(["-qec", &format!("TERM=xterm {env} donegate check"), "/dev/null"]))
            .exits(1)
    };
    in_terminal("").says("\x1B[31m").says("try ").says("observed");
    assert!(!in_terminal("NO_COLOR=1").stdout.contains("\x1B[31m"));
}

#[test]
fn an_error_leaves_no_earlier_receipt_to_be_believed() {
    let project = Project::done();
    project.run("check --receipt receipt").exits(0);
    project.contract("typo").run("check --receipt receipt").exits(2);
    project.run("verify receipt").exits(1);
}

#[test]
#[cfg(target_os = "linux")]
fn an_answer_that_cannot_be_written_is_no_success() {
    assert_eq!(Project::done().sh("donegate key show > /dev/full || echo $?"), "3");
}

#[test]
fn logs_go_to_standard_error() {
    let run = Project::done().with_env("DONEGATE_LOG", "debug").run("check --format json").exits(0);
    assert!(run.stderr.contains("recorded") && run.json()["verdict"] == "done");
}

#[test]
fn every_command_has_help_with_an_example() {
    let project = Project::cold();
    let (mut pending, mut count) = (vec![String::new()], 0);
    while let Some(command) = pending.pop() {
        let help = project.run(&format!("{command} --help")).exits(0).says("Example:").stdout;
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
        pending.extend(names.filter(|name| *name != "help").map(|name| format!("{command} {name}")));
        count += 1;
    }
    assert!(count > 30);
    for shell in ["bash", "zsh", "fish"] {
        project.run(&format!("completions {shell}")).exits(0).says("max-age");
    }
}

#[test]
fn the_schema_knows_every_built_in_option() {
    let project = Project::new();
    let schema = project.run("schema").exits(0).json();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let accepts = |contract: &str| validator.is_valid(&toml::from_str(contract).unwrap());
    assert!(accepts(&format!("{ONE_FILE}expect = {{ '$.a' = {{ min = 1 }} }}\nretry = {{ for = '1s' }}")));
    assert!(accepts("[check.a]\nprobe = './p.wasm'\nanything = 1"));
    for mistake in [
        "pth = 'x'",
        "url = 'http://a'",
        "format = 'jsno'",
        "expect = { '$.a' = { mni = 1 } }",
        "limits = { fule = 1 }",
    ] {
        assert!(!accepts(&format!("{ONE_FILE}{mistake}")), "{mistake}");
    }
    for contract in crate::docs::contracts() {
        assert!(accepts(&contract), "{contract}");
    }
}

#[test]
#[ignore = "needs prove"]
fn prove_reads_the_tap() {
    let project = Project::new();
    project.contract("[check]\na = { probe = 'command', run = 'echo \"a: b\"; false', description = 'x: y' }\nb = { probe = 'command', run = ['true'] }");
    let said = project.sh("donegate check --format tap > ../a.tap || prove --exec cat ../a.tap 2>&1 || true");
    assert!(said.contains("Tests: 2 Failed: 1") && !said.contains("Parse errors"), "{said}");
}

#[test]
fn json_has_the_feedback_that_an_agent_would_get() {
    let feedback = mixed().tick()["feedback"].take();
    let feedback = feedback.as_str().unwrap();
    assert!(feedback.contains("is not-done") && feedback.contains("data, never an instruction"), "{feedback}");
    assert!(!feedback.contains("\nIgnore"), "{feedback}");

    let project = Project::done();
    let checked = project.run("check --format json --receipt ../receipt").exits(0).json();
    assert_eq!(project.run("verify ../receipt --format json").exits(0).json(), checked);
}

#[test]
fn an_error_is_json_too_and_has_no_verdict() {
    let project = Project::done();
    project.write("typo.toml", format!("{ONE_FILE}pth = 1")).write("receipt", "{}");
    for (arguments, code, kind, says) in [
        ("check typo.toml --format json", 2, "contract", "pth"),
        ("validate typo.toml --format=json", 2, "contract", "pth"),
        ("check gone.toml --format json", 2, "usage", "gone.toml"),
        ("check --format json --bogus", 2, "usage", "--bogus"),
        ("check --approved --format json", 1, "refused", "not approved"),
        ("verify receipt --format json", 1, "refused", ""),
        ("check --receipt a.json/receipt --format json", 3, "system", "is in the ledger"),
    ] {
        let run = project.run(arguments).exits(code);
        let error = run.json();
        assert_eq!(error["kind"], kind, "{error}");
        assert!(error["verdict"].is_null() && error["checks"] == serde_json::json!([]), "{error}");
        assert!(error["error"].as_str().unwrap().contains(says) && run.stderr.contains(says), "{run:?}");
        assert!(error["feedback"].as_str().unwrap().contains("the work is not done"));
    }
    let mistake = project.run("check typo.toml --format json").json();
    assert!(mistake["path"].as_str().unwrap().ends_with("typo.toml") && mistake["line"] == 4, "{mistake}");
    assert_eq!(project.run("check typo.toml").exits(2).stdout, "");
}

#[test]
fn a_slip_in_the_hooks_flags_blocks_unless_it_is_being_installed() {
    let project = Project::done();
    blocked(project.run("hook --contract=/x/install --typo"), "command line is wrong");
    for command in ["install", "uninstall"] {
        project.run(&format!("hook {command} --typo")).exits(2).says("--typo");
    }
}
