//! Which files are the tests, and the versions of the tree that they are run in.

use std::collections::{BTreeMap, HashSet};

use donegate_probe::{
    Error, Result,
    git::{Entry, State},
    process::Command,
    workspace::{self, Comparison, Edit},
};
use globset::{GlobBuilder, GlobSet};

use crate::{
    Options, embedded,
    language::{self, FIXTURES, Language, OTHER_SETTINGS, TESTS},
    list, manifest,
    report::Case,
    runner::Runner,
};

/// What the base ignores in these is a build's output, and nobody's test.
const OUTPUT_FOLDERS: [&str; 8] = ["dist", "build", "lib", "out", "coverage", "generated", "tmp", ".next"];

pub struct Suite<'a> {
    pub options: &'a Options,
    pub work: &'a Comparison,
    /// Where the runner starts, from the top of the work tree.
    pub folder: String,
    tests: GlobSet,
    fixtures: GlobSet,
    settings: GlobSet,
    /// Code under test, whatever its name.
    excepted: GlobSet,
    /// The two sides of each changed file that may have tests inside it.
    texts: BTreeMap<&'a str, Texts>,
    current: Version,
}

/// `None` on the side that lacks the file.
pub struct Texts {
    pub base: Option<String>,
    pub work: Option<String>,
}

/// The work, with some files changed.
#[derive(Clone, Default)]
pub struct Version {
    pub edits: BTreeMap<String, Edit>,
    /// The titles in each file of tests under the runner's folder.
    pub declared: BTreeMap<String, Vec<Option<String>>>,
}

impl<'a> Suite<'a> {
    pub fn read(options: &'a Options, work: &'a Comparison) -> Result<Self> {
        let folder = join(&work.folder, options.dir.as_deref().unwrap_or("."));
        let own = |glob: &str| join(&globset::escape(&work.folder), glob);
        let (excepted, more): (Vec<_>, Vec<_>) = options.files.iter().partition(|glob| glob.starts_with('!'));
        let with_contents = |glob: String| [format!("{glob}/**"), glob];
        let from_folder = |glob: &&str| [glob.to_string(), join(&globset::escape(&folder), glob)];

        let mut settings: Vec<&str> =
            options.runner.languages().iter().flat_map(|language| language.settings()).copied().collect();
        if options.runner == Runner::Junit {
            settings.extend(OTHER_SETTINGS);
        }
        let scripts = scripts(options).into_iter().map(|script| globset::escape(&join(&folder, &script)));
        let specs = options.runner.languages().contains(&Language::JavaScript).then_some(&"{spec,specs}/**");
        let mut suite = Self {
            options,
            work,
            tests: globs(
                TESTS
                    .iter()
                    .chain(specs)
                    .flat_map(from_folder)
                    .chain(more.iter().flat_map(|glob| with_contents(own(glob)))),
            )?,
            fixtures: globs(FIXTURES.iter().flat_map(from_folder))?,
            settings: globs(settings.iter().flat_map(from_folder).chain(scripts))?,
            excepted: globs(excepted.iter().flat_map(|glob| with_contents(own(&glob[1..]))))?,
            folder,
            texts: BTreeMap::new(),
            current: Version::default(),
        };
        suite.read_files()?;
        Ok(suite)
    }

    fn read_files(&mut self) -> Result<()> {
        let changes = self.work.changes.iter().filter(|change| change.state != State::Ignored);
        let changed: Vec<&str> = changes
            .map(|change| change.path.as_str())
            .filter(|path| self.language(path).is_some() || manifest::is_manifest(path, self.options.runner))
            .collect();
        let sides = read(Some(&self.work.base_tree), &changed)?.into_iter().zip(read(None, &changed)?);
        self.texts = changed.into_iter().zip(sides.map(|(base, work)| Texts { base, work })).collect();

        let files: Vec<&str> =
            self.work.files.iter().map(String::as_str).filter(|path| self.may_declare(path)).collect();
        let mut current = Version::default();
        for (path, text) in files.iter().zip(read(None, &files)?) {
            self.declare(&mut current, path, text.as_deref());
        }
        self.current = current;
        Ok(())
    }

    pub fn as_it_stands(&self) -> Version {
        self.current.clone()
    }

    /// The new code, under the base's tests, fixtures and settings. `cases` are those that ran
    /// as the work stands: one that no known file declares gives another file of tests away.
    pub fn with_base_tests(&self, cases: &[Case]) -> Result<Version> {
        let mut titles: HashSet<&str> =
            cases.iter().map(|case| case.title.split('[').next().unwrap_or_default()).collect();
        for title in self.current.declared.values().flatten().flatten() {
            titles.remove(title.as_str());
        }
        let mut version = self.as_it_stands();
        let mut sources = BTreeMap::new();
        for change in self.work.changes.iter().filter(|change| !self.excepted.is_match(&change.path)) {
            let path = change.path.as_str();
            if change.state == State::Ignored {
                if self.is_ignored_test(change) {
                    self.take_back(&mut version, change);
                }
            } else if self.is_test(path) && !self.is_new_code(change) || self.declares_any(path, &titles) {
                self.take_back(&mut version, change);
            } else if let Some(texts) = self.texts.get(path) {
                sources.insert(path, texts);
            }
        }
        for (path, text) in
            embedded::with_base_tests(&sources).into_iter().chain(manifest::with_base_settings(&sources)?)
        {
            self.declare(&mut version, path, Some(&text));
            version.edits.insert(path.into(), Edit::Write((path.into(), text.into())));
        }
        Ok(version)
    }

    /// The base's code and tests both.
    pub fn as_at_base(&self) -> Version {
        let mut version = self.as_it_stands();
        for change in &self.work.changes {
            let is_hidden_code = self.is_newly_ignored(&change.path) && self.language(&change.path).is_some();
            if change.state != State::Ignored || is_hidden_code || self.is_ignored_test(change) {
                self.take_back(&mut version, change);
            }
        }
        version
    }

    pub fn has_ignored_tests(&self) -> bool {
        self.work.changes.iter().any(|change| self.is_ignored_test(change))
    }

    /// Notes the tests that a file has in this version.
    pub fn declare(&self, version: &mut Version, path: &str, text: Option<&str>) {
        // A helper may declare tests in a function, for files of tests to call.
        let is_helper = |text: &str| !language::is_file_of_tests(path, text);
        let language = self.language(path).filter(|_| self.may_declare(path) && !text.is_some_and(is_helper));
        match language.zip(text).map(|(language, text)| language.declared(text)) {
            Some(titles) if !titles.is_empty() || self.is_script(path, text) => {
                version.declared.insert(path.into(), titles)
            }
            _ => version.declared.remove(path),
        };
    }

    pub fn take_back(&self, version: &mut Version, change: &Entry) {
        let path = change.path.clone();
        self.declare(version, &path, self.texts.get(&*path).and_then(|texts| texts.base.as_deref()));
        let edit = match change.state {
            State::Untracked | State::Ignored => Edit::Remove(path.clone()),
            _ => Edit::Restore(path.clone()),
        };
        version.edits.insert(path, edit);
    }

    pub fn language(&self, path: &str) -> Option<Language> {
        Language::of(path).filter(|language| self.options.runner.languages().contains(language))
    }

    pub fn is_test(&self, path: &str) -> bool {
        self.is_settings(path)
            || self.tests.is_match(path)
            || self.fixtures.is_match(path) && self.language(path).is_none()
    }

    pub fn is_settings(&self, path: &str) -> bool {
        self.settings.is_match(path)
    }

    pub fn is_excepted(&self, path: &str) -> bool {
        self.excepted.is_match(path)
    }

    /// A new file that only looks like a test, or that the new code cannot build without.
    fn is_new_code(&self, change: &Entry) -> bool {
        let path = change.path.as_str();
        if change.state != State::Untracked || self.is_settings(path) {
            return false;
        }
        let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let new_code = self.texts.iter().filter(|(other, _)| !self.is_test(other));
        let is_imported = new_code.clone().any(|(other, texts)| {
            let mentions = |text: &Option<String>| text.as_ref().is_some_and(|text| text.contains(stem));
            self.language(other).is_some() && mentions(&texts.work) && !mentions(&texts.base)
        });
        let is_in_new_crate = new_code.clone().any(|(other, texts)| {
            texts.base.is_none()
                && other.strip_suffix("/Cargo.toml").is_some_and(|package| path.starts_with(&format!("{package}/")))
        });
        let has_tests = self.current.declared.contains_key(path);
        is_in_new_crate || is_imported && !has_tests && !self.is_test(&format!("{folder}/any"))
    }

    /// Data that the base ignores too is left alone: it may have been downloaded or generated.
    fn is_ignored_test(&self, change: &Entry) -> bool {
        let path = change.path.as_str();
        if change.state != State::Ignored || self.excepted.is_match(path) {
            return false;
        }
        let is_new = self.is_newly_ignored(path);
        if !is_new && path.split('/').any(|folder| OUTPUT_FOLDERS.contains(&folder)) {
            return false;
        }
        // What a desktop or an editor leaves has a name that starts with a dot.
        let is_hidden_data = is_new && !path.contains("/.");
        self.is_settings(path) || (self.language(path).is_some() || is_hidden_data) && self.is_test(path)
    }

    fn is_newly_ignored(&self, path: &str) -> bool {
        self.work.newly_ignored.binary_search_by(|other| other.as_str().cmp(path)).is_ok()
    }

    /// By its name, and under the runner's folder.
    pub fn is_own_test(&self, path: &str) -> bool {
        self.is_inside(path) && self.tests.is_match(path) && !self.settings.is_match(path)
    }

    fn is_inside(&self, path: &str) -> bool {
        self.folder == "." || path.strip_prefix(&self.folder).is_some_and(|rest| rest.starts_with('/'))
    }

    fn may_declare(&self, path: &str) -> bool {
        match self.language(path) {
            Some(Language::Rust) => self.is_inside(path),
            Some(Language::Go) => self.is_inside(path) && path.ends_with("_test.go"),
            Some(_) => self.is_own_test(path),
            None => false,
        }
    }

    /// Node takes a file of bare assertions for one test.
    fn is_script(&self, path: &str, text: Option<&str>) -> bool {
        self.options.runner == Runner::Node && path.contains(".test.") && text.is_some()
    }

    /// Rust keeps tests beside the code, and `embedded` tells them apart.
    fn declares_any(&self, path: &str, titles: &HashSet<&str>) -> bool {
        let Some((language, texts)) = self.language(path).zip(self.texts.get(path)) else {
            return false;
        };
        // Only the base's word counts, or code could pose as a test and be swapped for its old self.
        let text = texts.base.as_ref().or(texts.work.as_ref()).filter(|text| !embedded::is_mixed(language, text));
        text.into_iter()
            .flat_map(|text| language.declared(text))
            .any(|title| title.is_some_and(|title| titles.contains(title.as_str())))
    }
}

impl Version {
    pub fn differs(&self) -> bool {
        !self.edits.is_empty()
    }

    pub fn summary(&self) -> String {
        list(self.edits.keys().map(String::as_str))
    }
}

/// The files that say how the command runs the tests: those that it names, and make's.
fn scripts(options: &Options) -> Vec<String> {
    let argv = options.run.clone().map(|run| Command::from(run).argv).unwrap_or_default();
    let words = argv.iter().flat_map(|argument| argument.split([' ', '=']));
    let files = words.enumerate().flat_map(|(place, word)| match word {
        "make" => vec!["Makefile", "makefile", "GNUmakefile"],
        "just" => vec!["justfile", "Justfile"],
        _ if manifest::is_manifest(word, options.runner) => Vec::new(),
        // Past the script's own place, that is code to be tested.
        _ if place > 1 && Language::of(word).is_some() => Vec::new(),
        _ => vec![word],
    });
    files.filter(|file| !file.is_empty()).map(Into::into).collect()
}

fn globs(patterns: impl Iterator<Item = String>) -> Result<GlobSet> {
    let parse = |glob: String| GlobBuilder::new(&glob).literal_separator(true).empty_alternates(true).build();
    let globs: std::result::Result<Vec<_>, _> = patterns.map(parse).collect();
    globs.and_then(GlobSet::new).map_err(|error| Error::Invalid(format!("in `files`: {error}")))
}

/// A file that is not text is none.
pub fn read(tree: Option<&str>, paths: &[&str]) -> Result<Vec<Option<String>>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let paths: Vec<String> = paths.iter().map(|&path| path.into()).collect();
    let files = workspace::read(tree, &paths)?.into_iter();
    Ok(files.map(|bytes| donegate_probe::text::decode(bytes?).ok()).collect())
}

/// With no `.` or `..` left in it, unless it is `.` itself.
pub fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            name => parts.push(name),
        }
    }
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}
