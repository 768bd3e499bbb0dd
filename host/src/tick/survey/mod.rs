//! Asking the world which checks run: whether a `when` holds, and what an `each` lists.
//!
//! The host asks through a broker, as a probe would. So its requests are authorised and recorded,
//! are looked at again, and replay from a tape.

mod sitemap;

use std::collections::HashSet;

use serde::de::DeserializeOwned;

use super::{
    Plan, PlannedCheck,
    expand::{Captured, unusable},
};
use crate::{
    Reason,
    capability::Broker,
    contract::{Each, Items, Late, When},
    record::{
        Base, BaseSource, Grants, Outcome,
        request::{ChangeQuestion, Fault, Filter, Metadata, Request},
    },
    text::{
        self,
        pattern::{Patterns, escape, normalise},
    },
};

/// As many as one sitemap may have.
const MAX_ITEMS: usize = 50_000;
/// Each is signed several times over: in a name, in options and in grants.
const MAX_ITEM_SIZE: usize = 4096;
/// Of a list or a sitemap, as the protocol has it for those.
const MAX_LISTING: u64 = 50 << 20;

/// An `Err` is how the whole check comes out, which may be that it is skipped.
type Surveyed<T> = Result<T, Outcome>;

pub(crate) struct Surveyor<'a> {
    pub plan: &'a Plan,
    pub check: &'a PlannedCheck,
    pub broker: &'a Broker,
    /// The tree of an earlier base, to measure from too.
    pub since: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Wanted {
    Files,
    Folders,
}

/// What a `when` comes to.
pub(crate) enum Judged {
    Changed,
    /// There is no change to go by, so the check runs.
    Unknown,
    Skipped(Outcome),
}

/// What it takes to judge a `when`.
pub(super) fn when_grants() -> Grants {
    Grants {
        git: vec![".".into()],
        ..Grants::default()
    }
}

impl Plan {
    /// Where a check's items come from, and what it takes to list them.
    pub fn listing(
        &self,
        check: &PlannedCheck,
        each: &Each,
        captured: &Captured,
    ) -> Surveyed<(Items, Grants)> {
        let late = Late {
            item: None,
            captured,
        };
        let resolved = self
            .contract
            .resolve_each(&check.parsed, &each.items, &self.vars, late);
        let (items, mut grants) = resolved.map_err(|why| unusable(&why.message()))?;
        // A sitemap is fetched as the check's pages are, if the secret is for its origin too.
        let own = &check.resolved.grants;
        if grants.http.first() == own.http.first() {
            grants.secret_headers.clone_from(&own.secret_headers);
            grants.secret_prefixes.clone_from(&own.secret_prefixes);
        }
        grants.read.extend(check.ca_file().map(escape));
        Ok((items, grants))
    }

    /// The `tests` check whose `base` stands in where there is no history.
    fn names_base(&self) -> Option<&PlannedCheck> {
        self.checks.iter().find(|check| {
            check.probe_id.builtin
                && check.probe_id.name == "tests"
                && check.resolved.options["base"].is_string()
        })
    }
}

impl PlannedCheck {
    fn ca_file(&self) -> Option<&str> {
        self.resolved.options["ca_file"].as_str()
    }
}

impl Surveyor<'_> {
    /// It does no harm to run a check, so that is the answer wherever git has none.
    pub async fn when(&self, when: &When) -> Judged {
        self.judge(when).await.unwrap_or(Judged::Unknown)
    }

    async fn judge(&self, when: &When) -> Surveyed<Judged> {
        let (base, globs) = (self.base().await?, &when.changed);
        if self.is_callers(&base) {
            return Ok(Judged::Unknown);
        }
        for tree in self.trees(&base) {
            if self.changed(tree, globs, ChangeQuestion::Any).await? {
                return Ok(Judged::Changed);
            }
        }
        if when.or_unchanged
            && self
                .changed(&base.tree, globs, ChangeQuestion::IsUntouched)
                .await?
        {
            return Ok(Judged::Unknown);
        }
        Ok(Judged::Skipped(Outcome::skipped(&format!(
            "nothing at {} has changed since {:.10}",
            globs.join(", "),
            base.commit
        ))))
    }

    /// At least one, and each once.
    pub async fn each(&self, source: &Items, mut allow_empty: bool) -> Surveyed<Vec<String>> {
        let mut items = match source {
            Items::List(items) => items.clone(),
            Items::Lines(path) => self.lines(path).await?,
            Items::Glob(globs) => self.paths(globs, Wanted::Files, allow_empty).await?,
            Items::Dirs(globs) => self.paths(globs, Wanted::Folders, allow_empty).await?,
            Items::Sitemap(place) => self.pages(place).await?,
            Items::Changed(globs) => {
                let base = self.base().await?;
                allow_empty &= !self.is_callers(&base);
                let mut paths = Vec::new();
                for tree in self.trees(&base) {
                    paths.append(&mut self.changed(tree, globs, ChangeQuestion::Which).await?);
                }
                paths
            }
        };
        let mut seen = HashSet::new();
        items.retain(|item| seen.insert(item.clone()));
        if items.len() > MAX_ITEMS {
            return Err(too_many());
        }
        if let Some(long) = items.iter().find(|item| item.len() > MAX_ITEM_SIZE) {
            let why = format!(
                "the item {} is over {MAX_ITEM_SIZE} bytes",
                text::clean(long, 60)
            );
            return Err(Outcome::blocked(Reason::TooLarge, &why));
        }
        match (items.is_empty(), allow_empty) {
            (false, _) => Ok(items),
            (true, true) => Err(Outcome::skipped(&format!(
                "there is no item among {source}"
            ))),
            (true, false) => Err(nothing_in(&source.to_string())),
        }
    }

    async fn lines(&self, path: &str) -> Surveyed<Vec<String>> {
        let text = text::decode(&self.read(path).await?).map_err(|why| malformed(path, &why))?;
        let lines = text
            .split(['\n', '\r'])
            .map(|line| line.trim_start_matches('\u{FEFF}').trim());
        let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        let mut seen = HashSet::new();
        Ok(lines
            .filter(|line| seen.insert(*line))
            .take(MAX_ITEMS + 1)
            .map(Into::into)
            .collect())
    }

    /// A slip in one of several globs would otherwise leave its files unchecked.
    async fn paths(
        &self,
        globs: &[String],
        wanted: Wanted,
        allow_empty: bool,
    ) -> Surveyed<Vec<String>> {
        let mut paths = Vec::new();
        for glob in globs.iter().filter(|glob| !glob.starts_with('!')) {
            let found = self.matches(glob, wanted).await?;
            if found.is_empty() && !allow_empty {
                return Err(nothing_in(&format!("the {wanted} at {glob}")));
            }
            paths.extend(found);
        }
        let patterns = Patterns::new(".", globs);
        paths.retain(|path| !patterns.exclude(path));
        Ok(paths)
    }

    async fn matches(&self, glob: &str, wanted: Wanted) -> Surveyed<Vec<String>> {
        let filter = Filter {
            skip_hidden: true,
            everything: wanted == Wanted::Folders,
            ..Filter::default()
        };
        let found: Vec<String> = self
            .ask(Request::Glob {
                pattern: glob.into(),
                filter,
            })
            .await?;
        if wanted == Wanted::Files {
            return Ok(found);
        }
        let mut folders = Vec::new();
        for path in found {
            let metadata: Metadata = self.ask(Request::Stat { path: path.clone() }).await?;
            if metadata == Metadata::Folder {
                folders.push(normalise(&path));
            }
        }
        Ok(folders)
    }

    async fn base(&self) -> Surveyed<Base> {
        let named = self
            .plan
            .names_base()
            .and_then(|tests| tests.resolved.options["base"].as_str());
        let base = self
            .ask(Request::Base {
                fallback: named.map(Into::into),
            })
            .await?;
        self.broker.note_base(&base);
        Ok(base)
    }

    /// A base that a variable has chosen can make anything look unchanged, so it skips nothing.
    fn is_callers(&self, base: &Base) -> bool {
        let is_filled_in =
            |tests: &PlannedCheck| tests.parsed.options["base"] != tests.resolved.options["base"];
        base.source == BaseSource::Named && self.plan.names_base().is_some_and(is_filled_in)
    }

    /// All that changes are measured from.
    fn trees<'t>(&'t self, base: &'t Base) -> impl Iterator<Item = &'t str> + use<'t> {
        let earlier = self.since.filter(|tree| *tree != base.tree);
        [base.tree.as_str()].into_iter().chain(earlier)
    }

    async fn changed<T: DeserializeOwned>(
        &self,
        tree: &str,
        globs: &[String],
        question: ChangeQuestion,
    ) -> Surveyed<T> {
        self.ask(Request::Changed {
            tree: tree.into(),
            patterns: globs.into(),
            question,
        })
        .await
    }

    async fn read(&self, path: &str) -> Surveyed<Vec<u8>> {
        if let Metadata::File(size) = self.ask(Request::Stat { path: path.into() }).await?
            && size > MAX_LISTING
        {
            return Err(too_large(path));
        }
        self.call(Request::Read { path: path.into() }).await
    }

    async fn ask<T: DeserializeOwned>(&self, request: Request) -> Surveyed<T> {
        serde_json::from_slice(&self.call(request).await?).map_err(|error| {
            Outcome::blocked(
                Reason::Unavailable,
                &format!("an answer is malformed: {error}"),
            )
        })
    }

    async fn call(&self, request: Request) -> Surveyed<Vec<u8>> {
        let answer = self.broker.call(request).await;
        let answer =
            answer.map_err(|flood| Outcome::blocked(Reason::TooLarge, &flood.to_string()))?;
        answer.map(Into::into).map_err(|fault| match fault {
            Fault::NotFound(why) | Fault::Invalid(why) => {
                Outcome::failed("each", "a list of items", &why)
            }
            Fault::Denied(why) => Outcome::blocked(Reason::Denied, &why),
            Fault::Unavailable(why) => Outcome::blocked(Reason::Unavailable, &why),
            Fault::TooLarge(why) => Outcome::blocked(Reason::TooLarge, &why),
        })
    }
}

fn nothing_in(source: &str) -> Outcome {
    let observed = format!("none among {source}; if that may be, set `allow_empty`");
    Outcome::failed("each", "at least 1 item", &observed)
}

fn malformed(place: &str, why: &str) -> Outcome {
    Outcome::failed("each", "a list of items", &format!("{place}: {why}"))
}

fn too_many() -> Outcome {
    let why =
        format!("`each` has over the limit of {MAX_ITEMS} items; split it into several checks");
    Outcome::blocked(Reason::TooLarge, &why)
}

fn too_large(place: &str) -> Outcome {
    let why = format!(
        "{place} is over the limit of {}; split it",
        text::units::show_size(MAX_LISTING)
    );
    Outcome::blocked(Reason::TooLarge, &why)
}
