//! Asking a remote, with the user's own credentials and without the repository's programs.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{
    command::Git,
    complaint,
    destination::{Address, values},
    repository::{Repository, Setting},
    scratch,
};
use crate::record::request::Fault;

const SSH: &str = "ssh -o BatchMode=yes -o ConnectTimeout=10";
const FETCH: [&str; 8] = [
    "-c",
    "gc.auto=0",
    "-c",
    "maintenance.auto=false",
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-recurse-submodules",
];

pub(super) struct Remote<'a> {
    pub repository: &'a Repository,
    pub address: Address,
    settings: Vec<Setting>,
    is_partial: bool,
}

impl Repository {
    pub(super) async fn remote(&self, name: &str) -> Result<Remote<'_>, Fault> {
        self.remote_in(self.settings().await?, name).await
    }

    pub(super) async fn remote_in(
        &self,
        settings: Vec<Setting>,
        name: &str,
    ) -> Result<Remote<'_>, Fault> {
        self.remote_at(Address::find(&settings, name)?, settings)
            .await
    }

    pub(super) async fn remote_at(
        &self,
        address: Address,
        mut settings: Vec<Setting>,
    ) -> Result<Remote<'_>, Fault> {
        let is_partial = settings.iter().any(|setting| {
            setting.key.ends_with(".promisor") || setting.key == "extensions.partialclone"
        });
        let is_ours = self
            .git_dir
            .metadata()
            .is_ok_and(|metadata| metadata.uid() == rustix::process::geteuid().as_raw());
        settings.retain(|setting| carries_over(setting, is_ours));
        // Git reads most of the user's config again, and would send such a header twice.
        if settings
            .iter()
            .any(|setting| !setting.local && is_header(setting))
        {
            let read_again = Git::new(Path::new("/dev/null"), Path::new("/"))
                .settings()
                .await?;
            for header in read_again.iter().filter(|setting| is_header(setting)) {
                settings
                    .retain(|setting| setting.key != header.key || setting.value != header.value);
            }
        }
        Ok(Remote {
            repository: self,
            address,
            settings,
            is_partial,
        })
    }
}

fn is_header(setting: &Setting) -> bool {
    setting.key.ends_with(".extraheader")
}

pub(super) fn without_credentials(url: &str) -> String {
    match url::Url::parse(url) {
        Ok(mut url)
            if url.password().is_some()
                || url.scheme().starts_with("http") && !url.username().is_empty() =>
        {
            let _ = url.set_password(None);
            let _ = url.set_username("");
            url.into()
        }
        _ => url.into(),
    }
}

/// Outside the repository git misses its config, and the parts of the user's
/// that are included for it alone.
fn carries_over(Setting { local, key, .. }: &Setting, is_ours: bool) -> bool {
    let section = key.split('.').next().unwrap_or_default();
    let name = key.rsplit('.').next().unwrap_or_default();
    match (local, section, name) {
        (_, "http", "extraheader") => true,
        (false, "credential" | "http" | "url" | "ssh", _)
        | (false, "core", "sshcommand" | "askpass") => true,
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
        without_credentials(&self.address.url)
    }

    /// The URL for git. A local path is relative to the work tree, but nothing else may be.
    pub fn location(&self) -> String {
        let Address { url, rewritten, .. } = &self.address;
        let in_tree = self.repository.top.join(rewritten);
        if is_path(rewritten)
            && !rewritten.starts_with('~')
            && (in_tree.exists() || rewritten.starts_with('.'))
        {
            in_tree
                .canonicalize()
                .unwrap_or(in_tree)
                .to_string_lossy()
                .into()
        } else {
            url.clone()
        }
    }

    /// Its folder, if it is on this machine.
    pub fn path(&self) -> Option<PathBuf> {
        match self.address.rewritten.as_str() {
            url if url.starts_with("file://") => url::Url::parse(url).ok()?.to_file_path().ok(),
            url => is_path(url).then(|| match url.strip_prefix("~/").zip(std::env::home_dir()) {
                Some((below, home)) => home.join(below),
                None => self.repository.top.join(url),
            }),
        }
    }

    /// Runs the user's ssh, as git would.
    pub async fn ssh(&self, arguments: &[&str]) -> Result<String, Fault> {
        let configured = values(&self.settings, "core.sshcommand")
            .last()
            .map(String::from);
        let program = std::env::var("GIT_SSH").ok().map(|_| "\"$GIT_SSH\"".into());
        let command = std::env::var("GIT_SSH_COMMAND")
            .ok()
            .or(configured)
            .or(program);
        let alias = format!("!{}", command.as_deref().unwrap_or(SSH));
        let git = self
            .git(Path::new("/dev/null"))?
            .config([("alias.ssh", &*alias)]);
        git.output(&[&["ssh"], arguments].concat()).await
    }

    /// It has the user's credentials, and this remote as `donegate`.
    pub fn git(&self, git_dir: &Path) -> Result<Git, Fault> {
        let own_ssh = ["GIT_SSH", "GIT_SSH_COMMAND"]
            .iter()
            .any(|name| std::env::var_os(name).is_some());
        let defaults = [
            ("http.lowspeedlimit", "1"),
            ("http.lowspeedtime", "10"),
            ("core.sshcommand", SSH),
        ];
        let defaults = defaults
            .into_iter()
            .filter(|(key, _)| !(own_ssh && *key == "core.sshcommand"));
        let settings = self
            .settings
            .iter()
            .map(|setting| (setting.key.as_str(), setting.value.as_str()));
        let url = self.location();
        Git::new(git_dir, Path::new("/"))
            .config(
                defaults
                    .chain(settings)
                    .chain([("remote.donegate.url", &*url)]),
            )
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GCM_INTERACTIVE", "never")
            .env("SSH_ASKPASS", "false")
            .env("SSH_ASKPASS_REQUIRE", "force")
            .reaching_out()
    }

    async fn ask(&self, git_dir: &Path, arguments: &[&str]) -> Result<String, Fault> {
        let finished = self.git(git_dir)?.run(arguments).await?;
        if finished.code == Some(0) {
            return Ok(finished.stdout);
        }
        let rewritten = &self.address.rewritten;
        let reads_the_work = is_path(rewritten)
            || rewritten.starts_with("file:")
            || git_dir.join("objects/info/alternates").exists();
        let why = if reads_the_work {
            complaint::explain(&finished.stderr)
        } else {
            let said = finished
                .stderr
                .replace(&self.address.url, &self.public_url());
            let lines = said.lines().take_while(|line| !line.is_empty());
            Vec::from_iter(lines.take(4)).join("; ")
        };
        Err(Fault::Unavailable(format!(
            "cannot ask {}: {}; check that it is up, and that your credentials need no prompt \
             and are set outside the repository's own config",
            self.address.name,
            why.trim_end_matches('.')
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
        let scratch = scratch::init(
            &self.repository.top,
            commit,
            is_whole.then_some(&layout.objects),
        )?;
        let refspec = format!("{name}:refs/tip");
        let mut fetch = FETCH.to_vec();
        if !is_whole {
            fetch.push("--filter=tree:0");
        }
        fetch.extend(["--", "donegate", &refspec]);
        self.ask(scratch.path(), &fetch).await?;

        if !holds_in(scratch.path(), &["cat-file", "-e", tip]).await? {
            return Err(Fault::Unavailable(format!(
                "{name} moved on {} during the check; run it again",
                self.address.name
            )));
        }
        holds_in(scratch.path(), &is_ancestor).await
    }

    /// Whether any of its refs leads to a commit.
    pub async fn has_commit(&self, commit: &str) -> Result<bool, Fault> {
        let listing = self
            .ask(Path::new("/dev/null"), &["ls-remote", "--", "donegate"])
            .await?;
        let tips: Vec<&str> = listing
            .lines()
            .filter_map(|line| line.split('\t').next())
            .collect();
        let here = self.repository;
        if tips.contains(&commit)
            || !here.present(&[commit]).await?.is_empty()
                && here.between(&[commit], &tips).await?.is_empty()
        {
            return Ok(true);
        }
        let scratch = scratch::init(&here.top, commit, None)?;
        let refs = [
            "--filter=tree:0",
            "--",
            "donegate",
            "refs/heads/*:refs/heads/*",
            "refs/tags/*:refs/tags/*",
        ];
        self.ask(scratch.path(), &[&FETCH[..], &refs].concat())
            .await?;
        holds_in(scratch.path(), &["cat-file", "-e", commit]).await
    }
}

fn is_path(url: &str) -> bool {
    !url.split('/').next().unwrap_or_default().contains(':')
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
