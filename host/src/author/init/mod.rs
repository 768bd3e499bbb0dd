//! A first contract, from what a project has.

mod draft;
mod javascript;
mod project;
mod python;

use std::path::Path;

use self::{
    draft::{Draft, Runner, SITE, Step},
    project::Project,
};
use crate::{Result, text};

const HEADER: &str = "\
# What must hold for work here to be done. `donegate check` runs it,
# and `donegate probe list` shows what else can be checked.

# Under the hook, a turn that changed nothing, such as a question, runs no check.
skip_unchanged_turns = true

# Commands write only here and in caches, and see no credentials, where the system can enforce that.
confine = \"if-available\"
";

const FALLBACK: &str = r#"
# No tests or git remote were found, so here is a check to start from.
[check.readme]
description = "The project has a README"
probe = "file-parse"
path = "README.md"
format = "text"
"#;

const MERGED: &str = r#"
# One check must run even if only the docs have changed.
[check.merged]
description = "No merge is left half done"
probe = "command"
run = ["git", "ls-files", "--unmerged"]
stdout = ""
"#;

/// A static site's settings, and a command that builds it.
const SITES: [(&str, &[&str]); 6] = [
    ("hugo.toml", &["hugo", "--renderToMemory", "--noBuildLock"]),
    ("hugo.yaml", &["hugo", "--renderToMemory", "--noBuildLock"]),
    ("mkdocs.yml", &["mkdocs", "build"]),
    ("book.toml", &["mdbook", "build"]),
    ("zola.toml", &["zola", "build"]),
    ("_config.yml", &["bundle", "exec", "jekyll", "build"]),
];

pub(crate) fn contract(folder: &Path) -> Result<String> {
    let project = Project::new(folder);
    let found = [
        rust(&project),
        javascript::drafts(&project)?,
        python::drafts(&project),
        go(&project),
        site(&project),
    ];
    let drafts: Vec<Draft> = found.into_iter().flatten().collect();
    let when = project.depth_in_git().map(when);
    let mut checks = draft::tables(&drafts, when.as_deref());
    // A tick in which every check is skipped is never done.
    match pushed(&project) {
        Some(pushed) => checks += &pushed,
        None if when.is_some() && drafts.iter().any(Draft::is_skippable) => checks += MERGED,
        None => {}
    }
    Ok(format!(
        "{HEADER}{}",
        if checks.is_empty() { FALLBACK } else { &checks }
    ))
}

/// A check runs unless only the docs have changed. Code outside the folder may be what it builds on.
fn when(depth: usize) -> String {
    let all = "../".repeat(depth) + "**";
    format!(
        "when = {{ changed = [\"{all}\", \"!*.{{md,rst}}\", \"!docs/**/*.{{md,rst}}\"], or_unchanged = true }}\n"
    )
}

/// What to do before the first check, once the contract is written.
pub(crate) fn next_steps(folder: &Path) -> Vec<String> {
    let project = Project::new(folder);
    let mut steps = Vec::new();
    if let Some(status) = project.output(&["git", "status", "--porcelain", "-z", "--no-renames"]) {
        let paths = status
            .split_terminator('\0')
            .filter_map(|line| line.get(3..));
        let paths: Vec<String> = paths.map(text::one_line).collect();
        let push = if pushed(&project).is_some() {
            ", and push"
        } else {
            ""
        };
        if !paths.is_empty() {
            steps.push(format!(
                "commit {}{push}; have git ignore whatever a build writes",
                text::summarise(&paths)
            ));
        }
    }
    steps.push("donegate check".into());
    steps.push("donegate hook install HARNESS, and commit the settings that it writes".into());
    steps.push("donegate approve".into());
    steps
}

/// A check of the project's remote, if it has one.
fn pushed(project: &Project<'_>) -> Option<String> {
    let remotes = project.output(&["git", "remote"])?;
    let remote = if remotes.lines().any(|name| name == "origin") {
        String::new()
    } else {
        format!("remote = {}\n", text::json(&remotes.lines().next()?))
    };
    Some(format!(
        r#"
# This asks the remote itself, about the current branch.
[check.pushed]
description = "Everything is committed and pushed"
probe = "git-remote"
{remote}clean = true
"#
    ))
}

fn rust(project: &Project<'_>) -> Vec<Draft> {
    if !project.has("Cargo.toml") {
        return Vec::new();
    }
    let mut drafts = Vec::new();
    if project.has("clippy.toml")
        || project.has(".clippy.toml")
        || project.read("Cargo.toml").contains("lints.clippy")
    {
        drafts.push(Draft::new(
            "rust",
            Step::Lint,
            ["cargo", "clippy", "--workspace", "--all-targets"],
        ));
    }
    drafts.push(if project.has(".config/nextest.toml") {
        Draft::tests(
            "rust",
            Runner::Nextest,
            ["cargo", "nextest", "run", "--workspace"],
        )
    } else {
        Draft::tests("rust", Runner::Cargo, ["cargo", "test", "--workspace"])
    });
    drafts
}

fn go(project: &Project<'_>) -> Vec<Draft> {
    if !project.has("go.mod") {
        return Vec::new();
    }
    vec![
        Draft::new("go", Step::Lint, ["go", "vet", "./..."]),
        Draft::tests("go", Runner::Go, ["go", "test", "./..."]),
    ]
}

fn site(project: &Project<'_>) -> Vec<Draft> {
    // GitHub Pages builds a Jekyll site that has no Gemfile, and nothing here could.
    let can_build = |argv: &[&str]| {
        project::is_on_path(argv[0]) && (argv[0] != "bundle" || project.has("Gemfile"))
    };
    let found = SITES
        .iter()
        .find(|(settings, argv)| project.has(settings) && can_build(argv));
    Vec::from_iter(found.map(|(_, argv)| Draft::new(SITE, Step::Build, argv.iter().copied())))
}
