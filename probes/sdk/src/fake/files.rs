//! The fake's files.

use std::collections::BTreeMap;

use regex::Regex;

use crate::{
    Error, Result,
    files::{Filter, Kind, Metadata},
};

#[derive(Clone, Default)]
pub(super) struct Files(BTreeMap<String, Vec<u8>>);

impl Files {
    pub fn add(&mut self, path: &str, content: Vec<u8>) {
        self.0.insert(plain(path).into(), content);
    }

    pub fn stat(&self, path: &str) -> Result<Metadata> {
        let folder = format!("{}/", plain(path));
        match self.0.get(plain(path)) {
            Some(content) => Ok(Metadata { kind: Kind::File, size: content.len() as u64 }),
            None if path == "." || self.0.keys().any(|file| file.starts_with(&folder)) => {
                Ok(Metadata { kind: Kind::Folder, size: 0 })
            }
            None => Err(Error::NotFound(format!("{path} does not exist"))),
        }
    }

    pub fn read(&self, path: &str, offset: u64, length: u64) -> Result<Vec<u8>> {
        let Metadata { kind: Kind::File, size } = self.stat(path)? else {
            return Err(Error::Invalid(format!("{path} is a folder, not a file")));
        };
        let [start, end] = [offset, offset.saturating_add(length)].map(|place| place.min(size) as usize);
        Ok(self.0[plain(path)][start..end].to_vec())
    }

    /// Of the filter, only `skip_hidden` counts.
    pub fn glob(&self, pattern: &str, filter: &Filter) -> Result<Vec<String>> {
        let pattern = plain(pattern);
        let matcher = Regex::new(&as_regex(pattern)).map_err(|_| Error::Invalid(format!("{pattern} is no glob")))?;
        let is_shown = |path: &str| !filter.skip_hidden || !is_hidden(path) || is_hidden(pattern);
        Ok(self.0.keys().filter(|path| matcher.is_match(path) && is_shown(path)).cloned().collect())
    }
}

fn as_regex(glob: &str) -> String {
    const WILDCARDS: [(&str, &str); 11] = [
        ("**/", "(.*/)?"),
        ("**", ".*"),
        ("*", "[^/]*"),
        ("?", "[^/]"),
        ("{", "("),
        (",", "|"),
        ("}", ")"),
        ("[!", "[^"),
        ("[", "["),
        ("]", "]"),
        ("-", "-"),
    ];
    let (mut regex, mut rest) = (String::new(), glob);
    while let Some(next) = rest.chars().next() {
        let literal = &rest[..next.len_utf8()];
        if let Some((mark, meaning)) = WILDCARDS.into_iter().find(|(mark, _)| rest.starts_with(mark)) {
            regex += meaning;
            rest = &rest[mark.len()..];
        } else {
            regex += &regex::escape(literal);
            rest = &rest[literal.len()..];
        }
    }
    format!("^{regex}$")
}

fn is_hidden(path: &str) -> bool {
    path.split('/').any(|step| step.starts_with('.'))
}

fn plain(path: &str) -> &str {
    path.trim_start_matches("./")
}
