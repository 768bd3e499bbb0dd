//! A JavaScript project's package manager, workspaces and scripts.

use serde_json::Value;

use super::{
    draft::{Draft, Runner, Step},
    project::Project,
};
use crate::{Error, Result, text::pattern::Pattern};

const OWNER: &str = "npm";
const STEPS: [(Step, &[&str]); 3] = [
    (Step::Build, &["build"]),
    (Step::Lint, &["lint", "lint:check"]),
    (
        Step::Types,
        &[
            "typecheck",
            "type-check",
            "check-types",
            "check:types",
            "test:types",
            "types",
            "tsc",
            "check",
        ],
    ),
];
/// A script with one of these would edit the work, or never end.
const NO_CHECK: [&str; 4] = ["--fix", "--write", "--watch", "--apply"];
const LINTERS: [&str; 6] = ["lint", "prettier", "biome", "format", "standard", "xo"];
/// Runners that the `tests` probe does not know.
const OTHER_RUNNERS: [&str; 10] = [
    "ava",
    "cypress",
    "jasmine",
    "karma",
    "playwright",
    "qunit",
    "tap",
    "tape",
    "tsd",
    "uvu",
];
/// Words that may come before a command's program.
const LAUNCHERS: [&str; 9] = [
    "c8",
    "cross-env",
    "exec",
    "node",
    "npx",
    "nyc",
    "pnpm",
    "run",
    "yarn",
];

struct Package {
    json: Value,
    manager: &'static str,
}

pub(super) fn drafts(project: &Project<'_>) -> Result<Vec<Draft>> {
    if !project.has("package.json") {
        return Ok(Vec::new());
    }
    let json = parse(project, "package.json")?;
    let manager = manager(project, &json);
    let root = Package { json, manager };
    let mut packages = Vec::new();
    for folder in members(project, &root.json) {
        let json = parse(project, &format!("{folder}/package.json"))?;
        packages.push((folder, Package { json, manager }));
    }

    let mut drafts = Vec::new();
    for (step, names) in STEPS {
        match root.step(step, names) {
            Some(draft) => drafts.push(draft),
            None => drafts.extend(in_members(&packages, |package| package.step(step, names))),
        }
    }
    // A script that fans out to the packages would write one report over another.
    let of_members = in_members(&packages, Package::tests);
    let of_root = root.tests();
    if of_root.iter().any(|tests| tests.runner.is_some()) || of_members.is_empty() {
        drafts.extend(of_root);
    } else {
        drafts.extend(of_members);
    }
    Ok(drafts)
}

/// What `find` gives for each package, to be run in that package's folder.
fn in_members<Found: IntoIterator<Item = Draft>>(
    packages: &[(String, Package)],
    find: impl Fn(&Package) -> Found,
) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for (folder, package) in packages {
        for mut draft in find(package) {
            draft.owner.clone_from(folder);
            draft.dir = Some(folder.clone());
            drafts.push(draft);
        }
    }
    drafts
}

/// To pass over it would leave its tests out of the contract.
fn parse(project: &Project<'_>, path: &str) -> Result<Value> {
    serde_json::from_str(&project.read(path)).map_err(|error| {
        Error::Usage(format!(
            "{path} is not JSON ({error}); mend it, and run init again"
        ))
    })
}

fn manager(project: &Project<'_>, package: &Value) -> &'static str {
    let named = package["packageManager"].as_str().unwrap_or_default();
    let marks = [
        ("pnpm", "pnpm-lock.yaml"),
        ("pnpm", "pnpm-workspace.yaml"),
        ("yarn", "yarn.lock"),
    ];
    let found = marks.into_iter().find(|(manager, file)| {
        named.starts_with(manager) || named.is_empty() && project.has(file)
    });
    found.map_or("npm", |(manager, _)| manager)
}

/// The folders of a workspace's packages.
fn members(project: &Project<'_>, package: &Value) -> Vec<String> {
    let listed = package["workspaces"]
        .as_array()
        .or(package["workspaces"]["packages"].as_array());
    let mut globs: Vec<String> = listed
        .into_iter()
        .flatten()
        .filter_map(|glob| Some(glob.as_str()?.into()))
        .collect();
    globs.extend(pnpm_packages(&project.read("pnpm-workspace.yaml")).unwrap_or_default());
    if globs.is_empty() {
        return Vec::new();
    }
    let (excluded, included): (Vec<_>, Vec<_>) =
        globs.iter().partition(|glob| glob.starts_with('!'));
    let is_member = |folder: &&str| {
        included
            .iter()
            .any(|glob| Pattern::new(glob).matches(folder))
            && !excluded
                .iter()
                .any(|glob| Pattern::new(&glob[1..]).covers(folder))
    };
    let files = project.files();
    let folders = files
        .iter()
        .filter_map(|path| path.strip_suffix("/package.json"));
    folders.filter(is_member).map(Into::into).collect()
}

fn pnpm_packages(text: &str) -> Option<Vec<String>> {
    use saphyr::{LoadableYamlNode, Yaml};

    let document = Yaml::load_from_str(text).ok()?.pop()?;
    let globs = document.as_mapping_get("packages")?.as_sequence()?.iter();
    Some(
        globs
            .filter_map(|glob| Some(glob.as_str()?.into()))
            .collect(),
    )
}

fn runner_named(word: &str) -> Option<Runner> {
    match word.rsplit('/').next()? {
        "jest" | "jest.js" => Some(Runner::Jest),
        "vitest" => Some(Runner::Vitest),
        "mocha" | "_mocha" => Some(Runner::Mocha),
        "--test" => Some(Runner::Node),
        _ => None,
    }
}

fn starts_other_runner(words: &[&str]) -> bool {
    let mut names = words
        .iter()
        .filter(|word| !word.starts_with('-') && !word.contains('='))
        .filter_map(|word| word.trim_matches(['(', ')']).rsplit('/').next());
    let program = names.find(|name| !LAUNCHERS.contains(name));
    program.is_some_and(|name| OTHER_RUNNERS.contains(&name)) && names.next() != Some("install")
}

impl Package {
    fn script(&self, name: &str) -> Option<&str> {
        self.json["scripts"][name]
            .as_str()
            .filter(|script| !script.contains("no test specified"))
    }

    fn step(&self, step: Step, names: &[&str]) -> Option<Draft> {
        let is_check = |script: &str| !NO_CHECK.iter().any(|flag| script.contains(flag));
        let name = names
            .iter()
            .find(|name| self.script(name).is_some_and(is_check))?;
        Some(Draft::new(OWNER, step, [self.manager, "run", name]))
    }

    /// One for each runner in the `test` script. Where that would leave tests out, one for the whole script.
    fn tests(&self) -> Vec<Draft> {
        let Some(script) = self.script("test") else {
            return Vec::new();
        };
        let found = self.runners_in(script, 0).into_iter();
        let known: Option<Vec<_>> = found.map(|(runner, part)| Some((runner?, part))).collect();
        let Some(runners) = known.filter(|runners| !runners.is_empty()) else {
            return vec![Draft::new(OWNER, Step::Tests, [self.manager, "test"])];
        };
        let parts: Vec<&str> = script.split("&&").map(str::trim).collect();
        let mut drafts = Vec::new();
        for &(runner, part) in &runners {
            let mut draft = Draft::tests(OWNER, runner, [self.manager, "test"]);
            let has_linter = parts
                .iter()
                .any(|other| *other != part && LINTERS.iter().any(|word| other.contains(word)));
            // The probe adds flags to the command, and those reach only a script's last part.
            let is_only_and_last = runners.len() == 1 && parts.last() == Some(&part);
            if !is_only_and_last || has_linter || part.contains("--test-reporter") {
                draft.run = self.alone(part);
            }
            drafts.push(draft);
        }
        drafts
    }

    /// The runners that a script starts, through any others, each with the command that names it.
    /// One of [`OTHER_RUNNERS`] is `None`.
    fn runners_in<'a>(&'a self, script: &'a str, depth: u8) -> Vec<(Option<Runner>, &'a str)> {
        let mut runners = Vec::new();
        for command in script.split("&&").map(str::trim) {
            let words: Vec<&str> = command.split_whitespace().collect();
            if let ["npm" | "pnpm" | "yarn", "run", name, ..] | ["pnpm" | "yarn", name, ..] =
                words[..]
                && let Some(inner) = self.script(name).filter(|_| depth < 4)
            {
                runners.extend(self.runners_in(inner, depth + 1));
            } else if let Some(runner) = words.iter().copied().find_map(runner_named) {
                runners.push((Some(runner), command));
            } else if starts_other_runner(&words) {
                runners.push((None, command));
            }
        }
        runners
    }

    /// One command of a script, with the package's programs at hand as they are there.
    fn alone(&self, command: &str) -> toml::Value {
        let mut words = Vec::new();
        let mut rest = command.split_whitespace();
        while let Some(word) = rest.next() {
            match word {
                "--test-reporter" | "--test-reporter-destination" => drop(rest.next()),
                _ if word.starts_with("--test-reporter") => {}
                _ => words.push(word),
            }
        }
        let program = words
            .iter()
            .position(|word| !word.contains('='))
            .unwrap_or_default();
        if !matches!(
            words.get(program),
            Some(&("node" | "npx" | "pnpm" | "yarn"))
        ) {
            // Yarn 1 keeps to itself the flags that follow `exec`.
            let launcher = match self.manager {
                "npm" => ["npx", "--no-install"],
                "yarn" => ["yarn", "run"],
                other => [other, "exec"],
            };
            words.splice(program..program, launcher);
        }
        if program > 0 || command.contains(['*', '"', '\'', '$']) {
            words.join(" ").replace("${", "$${").into()
        } else {
            words.into()
        }
    }
}
