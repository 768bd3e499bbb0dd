//! The text of `cargo test`, which has no other report on stable Rust.
//!
//! A test's own output can land in the middle of a line. So only names are taken from the
//! lines, failures from the list at the end, and both must agree with the summary.

use super::{Case, Outcome};
use crate::regex;

/// Starts the name of an example from a doc comment.
pub const EXAMPLE: &str = "example in ";

pub fn read(output: &str) -> Result<Vec<Case>, String> {
    let start = regex(r"(?m)^running \d+ tests?$");
    let summary = regex(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored");
    let line = regex(r"test (\S+|\S+ - [^\n]*?\(line \d+\))(?: - [a-z ]+)? \.\.\. (ignored)?");
    let mut cases = Vec::new();
    for binary in start.split(output).skip(1) {
        let Some(totals) = summary.captures_iter(binary).last() else {
            return Err("a test binary ended before its summary, as when the code under test exits".into());
        };
        let (lines, details) = binary.split_once("\nfailures:\n").unwrap_or((binary, ""));
        let failed: std::collections::HashSet<&str> =
            details.rsplit("failures:\n").next().unwrap_or_default().lines().map(str::trim).collect();
        let first = cases.len();
        for found in line.captures_iter(lines) {
            let outcome = match found.get(2) {
                Some(_) => Outcome::Skipped,
                None if failed.contains(&found[1]) => Outcome::Failed,
                None => Outcome::Passed,
            };
            cases.push(case(&found[1], outcome, details));
        }
        let counts = [Outcome::Passed, Outcome::Failed, Outcome::Skipped]
            .map(|outcome| cases[first..].iter().filter(|case| case.outcome == outcome).count().to_string());
        if counts != totals.extract::<3>().1 {
            return Err(format!("the lines for each test do not add up to \"{}\"", &totals[0]));
        }
    }
    Ok(cases)
}

fn case(name: &str, outcome: Outcome, details: &str) -> Case {
    let mut case = match name.split_once("(line ") {
        Some((item, _)) => Case::new("", &format!("{EXAMPLE}{}", item.trim_end_matches([' ', '-'])), outcome),
        None => Case { title: name.rsplit("::").next().unwrap_or(name).into(), ..Case::new("", name, outcome) },
    };
    if outcome == Outcome::Failed
        && let Some((_, output)) = details.split_once(&format!("---- {name} stdout ----"))
    {
        case = case
            .because(output.split("\nnote: ").next().unwrap_or_default().split("\n---- ").next().unwrap_or_default());
    }
    case
}

#[cfg(test)]
mod tests {
    use super::{super::outline, *};

    const OUTPUT: &str = "\nrunning 4 tests\nnoise test a::b ... more\nok\ntest c - should panic ... FAILED\n\
        test d ... ignored, slow\ntest src/lib.rs - f (line 3) ... ok\n\nfailures:\n\n---- c stdout ----\nwhy\n\nfailures:\n    c\n\n\
        test result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured\n";

    #[test]
    fn noise_within_a_line_changes_nothing() {
        let wanted = ["Passed a::b", "Failed c", "Skipped d", "Passed example in src/lib.rs - f"];
        assert_eq!(outline(&read(OUTPUT).unwrap()), wanted);
    }

    #[test]
    fn a_binary_that_ends_early_or_miscounts_has_no_report() {
        assert!(read(&format!("running 1 test\n{OUTPUT}")).unwrap_err().contains("before its summary"));
        assert!(read(&OUTPUT.replace("2 passed", "3 passed")).unwrap_err().contains("add up"));
    }
}
