//! Each language's customs: where its tests live, and how a file declares them.

use std::sync::LazyLock;

use regex::Regex;

use crate::regex;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Python,
    JavaScript,
    Rust,
    Go,
}

/// Where tests live in any language.
pub const TESTS: &[&str] = &[
    "**/{test,tests,e2e,testdata,test_data,test-data,testcases,test_cases}/**",
    "**/{__tests__,__mocks__,__snapshots__,__fixtures__}/**",
    "{testing,fixture,fixtures}/**",
    "**/*[._-]{test,tests}.*",
    "**/*.spec.*",
    "**/test[_-]*",
    "**/test{,s}.*",
    "**/test{,_,-}{util,utils,helper,helpers,Utils,Helpers}{.*,/**}",
];

/// Code under such a name may be the product's, so these hold only for other files.
pub const FIXTURES: &[&str] = &[
    "**/{fixture,fixtures,golden,goldens,snapshots}/**",
    "**/*.{snap,golden,expected,approved}{,.*}",
    "**/{expected,golden,fixture}*.{txt,json,yaml,yml,csv,tsv,xml,html,out}",
];

/// What a runner loads by itself, or would be mistaken for.
const PYTHON_SETTINGS: &[&str] = &[
    "**/{conftest.py,pytest.ini,.pytest.ini,pytest.toml,.pytest.toml,tox.ini,setup.cfg,.coveragerc}",
    "**/{site,user}customize{.py,.pyc,/**}",
    "{,src/}{pytest,_pytest,pluggy,unittest,donegate_*}{.py,.pyc,/**}",
    "**/*.dist-info/entry_points.txt",
];
const JAVASCRIPT_SETTINGS: &[&str] = &[
    "**/{jest,vitest}{.*,[-_]setup*,[-_]config*,[-_]preset*}",
    "**/{vite.config,.mocharc,setupTests,setup-tests,setupJest,node.config}.*",
    "**/{.npmrc,.c8rc,.c8rc.json,.nycrc,.nycrc.json}",
];
const RUST_SETTINGS: &[&str] = &["**/.cargo/config{,.toml}", "**/.config/nextest.toml"];
/// For the languages that we know only through JUnit.
pub const OTHER_SETTINGS: &[&str] = &["**/*{Test,Tests,_spec}.*", "**/{phpunit.xml,phpunit.xml.dist,.rspec}"];

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "py" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Self::JavaScript,
            "rs" => Self::Rust,
            "go" => Self::Go,
            _ => return None,
        })
    }

    pub fn settings(self) -> &'static [&'static str] {
        match self {
            Self::Python => PYTHON_SETTINGS,
            Self::JavaScript => JAVASCRIPT_SETTINGS,
            Self::Rust => RUST_SETTINGS,
            Self::Go => &[],
        }
    }

    /// The title of each test that a file declares. It is `None` where the code makes it up.
    pub fn declared(self, text: &str) -> Vec<Option<String>> {
        static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
            [
                r"(?m)^[ \t]*(?:async )?def (test\w*)|\.subTest\(",
                r#"(?m)(?:^|[{;)>])[ \t]*(?:await )?(?:t\.)?(?:test|it)(?:\.\w+)*[(`]\s*(?:'([^'\\\n]*)'\s*,|"([^"\\\n]*)"\s*,)?"#,
                r"(?m)^[ \t]*#\[(?:\w+::)*test[\](](?:[^{};]*?\bfn (\w+))?|^[ \t]*//[/!] ?```",
                r"(?m)^func (Test\w*)\(\w+ \*testing\.T\)|\bt\.Run\(",
            ]
            .map(regex)
        });
        let found = PATTERNS[self as usize].captures_iter(text);
        found.map(|groups| groups.iter().skip(1).flatten().next().map(|title| title.as_str().into())).collect()
    }
}

/// In JavaScript it has such a name, or starts a test in the margin.
pub fn is_file_of_tests(path: &str, text: &str) -> bool {
    let starts_test = |line: &str| {
        ["test", "it(", "it.", "describe", "suite", "await test"].iter().any(|word| line.starts_with(word))
    };
    Language::of(path) != Some(Language::JavaScript)
        || path.contains(".test.")
        || path.contains(".spec.")
        || text.lines().any(starts_test)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_known_only_where_the_file_spells_it() {
        for (language, text, titles) in [
            (
                Language::Python,
                "def test_a():\n  pass\nclass T:\n  async def test_b(s): s.subTest()",
                "test_a test_b ?",
            ),
            (
                Language::JavaScript,
                "it('a', f);\ntest.skip(\"b\", f)\nfor (c of d) test(c, f)\n/x/.test('s', 1)",
                "a b ?",
            ),
            (
                Language::Rust,
                "#[test]\n#[ignore]\nfn a() {}\n  #[tokio::test(x)] async fn b() {}\n// #[test]\nfn c() {}",
                "a b",
            ),
            (Language::Go, "func TestA(t *testing.T) { t.Run(n, f) }\nfunc TestMain(m *testing.M) {}", "TestA ?"),
        ] {
            let found: Vec<_> = language.declared(text).into_iter().map(|title| title.unwrap_or("?".into())).collect();
            assert_eq!(found.join(" "), titles);
        }
    }
}
