//! A check that `init` has found a use for, and its TOML.

use toml::Value;

/// The owner of the check that builds a static site.
pub(super) const SITE: &str = "site";

const EDITABLE: &str = "# An agent can pass this by editing the tests.\n\
                        # `probe = \"tests\"` stops that,";

pub(super) struct Draft {
    /// The language or package, which tells two checks of one step apart.
    pub owner: String,
    step: Step,
    /// An argv list, or a shell string.
    pub run: Value,
    /// For tests, if the `tests` probe knows it.
    pub runner: Option<Runner>,
    pub dir: Option<String>,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Step {
    Build,
    Lint,
    Types,
    Tests,
}

/// The values of the `tests` probe's `runner` that `init` can find.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Runner {
    Cargo,
    Nextest,
    Pytest,
    Unittest,
    Node,
    Jest,
    Vitest,
    Mocha,
    Go,
}

impl Runner {
    /// Finds in its output how many tests ran.
    fn count_pattern(self) -> &'static str {
        match self {
            Self::Cargo | Self::Nextest | Self::Pytest => r"(\d+) passed",
            Self::Unittest => r"Ran (\d+) test",
            Self::Node => r"pass (\d+)",
            Self::Jest | Self::Vitest => r"Tests:? .*?(\d+) passed",
            Self::Mocha => r"(\d+) passing",
            Self::Go => r"^ok\s",
        }
    }
}

impl Draft {
    pub fn new<'a>(owner: &str, step: Step, argv: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            owner: owner.into(),
            step,
            run: Vec::from_iter(argv).into(),
            runner: None,
            dir: None,
        }
    }

    pub fn tests<'a>(owner: &str, runner: Runner, argv: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            runner: Some(runner),
            ..Self::new(owner, Step::Tests, argv)
        }
    }

    /// Whether a change to the docs alone may skip it. A site is built from its docs.
    pub fn is_skippable(&self) -> bool {
        !self.is_site()
    }

    /// A package in a folder named `site` has the same owner.
    fn is_site(&self) -> bool {
        self.owner == SITE && self.dir.is_none()
    }

    /// Of several with one label, each after the first gets a number.
    fn name(&self, all: &[Self]) -> String {
        let label = self.label(all);
        let earlier = all.iter().take_while(|other| !std::ptr::eq(*other, self));
        match earlier.filter(|other| other.label(all) == label).count() {
            0 => label,
            taken => format!("{label}-{}", taken + 1),
        }
    }

    fn label(&self, all: &[Self]) -> String {
        if all.iter().filter(|other| other.step == self.step).count() == 1 {
            return self.step.to_string();
        }
        let owner = self
            .owner
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        format!("{}-{}", owner.trim_matches('-'), self.step)
    }

    /// `when` is the line that skips a check, which takes a git repository.
    fn table(&self, all: &[Self], when: Option<&str>) -> String {
        let is_in_git = when.is_some();
        let description = match self.step {
            Step::Build => "The project builds",
            Step::Lint => "The linter finds nothing",
            Step::Types => "The types check",
            Step::Tests => "The tests pass",
        };
        let probe = match self.runner.filter(|_| is_in_git) {
            Some(runner) => format!("probe = \"tests\"\nrunner = \"{runner}\""),
            None => "probe = \"command\"".into(),
        };
        let name = self.name(all);
        let mut table = format!(
            "\n[check.{name}]\ndescription = \"{description}\"\n{probe}\nrun = {}\n",
            self.run
        );
        if let Some(dir) = &self.dir {
            table += &format!("dir = {}\n", Value::from(dir.as_str()));
        }
        // The others may read what a build writes.
        let builds = all
            .iter()
            .filter(|other| other.step == Step::Build && !other.is_site());
        let builds: Vec<String> = builds.map(|build| build.name(all)).collect();
        if self.step != Step::Build && !builds.is_empty() {
            table += &format!("needs = {}\n", Value::from(builds));
        }
        if self.is_skippable() {
            table += when.unwrap_or_default();
        }
        if self.step == Step::Tests && !(is_in_git && self.runner.is_some()) {
            table += &self.weaker_guard();
        }
        table
    }

    /// For tests that only a `command` can run.
    fn weaker_guard(&self) -> String {
        let Some(runner) = self.runner else {
            return format!("{EDITABLE} if the runner writes JUnit XML.\n");
        };
        let pattern = runner.count_pattern();
        format!("count = {{ pattern = '{pattern}', min = 1 }}\n{EDITABLE} in a git repository.\n")
    }
}

pub(super) fn tables(drafts: &[Draft], when: Option<&str>) -> String {
    drafts
        .iter()
        .map(|draft| draft.table(drafts, when))
        .collect()
}
