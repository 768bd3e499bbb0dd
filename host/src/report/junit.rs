//! JUnit XML. A required check that did not run is a failure, never a skip, so
//! that the file is green exactly when the verdict is done.

use crate::{CheckResult, Status, Tick};

pub(crate) fn tick(tick: &Tick) -> String {
    let count = |tag| {
        tick.checks
            .iter()
            .filter(|check| element(check) == Some(tag))
            .count()
    };
    let totals = format!(
        r#"tests="{}" failures="{}" errors="{}" skipped="{}""#,
        tick.checks.len(),
        count("failure"),
        count("error"),
        count("skipped")
    );
    let contract = escape(tick.contract());
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  <testsuite name=\"{contract}\" {totals}>\n    <properties>\n      <property name=\"tick\" value=\"{}\"/>\n      <property name=\"verdict\" value=\"{}\"/>\n    </properties>\n",
        tick.id(),
        tick.verdict()
    );
    for check in &tick.checks {
        xml += &format!(
            "    <testcase name=\"{}\" classname=\"{contract}\" time=\"{:.3}\"",
            escape(check.name()),
            check.duration().as_secs_f64()
        );
        xml += &match element(check) {
            None => "/>\n".into(),
            Some(tag) => {
                let details: Vec<String> = check
                    .description()
                    .map(Into::into)
                    .into_iter()
                    .chain(check.outcome.problems())
                    .collect();
                let message = escape(&format!(
                    "{}: {}",
                    check.outcome.label(),
                    check.outcome.headline()
                ));
                format!(
                    ">\n      <{tag} message=\"{message}\">{}</{tag}>\n    </testcase>\n",
                    escape(&details.join("\n"))
                )
            }
        };
    }
    xml + "  </testsuite>\n</testsuites>\n"
}

fn element(check: &CheckResult) -> Option<&'static str> {
    match check.status() {
        Status::Pass => None,
        _ if !check.required => Some("skipped"),
        Status::Blocked => Some("error"),
        Status::Fail | Status::NotRun => Some("failure"),
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
