//! What a query on any server has in common: finding it, the time that it gets, and keeping its
//! password out of every message.

use std::env;

use percent_encoding::percent_decode_str;
use url::Url;

use super::{Query, mysql, postgres, statement::Statement};
use crate::{
    capability::Root,
    record::request::{Fault, Table},
    text::{
        database::{Engine, FROM_ENV},
        units::show_duration,
    },
};

/// The settings in a URL that name a file.
const FILE_SETTINGS: [&str; 8] = [
    "sslrootcert",
    "ssl-root-cert",
    "sslca",
    "ssl-ca",
    "sslcert",
    "ssl-cert",
    "sslkey",
    "ssl-key",
];

/// Why a server gave no table.
pub(super) enum Failure {
    Ours(Fault),
    Driver(sqlx_core::Error),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Ours(fault)
    }
}

impl From<sqlx_core::Error> for Failure {
    fn from(error: sqlx_core::Error) -> Self {
        Self::Driver(error)
    }
}

impl Query<'_> {
    pub(super) async fn on_server(&self, root: &Root, database: &str) -> Result<Table, Fault> {
        let (engine, url) = find(root, database)?;
        let statement = Statement::read(engine, self.statement, self.parameters)?;
        let asking = async {
            match engine {
                Engine::Postgres => postgres::query(&url, &statement, self).await,
                Engine::MySql => mysql::query(&url, &statement, self).await,
            }
        };
        // The server ends a slow statement itself. This is for one that has fallen silent.
        let wait = self.patience.mul_f32(1.5);
        match tokio::time::timeout(wait, asking).await {
            Ok(Ok(table)) => Ok(table),
            Ok(Err(Failure::Ours(fault))) => Err(fault),
            Ok(Err(Failure::Driver(error))) => Err(explain(engine, &error, database, &url)),
            Err(_) => Err(Fault::Unavailable(format!(
                "{database} did not answer in {}; if it is only slow, raise `limits.time`",
                show_duration(wait)
            ))),
        }
    }
}

fn find(root: &Root, database: &str) -> Result<(Engine, Url), Fault> {
    let text = match database.strip_prefix(FROM_ENV) {
        Some(name) => env::var(name)
            .ok()
            .filter(|url| !url.trim().is_empty())
            .ok_or_else(|| {
                Fault::Unavailable(format!(
                    "`database_env` needs ${name}, which is not set; export it"
                ))
            })?,
        None => database.into(),
    };
    let found = Engine::of_url(text.trim()).zip(Url::parse(&text).ok());
    let (engine, mut url) = found.ok_or_else(|| {
        Fault::Unavailable(format!(
            "{database} is not a URL that starts with postgres:// or mysql://; \
             in a password, write a character such as `/` or `#` as %2F or %23"
        ))
    })?;
    let settings: Vec<(String, String)> = url.query_pairs().into_owned().collect();
    url.set_query(None);
    for (name, mut value) in settings {
        if FILE_SETTINGS.contains(&name.as_str()) {
            value = root.path().join(value).to_string_lossy().into();
        }
        url.query_pairs_mut().append_pair(&name, &value);
    }
    Ok((engine, url))
}

fn explain(engine: Engine, error: &sqlx_core::Error, database: &str, url: &Url) -> Fault {
    let Some(error) = error.as_database_error() else {
        return Fault::Unavailable(format!(
            "cannot reach {database}: {}",
            scrub(&error.to_string(), url)
        ));
    };
    let message = format!("{database}: {}", scrub(error.message(), url));
    match engine {
        Engine::Postgres => postgres::fault(error, message),
        Engine::MySql => mysql::fault(error, message),
    }
}

fn scrub(message: &str, url: &Url) -> String {
    let in_query = url.query_pairs().filter(|(name, _)| name == "password");
    let before_host = url
        .password()
        .map(|encoded| percent_decode_str(encoded).decode_utf8_lossy());
    let mut message = message.to_owned();
    for password in in_query.map(|(_, password)| password).chain(before_host) {
        if !password.is_empty() {
            message = message.replace(&*password, "REDACTED");
        }
    }
    message
}
