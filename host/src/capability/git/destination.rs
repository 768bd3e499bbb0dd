//! Where a repository's work goes: its remotes, by the URLs that git would use.

use super::{Repository, remote::without_credentials, repository::Setting};
use crate::record::request::{Destination, Fault};

/// One URL of a remote.
pub(super) struct Address {
    /// No remote's own name has a space in it.
    pub name: String,
    /// With the repository's own rewrites applied, so that a pinned `url` sees through them.
    /// Git applies the user's.
    pub url: String,
    /// With the user's applied too.
    pub rewritten: String,
}

impl Repository {
    pub(super) async fn destinations(
        &self,
        settings: &[Setting],
        remote: Option<&str>,
    ) -> Result<Vec<Destination>, Fault> {
        let head = self.current_branch().await?;
        let last = |key: &str| values(settings, key).last();
        let of_branch = |key| last(&format!("branch.{}.{key}", head.as_ref()?));
        let usual = [
            Some("origin"),
            of_branch("pushremote"),
            last("remote.pushdefault"),
            of_branch("remote"),
        ];
        let mut destinations: Vec<Destination> = Vec::new();
        for name in remote
            .map_or(usual.into(), |name| vec![Some(name)])
            .into_iter()
            .flatten()
        {
            let upstream = of_branch("merge").filter(|_| of_branch("remote") == Some(name));
            for address in addresses(settings, name) {
                if !self.is_at(&address.rewritten)
                    && destinations
                        .iter()
                        .all(|known| known.remote != address.name)
                {
                    destinations.push(Destination {
                        remote: address.name,
                        urls: [address.url, address.rewritten]
                            .map(|url| without_credentials(&url))
                            .into(),
                        upstream: upstream
                            .and_then(|name| Some(name.strip_prefix("refs/heads/")?.into())),
                    });
                }
            }
        }
        if destinations.is_empty() {
            return Err(no_such_remote(remote.unwrap_or("origin")));
        }
        Ok(destinations)
    }

    /// A push to itself has gone nowhere.
    fn is_at(&self, url: &str) -> bool {
        let folder = self
            .top
            .join(url.strip_prefix("file://").unwrap_or(url))
            .canonicalize();
        folder.is_ok_and(|folder| folder == self.top || folder == self.git_dir)
    }
}

impl Address {
    pub fn find(settings: &[Setting], name: &str) -> Result<Self, Fault> {
        let all = addresses(settings, name.split(' ').next().unwrap_or(name));
        all.into_iter()
            .find(|address| address.name == name)
            .ok_or_else(|| no_such_remote(name))
    }

    pub fn new(settings: &[Setting], name: &str, url: &str) -> Self {
        let (rewritten, is_local) =
            rewrite(settings, ".insteadof", url).unwrap_or((url.into(), false));
        Self {
            name: name.into(),
            url: if is_local { &rewritten } else { url }.into(),
            rewritten,
        }
    }
}

/// The one to fetch from, and then each other that a push goes to.
fn addresses(settings: &[Setting], remote: &str) -> Vec<Address> {
    let urls: Vec<&str> = values(settings, &format!("remote.{remote}.url")).collect();
    let mut pushed: Vec<String> = values(settings, &format!("remote.{remote}.pushurl"))
        .map(Into::into)
        .collect();
    if pushed.is_empty() {
        let for_push = |url: &&str| {
            rewrite(settings, ".pushinsteadof", url).map_or(url.to_string(), |(url, _)| url)
        };
        pushed.extend(urls.iter().map(for_push));
    }
    let mut addresses = Vec::from_iter(urls.first().map(|url| Address::new(settings, remote, url)));
    pushed.retain(|url| urls.first() != Some(&url.as_str()));
    for (index, url) in pushed.iter().enumerate() {
        let name = match index {
            0 => format!("{remote} (push)"),
            _ => format!("{remote} (push {})", index + 1),
        };
        addresses.push(Address::new(settings, &name, url));
    }
    addresses
}

pub(super) fn values<'a>(
    settings: &'a [Setting],
    key: &str,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let key = key.to_owned();
    settings
        .iter()
        .filter(move |setting| setting.key == key)
        .map(|setting| setting.value.as_str())
}

/// By the longest rule that matches. Also says whether that is the repository's own.
fn rewrite(settings: &[Setting], kind: &str, url: &str) -> Option<(String, bool)> {
    let rules = settings.iter().rev().filter_map(|rule| {
        let base = rule.key.strip_prefix("url.")?.strip_suffix(kind)?;
        Some((rule, format!("{base}{}", url.strip_prefix(&rule.value)?)))
    });
    let (rule, url) = rules.max_by_key(|(rule, _)| rule.value.len())?;
    Some((url, rule.local))
}

fn no_such_remote(name: &str) -> Fault {
    Fault::NotFound(format!(
        "the repository has no remote {name:?}; add it with `git remote add`"
    ))
}
