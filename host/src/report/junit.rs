//! JUnit XML. A required check that did not run is a failure, never a skip, so
//! that the file is green exactly when the verdict is done.

use super::explanation;
use crate::{CheckResult, Status, Tick};

/// What a test case holds, unless it has passed.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
enum Element {
    Failure,
    Error,
    Skipped,
}

pub(crate) fn tick(tick: &Tick) -> String {
    let id = tick.id();
    let verdict = tick.verdict();
    let mut tests = tick.checks.len();
    let mut failures = count(&tick.checks, Element::Failure);
    let errors = count(&tick.checks, Element::Error);
    let skipped = count(&tick.checks, Element::Skipped);
    let contract = escape(tick.contract());
    let mut cases: String = tick
        .checks
        .iter()
        .map(|check| case(check, &contract))
        .collect();
    if let Some(objection) = tick.objection() {
        tests += 1;
        failures += 1;
        cases += &format!(
            "    <testcase name=\"verdict\" classname=\"{contract}\">\n      \
             <failure message=\"{}\"/>\n    </testcase>\n",
            escape(&objection)
        );
    }
    let totals =
        format!(r#"tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}""#);
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites {totals}>
  <testsuite name="{contract}" {totals}>
    <properties>
      <property name="tick" value="{id}"/>
      <property name="verdict" value="{verdict}"/>
    </properties>
{cases}  </testsuite>
</testsuites>
"#
    )
}

fn count(checks: &[CheckResult], wanted: Element) -> usize {
    checks
        .iter()
        .filter(|check| element(check) == Some(wanted))
        .count()
}

/// `contract` is already escaped.
fn case(check: &CheckResult, contract: &str) -> String {
    let (name, time) = (escape(check.name()), check.duration().as_secs_f64());
    let start = format!(r#"    <testcase name="{name}" classname="{contract}" time="{time:.3}""#);
    let Some(tag) = element(check) else {
        return start + "/>\n";
    };
    let message = escape(&format!(
        "{}: {}",
        check.outcome.label(),
        check.outcome.headline()
    ));
    let details = escape(&explanation(check).join("\n"));
    format!("{start}>\n      <{tag} message=\"{message}\">{details}</{tag}>\n    </testcase>\n")
}

fn element(check: &CheckResult) -> Option<Element> {
    match check.status() {
        Status::Pass => None,
        Status::Skipped => Some(Element::Skipped),
        _ if !check.required => Some(Element::Skipped),
        Status::Blocked => Some(Element::Error),
        Status::Fail | Status::NotRun => Some(Element::Failure),
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
