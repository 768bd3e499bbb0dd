//! The `git-remote` probe.

use donegate_probe::{
    Error, Finding, Result,
    git::{self, Destination, Entry, Parts, Revision, State},
    options::{GitName, Many, Repository, Selector},
};
use heap as _;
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
    /// The remote to ask. Default: `origin`, or the one that the current branch pulls from or pushes to.
    remote: Option<GitName>,
    /// What that remote's URL must be.
    url: Option<String>,
    /// The branch on the remote. Default: the name of the current one, or its upstream.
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
    /// Each submodule's commit is on that submodule's remote.
    #[serde(default = "yes")]
    submodules: bool,
    /// The remote has each Git LFS object of the commit.
    #[serde(default = "yes")]
    lfs: bool,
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

fn yes() -> bool {
    true
}

fn head() -> GitName {
    "HEAD".into()
}

fn check(options: Options) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let revision = git::resolve(&options.repo, &options.commit)?;
    let mut destinations = git::destinations(&options.repo, options.remote.as_deref())?;
    // A fork's branch of the same name is not the one that the contract names.
    let is_origin = |destination: &Destination| destination.remote.split(' ').next() == Some("origin");
    if (options.branch.is_some() || options.tag.is_some())
        && options.url.is_none()
        && destinations.iter().any(is_origin)
    {
        destinations.retain(is_origin);
    }
    if let Some(wanted) = &options.url {
        let first = destinations[0].urls[0].clone();
        destinations.retain(|destination| destination.urls.iter().any(|url| bare(url) == bare(wanted)));
        let Some(pinned) = destinations.first() else {
            return Ok(vec![Finding::fail("url", wanted, first)]);
        };
        findings.push(Finding::new("url", true, wanted, &pinned.urls[0]));
    }
    findings.extend(pushed_anywhere(&options, &revision, &destinations)?);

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

/// A branch or a tag on a remote.
struct Place<'a> {
    remote: &'a str,
    kind: RefKind,
    name: &'a str,
}

#[derive(Clone, Copy)]
enum RefKind {
    Branch,
    Tag,
}

impl RefKind {
    fn noun(self) -> &'static str {
        match self {
            Self::Branch => "branch",
            Self::Tag => "tag",
        }
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Branch => "refs/heads/",
            Self::Tag => "refs/tags/",
        }
    }
}

/// The first place that has the commit decides. If none has, the first that answered does.
fn pushed_anywhere(options: &Options, revision: &Revision, destinations: &[Destination]) -> Result<Vec<Finding>> {
    let mut misses = Vec::new();
    for place in places(options, revision, destinations) {
        match pushed(options, &revision.commit, &place) {
            Ok(found) if found.passed => {
                return Ok([found]
                    .into_iter()
                    .chain(missing_parts(options, place.remote, &revision.commit)?)
                    .collect());
            }
            miss => misses.push(miss),
        }
    }
    let first = misses.into_iter().min_by_key(Result::is_err);
    Ok(vec![first.unwrap_or_else(|| Err(Error::Invalid("HEAD is detached; set `branch` or `tag`".into())))?])
}

fn places<'a>(options: &'a Options, revision: &'a Revision, destinations: &'a [Destination]) -> Vec<Place<'a>> {
    let mut places = Vec::new();
    for Destination { remote, upstream, .. } in destinations {
        let (kind, mut names) = match (&options.tag, &options.branch) {
            (Some(tag), _) => (RefKind::Tag, vec![&**tag]),
            (None, Some(branch)) => (RefKind::Branch, vec![&**branch]),
            (None, None) => {
                (RefKind::Branch, revision.current_branch.iter().chain(upstream).map(String::as_str).collect())
            }
        };
        names.dedup();
        places.extend(names.into_iter().map(|name| Place {
            remote,
            kind,
            name: name.strip_prefix(kind.prefix()).unwrap_or(name),
        }));
    }
    places
}

/// A failure if a clone would not get the commit's submodules and LFS objects too.
fn missing_parts(options: &Options, remote: &str, commit: &str) -> Result<Option<Finding>> {
    let Options { submodules, lfs, .. } = *options;
    if !submodules && !lfs {
        return Ok(None);
    }
    let missing = git::missing_parts(&options.repo, remote, commit, Parts { submodules, lfs })?;
    Ok((!missing.is_empty()).then(|| Finding::fail("pushed", "all that a clone needs", first_few(missing))))
}

fn pushed(options: &Options, commit: &str, &Place { remote, kind, name }: &Place<'_>) -> Result<Finding> {
    let Options { repo, relation, .. } = options;
    let full_name = format!("{}{name}", kind.prefix());
    let kind = kind.noun();
    let verb = if *relation == Relation::Equals { "is at" } else { "contains" };
    let expected = format!("{kind} {name} on {remote} {verb} {}", short(commit));
    let push = format!("push it with `git push {} {name}`", remote.split(' ').next().unwrap_or(remote));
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
    first_few(entries.iter().map(line).collect())
}

fn first_few(mut lines: Vec<String>) -> String {
    const SHOWN: usize = 10;
    if lines.len() > SHOWN {
        let more = lines.split_off(SHOWN).len();
        lines.push(format!("and {more} more"));
    }
    lines.join("\n")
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
