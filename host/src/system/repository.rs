//! The name that every clone of a repository has in common: where it was cloned from.

use std::path::{Path, PathBuf};

use gix_config::file::{Metadata, init::Options};
use url::Url;

use super::{WorkTree, file, host_name};
use crate::record::Digest;

const MAX_CONFIG: u64 = 4 << 20;
/// A clone of a clone on this machine is followed this far.
const MAX_HOPS: usize = 8;

impl WorkTree {
    /// Such as `github.com/acme/shop`. With no remote, it is this machine's name and the folder.
    pub fn repository_name(&self) -> String {
        let mut tree = self.main().unwrap_or_else(|| self.clone());
        for _ in 0..MAX_HOPS {
            let Some(url) = remote_url(&tree.repository) else {
                break;
            };
            let path = match Remote::parse(&url) {
                Remote::Server(name) => return name,
                Remote::Path(path) => tree.top.join(path),
            };
            let path = path.canonicalize().unwrap_or(path);
            let top = path.parent().filter(|_| path.ends_with(".git"));
            match Self::at(top.unwrap_or(&path)) {
                Some(source) => tree = source.main().unwrap_or(source),
                None => return path.to_string_lossy().into(),
            }
        }
        format!("{}:{}", host_name(), tree.top.display())
    }
}

/// The name of the repository at a URL, unless that is a path.
#[cfg(feature = "cli")]
pub(crate) fn server_repository(url: &str) -> Option<String> {
    match Remote::parse(url) {
        Remote::Server(name) => Some(name),
        Remote::Path(_) => None,
    }
}

/// That of `origin`, or else of the first remote.
fn remote_url(repository: &Path) -> Option<String> {
    let path = Some(repository.join("config")).filter(|path| path.is_file())?;
    let bytes = file::read_within(&path, MAX_CONFIG).ok()?;
    let config =
        gix_config::File::from_bytes_no_includes(&bytes, Metadata::api(), Options::default())
            .ok()?;
    let remotes = config.sections_by_name("remote")?.filter_map(|remote| {
        let is_origin = remote.header().subsection_name()? == "origin";
        Some((is_origin, remote.values("url").first()?.to_string()))
    });
    Some(remotes.min_by_key(|(is_origin, _)| !is_origin)?.1)
}

#[derive(Debug, PartialEq)]
enum Remote {
    /// The host and the path, with nothing of how to get there: no scheme, user, password or port.
    Server(String),
    Path(PathBuf),
}

impl Remote {
    fn parse(text: &str) -> Self {
        if let Some(path) = text.strip_prefix("file://") {
            return Self::Path(path.into());
        }
        let url = match text.split_once(':') {
            Some((_, rest)) if rest.starts_with("//") => Url::parse(text),
            // For a helper, as in `ext::`, what follows may be a whole command.
            Some((_, rest)) if rest.starts_with(':') => Err(url::ParseError::EmptyHost),
            Some((host, path)) if !host.contains('/') => {
                Url::parse(&format!("ssh://{host}/{path}"))
            }
            _ => return Self::Path(text.into()),
        };
        // What cannot be taken apart may hold a password.
        let Ok(url) = url else {
            return Self::Server(Digest::of(text).short());
        };
        let path = url.path().trim_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        let host = url.host_str().unwrap_or_default().to_lowercase();
        Self::Server(format!("{host}/{path}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_a_repository_gives_one_name() {
        for url in [
            "https://git.example/acme/shop",
            "https://ci:s3cret@Git.Example/acme/shop.git/",
            "https://token@git.example/acme/shop.git?access=s3cret",
            "git@git.example:acme/shop.git",
            "GIT.example:/acme/shop",
            "ssh://git@git.example:2222/acme/shop.git",
        ] {
            let name = Remote::Server("git.example/acme/shop".into());
            assert_eq!(Remote::parse(url), name, "{url}");
        }
        for (url, path) in [("../a:b", "../a:b"), ("file:///srv/a.git", "/srv/a.git")] {
            assert_eq!(Remote::parse(url), Remote::Path(path.into()));
        }
    }

    #[test]
    fn no_password_gets_into_a_name() {
        for url in ["https://ci:s3/cret@git.example/a", "ext::sh -c s3cret"] {
            let Remote::Server(name) = Remote::parse(url) else {
                panic!("{url} is no path");
            };
            assert!(!name.contains("cret"), "{name}");
        }
    }
}
