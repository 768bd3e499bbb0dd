//! The `git-remote` probe.

use donegate_probe::{
    Error, Finding, Result,
    git::{self, Entry, State},
    options::{GitName, Many, Repository, Selector},
};
use schemars::JsonSchema;
use serde::Deserialize;

/// A commit is on the remote, by the remote's own word.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("not" = { "required": ["branch", "tag"] }, "dependentRequired" = { "ignore": ["clean"] }))]
struct Options {
    /// A folder in the repository.
    #[serde(default = "here")]
    repo: Repository,
    /// The remote to ask.
    #[serde(default = "origin")]
    remote: GitName,
    /// What that remote's URL must be.
    url: Option<String>,
    /// The branch on the remote. Default: the name of the current one.
    branch: Option<GitName>,
    /// A tag on the remote, in place of a branch.
    tag: Option<GitName>,
    /// The revision that must be there.
    #[serde(default = "head")]
    commit: GitName,
    /// Whether the remote may have moved on from the commit (`contains`, the default) or must be exactly at it.
    #[serde(default)]
    relation: Relation,
    /// Nothing is staged, edited or untracked.
    #[serde(default)]
    clean: bool,
    /// Files, folders or globs that `clean` overlooks.
    #[serde(default)]
    ignore: Many<Selector>,
    /// Files, folders or globs that are in the commit as they are on disk.
    #[serde(default)]
    paths: Many<Selector>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Relation {
    #[default]
    Contains,
    Equals,
}

fn here() -> Repository {
    ".".into()
}

fn origin() -> GitName {
    "origin".into()
}

fn head() -> GitName {
    "HEAD".into()
}

fn check(options: Options) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    if let Some(wanted) = &options.url {
        let url = git::remote_url(&options.repo, &options.remote)?;
        let same = bare(&url) == bare(wanted);
        findings.push(Finding::new("url", same, wanted, url));
        if !same {
            return Ok(findings);
        }
    }
    let revision = git::resolve(&options.repo, &options.commit)?;
    let (kind, folder, name) = match (&options.tag, options.branch.as_deref().or(revision.current_branch.as_deref())) {
        (Some(tag), _) => ("tag", "refs/tags/", &**tag),
        (None, Some(branch)) => ("branch", "refs/heads/", branch),
        (None, None) => return Err(Error::Invalid("HEAD is detached; set `branch` or `tag`".into())),
    };
    findings.push(pushed(&options, &revision.commit, kind, folder, name.strip_prefix(folder).unwrap_or(name))?);

    for path in options.paths.iter() {
        findings.push(committed(path, git::compare(&options.repo, &revision.commit, path)?));
    }
    if options.clean {
        let changes = git::changes(&options.repo, &options.ignore.to_strings())?;
        findings.push(if changes.is_empty() {
            Finding::pass("clean", "nothing to commit")
        } else {
            Finding::fail("clean", "nothing to commit", list(&changes))
        });
    }
    Ok(findings)
}

fn pushed(options: &Options, commit: &str, kind: &str, folder: &str, name: &str) -> Result<Finding> {
    let Options { repo, remote, relation, .. } = options;
    let full_name = format!("{folder}{name}");
    let verb = if *relation == Relation::Equals { "is at" } else { "contains" };
    let expected = format!("{kind} {name} on {remote} {verb} {}", short(commit));
    let push = format!("push it with `git push {remote} {name}`");

    let Some(tip) = git::remote_ref(repo, remote, &full_name)? else {
        return Ok(Finding::fail("pushed", expected, format!("{remote} has no {kind} {name}; {push}")));
    };
    let at = format!("it is at {}", short(&tip));
    Ok(match relation {
        _ if tip == commit => Finding::new("pushed", true, expected, at),
        Relation::Equals => Finding::fail("pushed", expected, at),
        Relation::Contains if git::remote_contains(repo, remote, &full_name, &tip, commit)? => {
            Finding::new("pushed", true, expected, format!("{at}, a descendant"))
        }
        Relation::Contains => Finding::fail("pushed", expected, format!("{at}, without that commit; {push}")),
    })
}

fn committed(path: &str, mut entries: Vec<Entry>) -> Finding {
    let expected = format!("{path} in the commit, as it is on disk");
    if entries.is_empty() {
        return Finding::fail("paths", expected, "neither in the commit nor on disk");
    }
    // In a folder, ignored files beside committed ones are build output. A glob asks for each that it matches.
    let is_folder = !path.contains(['*', '?', '{']) && entries.iter().any(|entry| entry.state != State::Ignored);
    entries.retain(|entry| entry.state != State::Same && !(is_folder && entry.state == State::Ignored));
    if entries.is_empty() { Finding::pass("paths", expected) } else { Finding::fail("paths", expected, list(&entries)) }
}

fn list(entries: &[Entry]) -> String {
    const SHOWN: usize = 10;
    let line = |entry: &Entry| {
        let state = match entry.state {
            State::Same => "is committed",
            State::Modified => "has changes to commit",
            State::Missing => "is deleted on disk",
            State::Untracked => "is not in the commit; add and commit it",
            State::Ignored => "is ignored by git, so it was never added",
        };
        format!("{} {state}", entry.path)
    };
    let more = (entries.len() > SHOWN).then(|| format!("and {} more", entries.len() - SHOWN));
    entries.iter().take(SHOWN).map(line).chain(more).collect::<Vec<_>>().join("\n")
}

/// Hosts serve one repository with and without `.git`. On disk those are two.
fn bare(url: &str) -> &str {
    let url = url.trim_end_matches('/');
    let hosted = url.contains(':') && !url.starts_with("file:") && !url.starts_with(['/', '.']);
    url.strip_suffix(".git").filter(|_| hosted).unwrap_or(url)
}

fn short(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}

donegate_probe::probe!(check);
