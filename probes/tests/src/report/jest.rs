//! The JSON of jest, which vitest and our own helpers write too.

use serde::Deserialize;

use super::{Case, Outcome};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<File>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct File {
    name: Option<String>,
    status: String,
    message: String,
    assertion_results: Vec<Test>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    /// `test.failing`, which reads as passed.
    failing: bool,
    failure_messages: Option<Vec<String>>,
}

pub fn read(text: &str) -> Result<Vec<Case>, String> {
    let report: Report = serde_json::from_str(text).map_err(|error| format!("the report is malformed: {error}"))?;
    let mut cases = Vec::new();
    for file in report.test_results {
        if file.status == "failed" && file.assertion_results.iter().all(|test| test.status != "failed") {
            cases.push(Case::new("", file.name.as_deref().unwrap_or_default(), Outcome::Broken).because(&file.message));
        }
        for test in file.assertion_results {
            let outcome = match test.status.as_str() {
                "passed" if !test.failing => Outcome::Passed,
                "failed" => Outcome::Failed,
                _ => Outcome::Skipped,
            };
            let group: Vec<&str> = file.name.iter().chain(&test.ancestor_titles).map(String::as_str).collect();
            let case = Case::new(&group.join(" > "), &test.title, outcome);
            cases.push(
                Case { file: file.name.clone(), ..case }.because(&test.failure_messages.unwrap_or_default().concat()),
            );
        }
    }
    Ok(cases)
}

#[cfg(test)]
mod tests {
    use super::{super::outline, *};

    #[test]
    fn a_test_that_is_expected_to_fail_and_a_file_that_did_not_load_are_no_pass() {
        let report = r#"{"testResults": [{"name": "a.js", "status": "failed", "assertionResults": []},
            {"name": "b.js", "assertionResults": [{"ancestorTitles": ["x"], "title": "t", "status": "passed", "failing": true}]}]}"#;
        assert_eq!(outline(&read(report).unwrap()), ["Broken a.js", "Skipped b.js > x > t"]);
    }
}
