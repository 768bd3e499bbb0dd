//! Each case fills `${v}` with a value, and gives the string or words of the refusal.

use std::{path::Path, sync::LazyLock};

use super::{Format, Place, fill};
use crate::{
    Check, Contract,
    contract::{Late, Vars, scope::Scope, template::Template},
};

static CONTRACT: LazyLock<Contract> = LazyLock::new(|| {
    Contract::builder("any", "/")
        .check(Check::new("a", "command"))
        .build()
        .unwrap()
});

fn place(format: Format) -> Place<'static> {
    Place {
        format,
        root: Path::new("/site"),
        argv: None,
        has_secrets: false,
    }
}

fn vars(name: &str, value: &str) -> Vars {
    Vars {
        values: [(name.into(), value.into())].into(),
        ..Vars::default()
    }
}

fn filled(template: &str, vars: &Vars, place: &Place<'_>) -> Result<String, String> {
    let scope = Scope {
        vars,
        part: &CONTRACT.parts()[0],
        check: None,
        late: Late::PENDING,
    };
    fill(&scope.pieces(&Template::parse(template)?)?, place)
}

#[track_caller]
fn assert_cases(place: &Place<'_>, cases: &[(&str, &str, Result<&str, &str>)]) {
    for (template, value, expected) in cases {
        let got = filled(template, &vars("v", value), place);
        let holds = match expected {
            Ok(text) => got.as_deref() == Ok(text),
            Err(words) => got.as_ref().is_err_and(|why| why.contains(words)),
        };
        assert!(
            holds,
            "{template} with {value:?} gives {got:?}, not {expected:?}"
        );
    }
}

#[test]
fn a_path_stays_in_its_folder() {
    let cases = [
        ("posts/${v}.md", "2024/a b", Ok("posts/2024/a b.md")),
        ("${v}", "/site/a.md", Ok("./a.md")),
        ("../${v}", "a..b", Ok("../a..b")),
        ("${v}", "/etc/passwd", Err("step out")),
        ("${v}", "/site/../etc", Err("step out")),
        ("${v}", "/sitemap/a", Err("step out")),
        ("posts/${v}", "../a", Err("step out")),
        ("posts/.${v}/a", ".", Err("step out")),
        ("posts/..${v}", "/a", Err("step out")),
        ("${v}", "a\0", Err("NUL")),
    ];
    assert_cases(&place(Format::Path), &cases);
    assert_cases(&place(Format::Glob), &cases);
}

#[test]
fn only_the_harness_names_a_log_outside_the_folder() {
    let (mut vars, place) = (vars("turn.log", "/logs/a.jsonl"), place(Format::Path));
    assert_eq!(
        filled("${turn.log}", &vars, &place).unwrap(),
        "/logs/a.jsonl"
    );
    assert!(filled("${turn.log}.old", &vars, &place).is_err());
    vars.from_caller.insert("turn.log".into());
    assert!(filled("${turn.log}", &vars, &place).is_err());
}

#[test]
fn a_url_keeps_its_origin() {
    let cases = [
        (
            "https://a.test/${v}",
            "x y/é?#",
            Ok("https://a.test/x%20y/%C3%A9%3F%23"),
        ),
        (
            "https://a.test/?q=${v}",
            "../a&b",
            Ok("https://a.test/?q=..%2Fa%26b"),
        ),
        ("https://a.test${v}", "/x", Ok("https://a.test/x")),
        ("${v}/blog", "https://a.test/", Ok("https://a.test/blog")),
        ("${v}", "https://a.test/?q", Ok("https://a.test/?q")),
        ("${v}/blog", "https://a.test/?q", Err("swallow")),
        ("${v}/blog", "https://a.test@b.test", Err("no user name")),
        ("https://a.test${v}", ".b.test", Err("origin")),
        ("https://${v}/x", "b.test", Err("origin")),
        ("https://${v}", "/b.test", Err("origin")),
        ("https://a.test/blog/${v}", "../admin", Err("step out")),
    ];
    assert_cases(&place(Format::Url), &cases);
    assert_cases(&place(Format::UrlGlob), &cases);
}

#[test]
fn a_caller_never_chooses_who_gets_a_secret() {
    let place = Place {
        has_secrets: true,
        ..place(Format::Url)
    };
    let mut vars = vars("v", "https://a.test");
    assert!(filled("${v}/x", &vars, &place).is_ok());
    vars.from_caller.insert("v".into());
    assert!(
        filled("${v}/x", &vars, &place)
            .unwrap_err()
            .contains("secret_headers")
    );
}

#[test]
fn a_value_is_never_syntax() {
    let cases = [
        (Format::Glob, "${v}/*", "a*[b]", Ok(r"a\*\[b\]/*")),
        (
            Format::UrlGlob,
            "${v}/*",
            "https://a.test/*",
            Ok("https://a.test/%2A/*"),
        ),
        (Format::UrlGlob, "${v}", "/a*", Ok("/a%2A")),
        (Format::Regex, "^${v}$", "1.2+", Ok(r"^1\.2\+$")),
        (Format::Header, "${v}", "a\r\nb: c", Err("another header")),
        (Format::JsonPath, "$['${v}']", "a b", Ok("$['a b']")),
        (Format::JsonPath, "$['${v}']", "a','b", Err("JSONPath")),
        (Format::GitName, "${v}", "HEAD~1", Ok("HEAD~1")),
        (Format::GitName, "v${v}", "1~1", Err("git's own syntax")),
        (Format::GitName, "${v}", "--all", Err("git option")),
        (Format::Sql, "SELECT ${v}", "1", Err("`params`")),
        (Format::Shell, "echo ${v}", "a", Err("shell code")),
    ];
    for (format, template, value, expected) in cases {
        assert_cases(&place(format), &[(template, value, expected)]);
    }
}

fn assert_argument(earlier: &str, case: (&str, &str, Result<&str, &str>)) {
    let earlier: Vec<String> = earlier.split_whitespace().map(Into::into).collect();
    let place = Place {
        argv: Some(&earlier),
        ..place(Format::Text)
    };
    assert_cases(&place, &[case]);
}

#[test]
fn an_argument_is_never_a_program_a_script_or_an_option() {
    let cases = [
        ("", "a", Err("choose the program")),
        ("env A=1 timeout 5", "a", Err("choose the program")),
        ("sh -c", "a", Err("become code")),
        ("env /usr/bin/python3.12 -W error", "a", Err("become code")),
        ("bash -eo pipefail -c", "a", Err("become code")),
        ("ssh host echo", "a", Err("become code")),
        ("python3 -W error check.py", "a; b", Ok("a; b")),
        ("/usr/bin/env", "a", Err("choose the program")),
        ("/usr/bin/env -S", "a", Err("choose the program")),
        ("sudo -u bob", "a", Err("choose the program")),
        (
            "sudo -Eu bob timeout -s KILL 5",
            "a",
            Err("choose the program"),
        ),
        ("sudo -uroot ls", "a", Ok("a")),
        ("sudo -u bob ls", "a", Ok("a")),
        ("timeout -s KILL", "5", Ok("5")),
        ("/usr/bin/time -o", "a", Ok("a")),
        ("timeout 5 ssh host echo", "a", Err("become code")),
        ("sudo -u bob /usr/bin/ssh host", "a", Err("become code")),
        ("timeout 5 grep ssh", "a", Ok("a")),
        ("awk -F :", "a", Err("become code")),
        ("node --require x -e", "a", Err("become code")),
        ("node --require x --require", "a", Err("become code")),
        ("jq --arg name x", "a", Err("become code")),
        ("sed -e p -e", "a", Err("become code")),
        ("perl -Mautodie -e", "a", Err("become code")),
        ("awk -F : {print}", "a", Ok("a")),
        ("awk -F : -v", "a=1", Ok("a=1")),
        ("awk -f sum.awk", "a", Ok("a")),
        ("jq -r --arg name", "a", Ok("a")),
        ("jq --arg name x -r .a", "a", Ok("a")),
        ("perl -ne print", "a", Ok("a")),
        ("node --no-warnings check.js -e", "a", Ok("a")),
        ("node --import tsx --test", "a", Ok("a")),
        ("node --test --import", "a", Err("become code")),
        ("deno eval", "a", Err("become code")),
        ("deno eval --print", "a", Err("become code")),
        ("deno eval console.log(Deno.args)", "a", Ok("a")),
        ("bun exec", "a", Err("become code")),
        ("bun test", "a", Ok("a")),
        ("grep x", "-r", Err("become an option")),
        ("grep x --", "-r", Ok("-r")),
    ];
    for (earlier, value, expected) in cases {
        assert_argument(earlier, ("${v}", value, expected));
    }
}

#[test]
fn nor_is_a_value_that_is_joined_to_its_flag() {
    let cases = [
        ("node --test", "--import=${v}", Err("become code")),
        ("node -e 1", "--require=./${v}", Err("become code")),
        ("sed -e p", "-e${v}", Err("become code")),
        (
            "node --test",
            "--test-name-pattern=${v}",
            Ok("--test-name-pattern=a"),
        ),
        ("node check.js", "--import=${v}", Ok("--import=a")),
    ];
    for (earlier, template, expected) in cases {
        assert_argument(earlier, (template, "a", expected));
    }
}

#[test]
fn no_template_or_value_panics_or_leads_a_path_out_of_its_folder() {
    use proptest::{
        prelude::*,
        test_runner::{TestRng, TestRunner},
    };
    let cases = (
        r"(\$\{v\}|\$\{v\}|\$|\{|\}|/|a|é|https://h){0,6}",
        r"(\.|\.\.|/|\*|\{|%2e|@|:|\\|'|é|\n|-|a){0,6}",
    );
    let property = |(template, value): (String, String)| {
        let vars = vars("v", &value);
        for format in [
            Format::Text,
            Format::Glob,
            Format::Url,
            Format::UrlGlob,
            Format::Header,
            Format::Regex,
            Format::JsonPath,
            Format::GitName,
        ] {
            if let Ok(text) = filled(&template, &vars, &place(format)) {
                let _ = format.check_syntax(&text);
            }
        }
        if let Ok(path) = filled(&template, &vars, &place(Format::Path)) {
            prop_assert!(path.split('/').all(|part| part != ".."), "{path}");
        }
        Ok(())
    };
    let config = ProptestConfig {
        cases: 1000,
        failure_persistence: None,
        ..Default::default()
    };
    let rng = TestRng::deterministic_rng(config.rng_algorithm);
    TestRunner::new_with_rng(config, rng)
        .run(&cases, property)
        .unwrap();
}
