//! The events of `go test -json`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Case, Outcome};

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

pub fn read(output: &str) -> Vec<Case> {
    // A test that starts and never ends has failed.
    let mut tests: BTreeMap<(String, String), (Outcome, String)> = BTreeMap::new();
    let mut failed_packages = Vec::new();
    for event in output.lines().filter_map(|line| serde_json::from_str::<Event>(line).ok()) {
        if event.test.is_empty() {
            if event.action == "fail" {
                failed_packages.push(event.package);
            }
            continue;
        }
        let (outcome, said) = tests.entry((event.package, event.test)).or_insert((Outcome::Failed, String::new()));
        match event.action.as_str() {
            "pass" => *outcome = Outcome::Passed,
            "skip" => *outcome = Outcome::Skipped,
            "fail" => *outcome = Outcome::Failed,
            _ if event.output.starts_with(' ') => *said += &event.output,
            _ => {}
        }
    }
    failed_packages.retain(|failed| {
        !tests.iter().any(|((package, _), (outcome, _))| package == failed && *outcome == Outcome::Failed)
    });
    let broken = failed_packages
        .iter()
        .map(|package| Case::new("", package, Outcome::Broken).because("it did not build, or failed outside a test"));
    let cases = tests.iter().map(|((package, test), (outcome, said))| Case::new(package, test, *outcome).because(said));
    broken.chain(cases).collect()
}

#[cfg(test)]
mod tests {
    use super::{super::outline, *};

    #[test]
    fn a_test_that_never_ends_has_failed() {
        let events = r#"{"Action":"run","Package":"p","Test":"TestA"}
            {"Action":"pass","Package":"p"}
            {"Action":"fail","Package":"q"}"#;
        assert_eq!(outline(&read(events)), ["Broken q", "Failed p > TestA"]);
    }
}
