//! JUnit XML.

use roxmltree::Node;

use super::{Case, Outcome};
use crate::runner::Runner;

pub fn read(text: &str, runner: Runner) -> Result<Vec<Case>, String> {
    // Runners copy colour codes into their messages, though XML has no place for them.
    let text = text.replace("&#x1B;", "").replace(|c: char| c < ' ' && !c.is_ascii_whitespace(), "");
    let document = xml::parse(&text)
        .map_err(|error| error.message().to_owned())?
        .map_err(|finding| format!("the report is not XML: {}", finding.observed))?;
    let mut cases = Vec::new();
    for node in document.descendants() {
        if node.has_tag_name("testcase") {
            cases.push(case(node, runner));
        } else if is_fault(node) && !node.ancestors().any(|above| above.has_tag_name("testcase")) {
            let suite = node.parent().and_then(|suite| suite.attribute("name")).unwrap_or("the suite");
            cases.push(Case::new("", suite, Outcome::Broken).because(why(node)));
        }
    }
    Ok(cases)
}

fn case(node: Node<'_, '_>, runner: Runner) -> Case {
    let child = |tag: &str| node.children().find(|child| child.has_tag_name(tag));
    let status = node.attribute("status").unwrap_or_default();
    let (outcome, why) = if let Some(fault) = node.children().find(|child| is_fault(*child)) {
        if fault.attribute("message") == Some("collection failure") {
            (Outcome::Broken, fault.text().and_then(|text| text.lines().last()).unwrap_or_default())
        } else {
            (Outcome::Failed, why(fault))
        }
    } else if let Some(skipped) = child("skipped") {
        (Outcome::Skipped, why(skipped))
    } else if ["notrun", "disabled", "skipped"].contains(&status) {
        (Outcome::Skipped, status)
    } else if ["fail", "failed"].contains(&status) {
        (Outcome::Failed, status)
    } else if runner == Runner::Nextest && child("system-out").and_then(|out| out.text()).is_some_and(was_cut_short) {
        (Outcome::Failed, "its process exited before the test had ended")
    } else {
        (Outcome::Passed, "")
    };
    let name = node.attribute("name").unwrap_or_default();
    let mut case = Case::new(node.attribute("classname").unwrap_or_default(), name, outcome).because(why);
    match runner {
        Runner::Nextest => case.title = name.rsplit("::").next().unwrap_or_default().into(),
        Runner::Mocha => case.file = node.attribute("file").map(Into::into),
        _ => {}
    }
    case
}

fn is_fault(node: Node<'_, '_>) -> bool {
    node.has_tag_name("failure") || node.has_tag_name("error")
}

fn why<'a>(node: Node<'a, '_>) -> &'a str {
    node.attribute("message").filter(|message| !message.is_empty()).or(node.text()).unwrap_or_default()
}

fn was_cut_short(output: &str) -> bool {
    output.contains("running 1 test") && !output.contains("test result: ok. 1 passed")
}

#[cfg(test)]
mod tests {
    use super::{super::outline, *};

    #[test]
    fn each_way_to_say_that_a_test_did_not_pass_is_read() {
        let report = "<testsuites><testsuite name='s'><error/>
            <testcase classname='c' name='a'/><testcase name='b'><failure>\x1B[31mno</failure></testcase>
            <testcase name='c'><skipped/></testcase><testcase name='d' status='notrun'/></testsuite></testsuites>";
        assert_eq!(
            outline(&read(report, Runner::Junit).unwrap()),
            ["Broken s", "Passed c > a", "Failed b", "Skipped c", "Skipped d"]
        );
    }
}
