//! How `confine` is written, and what it comes to for each check.

use serde_json::{Value, json};

use crate::{sandbox::bare_with_schema, support::Project};

fn confines(project: &Project) -> Vec<Value> {
    let plan = project.run("validate --format json").exits(0).json();
    plan["checks"].as_array().unwrap().iter().map(|check| check["grants"]["confine"].clone()).collect()
}

#[test]
fn a_member_and_a_check_adjust_what_they_inherit() {
    let project = Project::new();
    let run = "probe = 'command', run = ['true']";
    project.write("shared.toml", "confine = { env = 'A_TOKEN', if_available = true }").contract(format!(
        "include = 'shared.toml'\nmembers = ['m']\nconfine = {{ write = '../out' }}\n[check]
        plain = {{ {run} }}
        strict = {{ {run}, confine = true }}
        lifted = {{ {run}, confine = false }}
        no-command = {{ probe = 'file-parse', path = 'a.json' }}"
    ));
    project.write(
        "m/done.toml",
        format!("confine = {{ network = false }}\ncheck.a = {{ {run}, confine = {{ write = ['../b', '~/c'] }} }}"),
    );
    let with = |if_available, network, write: &[&str]| json!({ "if_available": if_available, "network": network, "write": write, "env": ["A_TOKEN"] });
    assert_eq!(
        confines(&project),
        [
            with(true, true, &["../out"]),
            with(false, true, &["../out"]),
            Value::Null,
            Value::Null,
            with(true, false, &["../out", "b", "~/c"])
        ]
    );
    project
        .run("validate")
        .exits(0)
        .says("confined where the system can; also writes ../out, b, ~/c; gets A_TOKEN; no network");
}

#[test]
fn a_slip_is_an_error_at_the_top_and_on_a_check() {
    let project = Project::new();
    for (value, says) in [
        ("'yes'", "expected true, false, \"if-available\" or a table"),
        ("{ wirte = 'a' }", "did you mean `write`"),
        ("{ write = '/tmp/*' }", "has a wildcard"),
        ("{ read = '$HOME/.aws' }", "with `~` for the home folder"),
        ("{ read = '~ann/.aws' }", "write its whole path"),
        ("{ env = '$TOKEN' }", "with no `$`"),
        ("{ network = 'off' }", "expected true or false"),
        ("{ processes = 0 }", "above 0"),
    ] {
        let line = format!("confine = {value}");
        project.one_command(&line, "run = ['true']").run("validate").exits(2).says(says);
        project.one_command("", &format!("run = ['true']\n{line}")).run("validate").exits(2).says(says);
    }
}

#[test]
fn a_probe_keeps_an_option_of_that_name_and_cannot_take_the_key_away_with_it() {
    let project = Project::new();
    project.write("p.wasm", bare_with_schema(r#"{"properties":{"confine":{}}}"#));
    for (value, option, is_confined) in [("'docs'", json!("docs"), false), ("true", json!(true), true)] {
        project.contract(format!("[check.a]\nprobe = './p.wasm'\nallow.run = [['true']]\nconfine = {value}"));
        let check = project.run("validate --format json").exits(0).json()["checks"][0].take();
        assert_eq!((&check["options"]["confine"], check["grants"]["confine"].is_object()), (&option, is_confined));
    }
    project.write("p.wasm", bare_with_schema("{}")).contract("[check.a]\nprobe = './p.wasm'\nconfine = 'docs'");
    project.run("validate").exits(2).says("or a table");
}

#[test]
fn init_confines_where_it_can() {
    let project = Project::new();
    project.write("Cargo.toml", "").run("init").exits(0);
    assert_eq!(confines(&project), [json!({ "if_available": true, "network": true })]);
}
