//! Tests that the agent cannot see. They are run among the base's, and only their names are told.

use std::collections::{BTreeMap, BTreeSet};

use donegate_probe::{
    Error, Finding, Result,
    files::{self, Filter},
    text,
    workspace::Edit,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    report::{Case, Outcome},
    roster::Roster,
    run::Run,
    runner::Runner,
    suite::{Suite, Version, join},
};

const NAME: &str = "held-out tests";

// A file, a glob or a folder. The grant has the host keep it from confined commands.
#[derive(Clone, Deserialize, JsonSchema)]
#[schemars(inline, extend("format" = "glob", "x-grant" = "read-held-out", "minLength" = 1))]
pub struct Source(String);

pub fn check(suite: &Suite<'_>, old_tests: &Version, roster: &Roster) -> Result<Vec<Finding>> {
    if suite.options.held_out.is_empty() {
        return Ok(Vec::new());
    }
    let mut version = old_tests.clone();
    let (mut titles, mut stems) = (Vec::new(), Vec::new());
    let home = home(suite, old_tests);
    for (path, bytes) in read(suite, &home)? {
        suite.declare(&mut version, &path, str::from_utf8(&bytes).ok());
        titles.extend(version.declared.get(&path).into_iter().flatten().flatten().cloned());
        stems.extend(path.rsplit('/').next().and_then(|file| file.split('.').next()).map(String::from));
        version.edits.insert(path.clone(), Edit::Write((path, bytes)));
    }
    let run = Run::of(suite, &version)?;

    // A message or the runner's output could quote a test.
    let own = |title: &str| titles.iter().any(|own| title.split('[').next() == Some(own));
    let cases: Vec<_> = run.cases.iter().filter(|case| own(&case.title) || !roster.has(&case.name)).collect();
    let unmet = cases.iter().filter(|case| case.outcome != Outcome::Passed);
    let names =
        BTreeSet::from_iter(unmet.map(|case| known_name(case, &titles).or(known_name(case, &stems)).unwrap_or(NAME)));
    let mut findings =
        Vec::from_iter(names.into_iter().map(|name| Finding::fail(name, "the held-out test passes", "it does not")));
    let absent = titles.iter().filter(|title| !cases.iter().any(|case| case.title.starts_with(*title)));
    if findings.is_empty() && (cases.is_empty() || absent.count() > 0 || !run.problems_besides_coverage().is_empty()) {
        let observed = format!("some did not build, or the runner does not pick them up in {home}");
        findings.push(Finding::fail(NAME, "each of them runs", observed));
    }
    if findings.is_empty() {
        findings.push(Finding::pass(NAME, format!("{} passed", text::count(cases.len(), "test"))));
    }
    Ok(findings)
}

/// The name in a report is up to the code under test, and may have a test's inputs in it. So a case
/// is told by a name that we have read ourselves.
fn known_name<'a>(case: &Case, known: &'a [String]) -> Option<&'a str> {
    let within = known.iter().filter(|name| !name.is_empty() && case.name.contains(*name));
    within.max_by_key(|name| name.len()).map(String::as_str)
}

/// Each file, by its path in the copy.
fn read(suite: &Suite<'_>, home: &str) -> Result<BTreeMap<String, Vec<u8>>> {
    let filter =
        Filter { exclude: vec!["__pycache__".into()], skip_hidden: true, skip_ignored: false, files_only: true };
    let depth = suite.work.folder.split('/').filter(|part| *part != ".").count();
    let mut found: BTreeMap<String, Vec<u8>> = BTreeMap::new();
    for Source(source) in suite.options.held_out.iter() {
        if !source.starts_with('/') && source.split('/').take_while(|part| *part == "..").count() <= depth {
            return Err(Error::Invalid(format!(
                "{source} is in the work tree, where an agent can edit it; move it out"
            )));
        }
        let mut paths = files::glob_filtered(source, &filter)?;
        paths.extend(files::glob_filtered(&format!("{source}/**"), &filter)?);
        if paths.is_empty() {
            return Err(Error::NotFound(format!("`held_out` names {source}, where there is no file")));
        }
        let folder = format!("{}/", source.trim_end_matches('/'));
        for path in paths {
            let name = path.strip_prefix(&folder).or(path.rsplit('/').next()).unwrap_or_default();
            let target = place(suite, home, name);
            let bytes = files::read(&path)?;
            if found.get(&target).is_some_and(|other| *other != bytes) {
                return Err(Error::Invalid(format!(
                    "two held-out files would both be placed at {target}; rename one, or name a folder above both"
                )));
            }
            found.insert(target, bytes);
        }
    }
    Ok(found)
}

/// The folder that has the most files of tests.
fn home(suite: &Suite<'_>, version: &Version) -> String {
    if matches!(suite.options.runner, Runner::Cargo | Runner::Nextest) {
        return join(&suite.folder, "tests");
    }
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    // We cannot see the tests in a language that we do not know.
    let by_name = suite.work.files.iter().filter(|path| version.declared.is_empty() && suite.is_own_test(path));
    for path in version.declared.keys().chain(by_name) {
        *counts.entry(join(path, "..")).or_default() += 1;
    }
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map_or_else(|| suite.folder.clone(), |(folder, _)| folder)
}

/// A path whose first folder the project has goes just there. Any other goes among the tests.
fn place(suite: &Suite<'_>, home: &str, name: &str) -> String {
    let folder = name.split_once('/').map(|(first, _)| format!("{}/", join(&suite.folder, first)));
    let mirrors_project = folder.is_some_and(|folder| suite.work.files.iter().any(|file| file.starts_with(&folder)));
    join(if mirrors_project { &suite.folder } else { home }, name)
}
