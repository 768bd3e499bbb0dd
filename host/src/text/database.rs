//! How a check names a database: a file's path, a server's URL, or a variable that holds a URL.

use url::Url;

use super::pattern;

/// With a variable's name after it.
pub(crate) const FROM_ENV: &str = "env:";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Engine {
    Postgres,
    /// MariaDB too.
    MySql,
}

impl Engine {
    pub fn of_url(url: &str) -> Option<Self> {
        match url.split_once("://")?.0 {
            "postgres" | "postgresql" => Some(Self::Postgres),
            "mysql" | "mariadb" => Some(Self::MySql),
            _ => None,
        }
    }
}

pub(crate) fn is_server(database: &str) -> bool {
    database.starts_with(FROM_ENV) || Engine::of_url(database).is_some()
}

/// Whether a driver would find one in a URL, however that is spelled.
pub(crate) fn has_password(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| {
        url.password().is_some() || url.query_pairs().any(|(name, _)| name == "password")
    })
}

/// One spelling for it, as a grant has it.
pub(crate) fn normalise(database: &str) -> String {
    if is_server(database) {
        database.into()
    } else {
        pattern::normalise(database)
    }
}
