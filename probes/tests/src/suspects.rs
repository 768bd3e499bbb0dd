//! Files that may be the tests' or the product's: helpers, set-up files, data and documents
//! with examples. To take one back could hide a bug in it, and to keep it could hide an edit.
//! So the base's tests must pass both ways.

use donegate_probe::{Result, git::State};

use crate::{
    language::Language,
    manifest, regex,
    suite::{Suite, Version, read},
};

const DATA: [&str; 8] = ["json", "yaml", "yml", "csv", "tsv", "xml", "txt", "out"];
const DOCUMENTS: [&str; 3] = ["md", "rst", "txt"];

/// `version` with the suspects taken back too, if any has changed.
pub fn taken_back(suite: &Suite<'_>, version: &Version) -> Result<Option<Version>> {
    let changes = suite.work.changes.iter().filter(|change| change.state == State::Modified);
    let mut changed: Vec<_> =
        changes.filter(|change| !suite.is_test(&change.path) && !suite.is_excepted(&change.path)).collect();
    changed.retain(|change| !manifest::is_manifest(&change.path, suite.options.runner));
    if changed.is_empty() {
        return Ok(None);
    }
    let clues = Clues::read(suite, changed.iter().any(|change| DATA.contains(&extension(&change.path))))?;
    let mut taken = version.clone();
    for change in changed {
        if clues.is_helper(&change.path)
            || clues.is_expected_data(&change.path)
            || has_run_examples(suite, &clues, &change.path)?
        {
            suite.take_back(&mut taken, change);
        }
    }
    Ok((taken.edits != version.edits).then_some(taken))
}

/// The project's text, by whose it is.
#[derive(Default)]
struct Clues {
    tests: String,
    code: String,
    settings: String,
    /// Paths without their extension, or the ends of them.
    loaded: Vec<String>,
}

impl Clues {
    /// Only data, and Rust's modules, call for more than the settings.
    fn read(suite: &Suite<'_>, has_data: bool) -> Result<Self> {
        let runner = suite.options.runner;
        let is_settings = |path: &str| suite.is_settings(path) || manifest::is_manifest(path, runner);
        let is_wanted = |path: &&str| {
            is_settings(path) || suite.language(path).is_some_and(|language| has_data || language == Language::Rust)
        };
        let paths: Vec<&str> = suite.work.files.iter().map(String::as_str).filter(is_wanted).collect();
        let mut clues = Self::default();
        for (path, text) in paths.iter().zip(read(None, &paths)?) {
            let all = match (is_settings(path), suite.is_test(path)) {
                (true, _) => &mut clues.settings,
                (false, true) => &mut clues.tests,
                (false, false) => &mut clues.code,
            };
            all.push_str(text.as_deref().unwrap_or_default());
            all.push('\n');
        }
        let lists = regex(
            r#"(?:setupFiles\w*|globalSetup|pytest_plugins|\brequire)["']?\s*[:=]\s*(\[[^\]]*\]|\S+)|(?:-p|--require|--import)["', =]+(\S+)"#,
        );
        let name = regex(r"[\w][\w./-]*");
        for list in lists.captures_iter(&clues.settings).filter_map(|found| found.get(1).or(found.get(2))) {
            clues.loaded.extend(name.find_iter(list.as_str()).map(|found| module(found.as_str())));
        }
        let test_module = regex(r"#\[cfg\(test\)\]\s*(?:pub(?:\(\w+\))? )?mod (\w+);");
        clues.loaded.extend(test_module.captures_iter(&clues.code).map(|found| found[1].into()));
        Ok(clues)
    }

    fn is_helper(&self, path: &str) -> bool {
        let own = format!("/{}", module(path));
        let is_loaded = |loaded: &String| own.trim_end_matches("/mod").ends_with(&format!("/{loaded}"));
        Language::of(path).is_some()
            && (own.split('/').any(|part| part == "testing") || self.loaded.iter().any(is_loaded))
    }

    /// The tests name it or its folder, and the code names neither.
    fn is_expected_data(&self, path: &str) -> bool {
        let mut parts = path.rsplit('/');
        let (file, folder) = (parts.next().unwrap_or_default(), parts.next());
        let is_named = |text: &str| {
            let quotes_folder = |folder| regex(&format!(r#"["'/]{}["'/]"#, regex::escape(folder))).is_match(text);
            text.contains(file) || folder.is_some_and(quotes_folder)
        };
        let is_colocated = self.tests.contains(file) && !self.code.contains(file);
        DATA.contains(&extension(path)) && (is_colocated || is_named(&self.tests) && !is_named(&self.code))
    }
}

fn has_run_examples(suite: &Suite<'_>, clues: &Clues, path: &str) -> Result<bool> {
    if !DOCUMENTS.contains(&extension(path)) {
        return Ok(false);
    }
    let file = regex::escape(path.rsplit('/').next().unwrap_or_default());
    let is_included = regex(&format!(r#"doc\s*=\s*include_str!\("[^"]*{file}""#)).is_match(&clues.code);
    let wants_doctests = format!("{} {:?}", clues.settings, suite.options.run).contains("doctest");
    if !is_included && !wants_doctests {
        return Ok(false);
    }
    let base = read(Some(&suite.work.base_tree), &[path])?.pop().flatten().unwrap_or_default();
    Ok(base.contains(if is_included { "```" } else { ">>> " }))
}

fn extension(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// `config/setup` for `config/setup.ts`, and for Python's `config.setup`.
fn module(name: &str) -> String {
    let bare = name.rsplit_once('.').filter(|_| Language::of(name).is_some()).map_or(name, |(bare, _)| bare);
    bare.replace('.', "/")
}
