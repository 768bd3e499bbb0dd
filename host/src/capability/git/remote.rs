//! Asking a remote, with the user's own credentials and without the repository's programs.

use std::{os::unix::fs::MetadataExt, path::Path};

use super::{
    command::Git,
    repository::{Repository, Setting},
    scratch,
};
use crate::record::request::Fault;

pub(super) struct Remote<'a> {
    repository: &'a Repository,
    name: &'a str,
    url: String,
    settings: Vec<Setting>,
    is_partial: bool,
}

impl Repository {
    pub(super) async fn remote<'a>(&'a self, name: &'a str) -> Result<Remote<'a>, Fault> {
        let mut settings = self.settings().await?;
        let key = format!("remote.{name}.url");
        let url = settings
            .iter()
            .find(|setting| setting.key == key)
            .map(|setting| setting.value.as_str());
        let url = url.ok_or_else(|| {
            Fault::NotFound(format!(
                "the repository has no remote {name:?}; add it with `git remote add`"
            ))
        })?;
        // The repository's own rewrites are applied here, so that a pinned `url` sees through them.
        let rewrites = settings
            .iter()
            .filter(|setting| setting.local)
            .filter_map(|setting| {
                let base = setting
                    .key
                    .strip_prefix("url.")?
                    .strip_suffix(".insteadof")?;
                Some((
                    setting.value.len(),
                    format!("{base}{}", url.strip_prefix(&setting.value)?),
                ))
            });
        let url = rewrites
            .max_by_key(|(matched, _)| *matched)
            .map_or_else(|| url.to_owned(), |(_, url)| url);

        let is_partial = settings.iter().any(|setting| {
            setting.key.ends_with(".promisor") || setting.key == "extensions.partialclone"
        });
        let is_ours = self
            .git_dir
            .metadata()
            .is_ok_and(|metadata| metadata.uid() == rustix::process::geteuid().as_raw());
        settings.retain(|setting| carries_over(setting, is_ours));
        Ok(Remote {
            repository: self,
            name,
            url,
            settings,
            is_partial,
        })
    }
}

/// Outside the repository git misses its config, and the parts of the user's
/// that are included for it alone.
fn carries_over(Setting { local, key, .. }: &Setting, is_ours: bool) -> bool {
    let section = key.split('.').next().unwrap_or_default();
    let name = key.rsplit('.').next().unwrap_or_default();
    match (local, section, name) {
        // Git reads the user's own again, and would send this one twice.
        (_, "http", "extraheader") => *local,
        (false, "credential" | "http" | "url" | "ssh", _) | (false, "core", "sshcommand") => true,
        (true, "credential", "username" | "usehttppath") => true,
        // These decide whom our credentials go to.
        (
            true,
            "http",
            "sslcainfo" | "sslcapath" | "sslcert" | "sslkey" | "sslverify" | "proxy",
        ) => is_ours,
        _ => false,
    }
}

impl Remote<'_> {
    pub fn public_url(&self) -> String {
        match url::Url::parse(&self.url) {
            Ok(mut url)
                if url.password().is_some()
                    || url.scheme().starts_with("http") && !url.username().is_empty() =>
            {
                let _ = url.set_password(None);
                let _ = url.set_username("");
                url.into()
            }
            _ => self.url.clone(),
        }
    }

    async fn ask(&self, git_dir: &Path, arguments: &[&str]) -> Result<String, Fault> {
        let own_ssh = ["GIT_SSH", "GIT_SSH_COMMAND"]
            .iter()
            .any(|name| std::env::var_os(name).is_some());
        let defaults = [
            ("http.lowspeedlimit", "1"),
            ("http.lowspeedtime", "10"),
            (
                "core.sshcommand",
                "ssh -o BatchMode=yes -o ConnectTimeout=10",
            ),
        ];
        let defaults = defaults
            .into_iter()
            .filter(|(key, _)| !(own_ssh && *key == "core.sshcommand"));
        let settings = self
            .settings
            .iter()
            .map(|setting| (setting.key.as_str(), setting.value.as_str()));
        // A local path is relative to the work tree, but nothing else may be.
        let is_path = !self.url.split('/').next().unwrap_or_default().contains(':')
            && !self.url.starts_with('~');
        let in_tree = self.repository.top.join(&self.url);
        let url = if is_path && (in_tree.exists() || self.url.starts_with('.')) {
            in_tree.to_string_lossy().into_owned()
        } else {
            self.url.clone()
        };
        let git = Git::new(git_dir, Path::new("/"))
            .config(
                defaults
                    .chain(settings)
                    .chain([("remote.donegate.url", &*url)]),
            )
            .env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_ASKPASS", "")
            .env("GCM_INTERACTIVE", "never")
            .env("SSH_ASKPASS", "false")
            .env("SSH_ASKPASS_REQUIRE", "force");
        let finished = git.run(arguments).await?;
        if finished.code == Some(0) {
            return Ok(finished.stdout);
        }
        let said = finished.stderr.replace(&self.url, &self.public_url());
        let said: Vec<&str> = said
            .lines()
            .take_while(|line| !line.is_empty())
            .take(4)
            .collect();
        Err(Fault::Unavailable(format!(
            "cannot ask {}: {}; check that it is up, and that your credentials need no prompt \
             and are set outside the repository's own config",
            self.name,
            said.join("; ").trim_end_matches('.')
        )))
    }

    /// `ls-remote` matches by suffix, and exits 0 on no match, so the name is compared here.
    pub async fn tip(&self, name: &str) -> Result<Option<String>, Fault> {
        let peeled = format!("{name}^{{}}");
        let only = if name.starts_with("refs/heads/") {
            "--heads"
        } else if name.starts_with("refs/tags/") {
            "--tags"
        } else {
            "--quiet"
        };
        let listing = self
            .ask(
                Path::new("/dev/null"),
                &["ls-remote", only, "--", "donegate", name, &peeled],
            )
            .await?;
        Ok(listed_id(&listing, &peeled).or_else(|| listed_id(&listing, name)))
    }

    /// Its name and its tip. A remote whose HEAD names no branch may have one of the `usual`.
    pub async fn default_branch(&self, usual: &[&str]) -> Result<Option<(String, String)>, Fault> {
        let names: Vec<String> = usual
            .iter()
            .map(|name| format!("refs/heads/{name}"))
            .collect();
        let mut arguments = vec!["ls-remote", "--symref", "--", "donegate", "HEAD"];
        arguments.extend(names.iter().map(String::as_str));
        let listing = self.ask(Path::new("/dev/null"), &arguments).await?;
        let (named, tips) = match listing.strip_prefix("ref: refs/heads/") {
            Some(rest) => rest.split_once("\tHEAD\n").unwrap_or_default(),
            None => ("", listing.as_str()),
        };
        let head = listed_id(tips, "HEAD")
            .filter(|_| !named.is_empty())
            .map(|tip| (named.into(), tip));
        let mut others = usual.iter().zip(&names);
        Ok(head.or_else(|| {
            others.find_map(|(&branch, name)| Some((branch.into(), listed_id(tips, name)?)))
        }))
    }

    pub async fn contains(&self, name: &str, tip: &str, commit: &str) -> Result<bool, Fault> {
        let is_ancestor = ["merge-base", "--is-ancestor", commit, tip];
        let local = self.repository.git().run(&is_ancestor).await?.code;
        if local == Some(0) {
            return Ok(true);
        }
        let layout = self.repository.layout().await?;
        if local == Some(1) && !layout.is_shallow {
            return Ok(false);
        }
        if !name.starts_with("refs/") || name.contains([':', '*']) {
            return Err(Fault::Invalid(format!(
                "{name:?} is not the full name of a ref"
            )));
        }
        // A whole history lends its objects, so that only the new commits come
        // over. For any other, fetch the remote's commits without their files.
        let is_whole = !layout.is_shallow && !self.is_partial;
        let scratch = scratch::init(commit, is_whole.then_some(&layout.objects))?;
        let refspec = format!("{name}:refs/tip");
        let mut fetch = vec![
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
        ];
        if !is_whole {
            fetch.push("--filter=tree:0");
        }
        fetch.extend(["--", "donegate", &refspec]);
        self.ask(scratch.path(), &fetch).await?;

        if !holds_in(scratch.path(), &["cat-file", "-e", tip]).await? {
            return Err(Fault::Unavailable(format!(
                "{name} moved on {} during the check; run it again",
                self.name
            )));
        }
        holds_in(scratch.path(), &is_ancestor).await
    }
}

/// The id of a ref in the output of `ls-remote`.
fn listed_id(listing: &str, wanted: &str) -> Option<String> {
    let mut refs = listing.lines().filter_map(|line| line.split_once('\t'));
    refs.find(|(_, name)| *name == wanted)
        .map(|(id, _)| id.into())
}

/// Whether a git command succeeds in a scratch repository.
async fn holds_in(scratch: &Path, arguments: &[&str]) -> Result<bool, Fault> {
    Ok(Git::new(scratch, scratch).run(arguments).await?.code == Some(0))
}
