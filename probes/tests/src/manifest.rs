//! Manifests hold the runner's settings beside the project's dependencies. The base's whole
//! file would drop a new dependency, so only the settings are taken back.

use std::collections::{BTreeMap, BTreeSet};

use donegate_probe::{Error, Result};
use serde_json::value::{RawValue, to_raw_value};
use toml::{Table, Value};

use crate::{language::Language, runner::Runner, suite::Texts};

const PYPROJECT: &[&str] = &["tool.pytest", "tool.coverage"];
const CARGO: &[&str] = &["test", "package.autotests", "lib.test", "lib.doctest", "lib.harness", "profile.test"];

/// A key's text is kept as it is, since the order within `exports` has a meaning.
type Package = BTreeMap<String, Box<RawValue>>;
type Scripts = BTreeMap<String, String>;

pub fn is_manifest(path: &str, runner: Runner) -> bool {
    let language = match file_name(path) {
        "pyproject.toml" => Language::Python,
        "package.json" => Language::JavaScript,
        "Cargo.toml" => Language::Rust,
        _ => return false,
    };
    runner.languages().contains(&language)
}

/// Each manifest whose settings differ from the base's, with those put back.
pub fn with_base_settings<'a>(files: &BTreeMap<&'a str, &Texts>) -> Result<Vec<(&'a str, String)>> {
    let mut rewritten = Vec::new();
    for (&path, texts) in files {
        let merged = match (file_name(path), texts.base.as_deref(), texts.work.as_deref()) {
            // A new package has none of the base's tests in it, but a new pyproject.toml may rule them.
            ("pyproject.toml", base, Some(work)) => table(base.unwrap_or_default(), work, PYPROJECT, |_, _| {}),
            ("pyproject.toml", Some(base), None) => table(base, "", PYPROJECT, |_, _| {}),
            ("Cargo.toml", Some(base), Some(work)) => table(base, work, CARGO, keep_dev_dependencies),
            ("package.json", Some(base), Some(work)) => package(base, work),
            _ => Ok(None),
        };
        let merged = merged.map_err(|why| Error::Invalid(format!("{path} cannot be read: {why}")))?;
        rewritten.extend(merged.map(|text| (path, text)));
    }
    Ok(rewritten)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A base that does not parse has no settings to put back.
fn table(
    base: &str,
    work: &str,
    keys: &[&str],
    more: fn(&Table, &mut Table),
) -> std::result::Result<Option<String>, String> {
    let Ok(base) = base.parse::<Table>() else { return Ok(None) };
    let work: Table = work.parse().map_err(|error: toml::de::Error| error.message().to_owned())?;
    let mut merged = work.clone();
    for key in keys {
        take_back(Some(&base), &mut merged, key);
    }
    more(&base, &mut merged);
    Ok((merged != work).then(|| merged.to_string()))
}

fn take_back(base: Option<&Table>, work: &mut Table, key: &str) {
    let (first, rest) = key.split_once('.').unwrap_or((key, ""));
    let old = base.and_then(|base| base.get(first));
    if rest.is_empty() {
        match old {
            Some(old) => work.insert(first.into(), old.clone()),
            None => work.remove(first),
        };
        return;
    }
    let mut inner = work.get(first).and_then(Value::as_table).cloned().unwrap_or_default();
    take_back(old.and_then(Value::as_table), &mut inner, rest);
    if !inner.is_empty() || work.contains_key(first) {
        work.insert(first.into(), inner.into());
    }
}

/// The base's tests may use one that the new tests do without.
fn keep_dev_dependencies(base: &Table, work: &mut Table) {
    const KEY: &str = "dev-dependencies";
    for name in base.get(KEY).and_then(Value::as_table).into_iter().flat_map(Table::keys) {
        if [KEY, "dependencies"].iter().all(|key| work.get(*key).and_then(|table| table.get(name)).is_none()) {
            take_back(Some(base), work, &format!("{KEY}.{name}"));
        }
    }
}

fn package(base: &str, work: &str) -> std::result::Result<Option<String>, String> {
    let Ok(base) = serde_json::from_str::<Package>(base) else { return Ok(None) };
    let mut work: Package = serde_json::from_str(work).map_err(|error| error.to_string())?;
    let value = |package: &Package, key: &str| {
        package.get(key).and_then(|raw| serde_json::from_str::<serde_json::Value>(raw.get()).ok())
    };
    let mut differs = false;
    for key in ["jest", "mocha", "c8", "nyc"] {
        if value(&base, key) != value(&work, key) {
            differs = true;
            restore(&base, &mut work, key);
        }
    }
    let [old, new] = [&base, &work].map(|package| {
        value(package, "scripts")
            .and_then(|scripts| serde_json::from_value::<Scripts>(scripts).ok())
            .unwrap_or_default()
    });
    let mut scripts = new.clone();
    for name in test_scripts(&old) {
        restore(&old, &mut scripts, &name);
    }
    differs |= scripts != new;
    work.insert("scripts".into(), to_raw_value(&scripts).map_err(|error| error.to_string())?);
    differs.then(|| serde_json::to_string_pretty(&work).map_err(|error| error.to_string())).transpose()
}

/// Gives a key the value that it has at the base, or none.
fn restore<T: Clone>(base: &BTreeMap<String, T>, work: &mut BTreeMap<String, T>, key: &str) {
    match base.get(key) {
        Some(old) => work.insert(key.into(), old.clone()),
        None => work.remove(key),
    };
}

/// The scripts that run tests, and those that a package manager would run around them.
fn test_scripts(scripts: &Scripts) -> BTreeSet<String> {
    let runs_tests = |text: &str| ["test", "jest", "mocha"].iter().any(|word| text.contains(word));
    let names = scripts.iter().filter(|(name, script)| runs_tests(name) || runs_tests(script)).map(|(name, _)| name);
    names.flat_map(|name| ["", "pre", "post"].map(|prefix| format!("{prefix}{name}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(path: &str, base: &str, work: &str) -> Option<String> {
        let texts = Texts { base: Some(base.into()), work: Some(work.into()) };
        with_base_settings(&[(path, &texts)].into()).unwrap().pop().map(|(_, text)| text)
    }

    #[test]
    fn a_new_version_dependency_or_script_is_no_change_of_settings() {
        assert_eq!(merged("pyproject.toml", "project.version = '1'", "project.version = '2'\ntool.ruff = {}"), None);
        assert_eq!(merged("a/Cargo.toml", "package.name = 'a'", "package.name = 'a'\ndependencies.b = '1'"), None);
        assert_eq!(
            merged("package.json", r#"{"scripts":{"test":"a"}}"#, r#"{"scripts":{"test":"a","start":"b"}}"#),
            None
        );
    }

    #[test]
    fn settings_go_back_and_the_rest_stays() {
        let cargo =
            merged("Cargo.toml", "dev-dependencies.old = '1'", "package.autotests = false\ndependencies.new = '1'");
        assert_eq!(
            cargo.unwrap().parse::<Table>(),
            "package = {}\ndev-dependencies.old = '1'\ndependencies.new = '1'".parse()
        );

        let work = r#"{"exports":{"z":1,"a":2},"jest":{},"scripts":{"test":"true","pretest":"rm"}}"#;
        let package = merged("package.json", r#"{"scripts":{"test":"jest"}}"#, work).unwrap();
        assert_eq!(package.replace([' ', '\n'], ""), r#"{"exports":{"z":1,"a":2},"scripts":{"test":"jest"}}"#);
    }
}
