//! Whether the green run did less than the red one, going by what runners print.

use donegate_probe::text::count;
use regex::Regex;

use crate::go;

/// The patterns of one way to print a tally.
struct Runner {
    /// What adds to the number of tests that ran to an outcome.
    ran: &'static str,
    /// What takes from it.
    unrun: Option<&'static str>,
}

const RUNNERS: [Runner; 5] = [
    // unittest
    Runner { ran: r"^Ran (\d+) tests? in ", unrun: Some(r"(?:skipped|expected failures)=(\d+)") },
    // node, and others that write TAP
    Runner { ran: r"^[#ℹ] (?:pass|fail) +(\d+)$", unrun: None },
    // go test -v
    Runner { ran: r"^\s*--- (?:PASS|FAIL): ", unrun: None },
    // RSpec, ExUnit and Maven
    Runner {
        ran: r"^(\d+) (?:examples?|tests?), \d+ failures?|Tests run: (\d+)",
        unrun: Some(r"(\d+) (?:pending|skipped|excluded)|Skipped: (\d+)"),
    },
    // pytest, jest, vitest, mocha, cargo and nextest
    Runner { ran: r"\b(\d+) (?:passed|failed|passing|failing)\b", unrun: None },
];
/// What is left of a tally when no test ran.
const EMPTY_TALLY: &str = r"(\d+) (?:skipped|pending|ignored|xfailed|deselected|todo)|Ran 0|^[#ℹ] pass";
/// The last resort, for a script of the project's own.
const SKIP: &str = r"\bSKIP(?:PED)?\b|^\s*[Ss]kip(?:ped|ping)?\b|no tests (?:to run|ran)";

/// What shows that the green run is green for having skipped.
pub fn shortfall(red: &str, green: &str) -> Option<String> {
    let advice = "a test that is skipped, expected to fail or gone proves no fix";
    if let Some(test) = go::unproven(red, green) {
        return Some(format!("exit 0, but {test} did not run to its end; {advice}"));
    }
    let Some(runner) = RUNNERS.iter().find(|runner| sum(runner.ran, red) > 0) else {
        return (sum(SKIP, green) > sum(SKIP, red))
            .then(|| format!("exit 0, but it skips more than without the fix; {advice}"));
    };
    let before = runner.tests_in(red);
    let after = runner.tests_in(green);
    let has_tally = [runner.ran, SKIP, EMPTY_TALLY].into_iter().any(|pattern| sum(pattern, green) > 0);
    (has_tally && after < before)
        .then(|| format!("exit 0, but {} ran, and {before} without the fix; {advice}", count(after, "test")))
}

impl Runner {
    fn tests_in(&self, output: &str) -> usize {
        sum(self.ran, output).saturating_sub(self.unrun.map_or(0, |unrun| sum(unrun, output)))
    }
}

/// The numbers that a pattern captures, or 1 for a match with none.
fn sum(pattern: &str, output: &str) -> usize {
    let regex = Regex::new(&format!("(?m){pattern}")).expect("a valid regex");
    let numbers = regex
        .captures_iter(output)
        .map(|found| found.iter().skip(1).flatten().next().map_or(1, |number| number.as_str().parse().unwrap_or(0)));
    numbers.fold(0, usize::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::shortfall;

    #[test]
    fn each_runner_shows_a_skip_and_a_fix_apart() {
        for (red, fixed, skipped) in [
            (
                "Ran 2 tests in 0s\nFAILED (failures=1)",
                "Ran 2 tests in 0s\nOK",
                "Ran 2 tests in 0s\nOK (expected failures=1)",
            ),
            ("1 failed, 1 passed, 1 skipped", "2 passed, 1 skipped", "1 passed, 1 skipped, 1 xfailed"),
            ("1 failed in 0s", "9 passed, 3 skipped", "1 skipped in 0s"),
            (
                "FAILED. 0 passed; 1 failed; 0 ignored",
                "ok. 1 passed; 0 failed; 0 ignored",
                "ok. 0 passed; 0 failed; 1 ignored",
            ),
            ("# pass 0\n# fail 1", "# pass 1\n# fail 0", "# pass 0\n# fail 0\n# skipped 1"),
            ("--- FAIL: TestA (0s)", "ok  \tshop", "--- SKIP: TestA (0s)"),
            ("0 passing\n1 failing", "1 passing", "0 passing\n1 pending"),
            ("got 41", "fine", "SKIP: no database"),
        ] {
            assert_eq!(shortfall(red, fixed), None, "{fixed}");
            assert!(shortfall(red, skipped).is_some(), "{skipped}");
        }
    }
}
