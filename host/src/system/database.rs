//! Where a database server is, and how to connect to it.

use std::path::Path;

use percent_encoding::percent_decode_str;
use sqlx_core::connection::ConnectOptions;
use sqlx_postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::text::{database::Engine, one_line, suggest};

/// The drivers pass over a setting that they don't know, though it may ask for TLS or for another
/// schema. These are the ones that take effect, besides those that name a file.
const POSTGRES_SETTINGS: [&str; 10] = [
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslmode",
    "timezone",
    "user",
];
const MYSQL_SETTINGS: [&str; 6] = [
    "charset",
    "collation",
    "socket",
    "ssl-mode",
    "sslmode",
    "timezone",
];
const POSTGRES_FILES: [&str; 3] = ["sslrootcert", "sslcert", "sslkey"];
const MYSQL_FILES: [&str; 3] = ["ssl-ca", "ssl-cert", "ssl-key"];

pub(crate) struct Address {
    pub engine: Engine,
    pub url: Url,
}

impl Address {
    /// An error calls it `name`, since the URL may hold a password.
    pub fn parse(text: &str, name: &str) -> Result<Self, String> {
        let found = Engine::of_url(text.trim()).zip(Url::parse(text).ok());
        let (engine, url) = found.ok_or_else(|| {
            format!(
                "{name} is not a URL that starts with postgres:// or mysql://; \
                 in a password, write a character such as `/` or `#` as %2F or %23"
            )
        })?;
        Ok(Self { engine, url })
    }

    /// Refuses a setting that would have no effect. A file's path starts at `folder`.
    pub fn checked(mut self, folder: &Path, name: &str) -> Result<Self, String> {
        let settings = self
            .settings(folder)
            .map_err(|why| format!("{name}: {}", one_line(&self.scrub(&why))))?;
        self.url.query_pairs_mut().clear().extend_pairs(settings);
        Ok(self)
    }

    pub fn postgres_options(&self) -> sqlx_core::Result<PgConnectOptions> {
        let options = PgConnectOptions::from_url(&self.url)?;
        let is_lax = matches!(
            options.get_ssl_mode(),
            PgSslMode::Allow | PgSslMode::Prefer | PgSslMode::Require
        );
        // Whoever names a CA means it to be used.
        if is_lax && self.setting("sslrootcert").is_some() {
            return Ok(options.ssl_mode(PgSslMode::VerifyCa));
        }
        Ok(options)
    }

    pub fn setting(&self, name: &str) -> Option<String> {
        let mut settings = self.url.query_pairs().into_owned();
        settings.find_map(|(found, value)| (found == name).then_some(value))
    }

    /// For a setting that is ours, and not the driver's.
    pub fn take_setting(&mut self, name: &str) -> Option<String> {
        let value = self.setting(name);
        let others = self.url.query_pairs().into_owned();
        let others = Vec::from_iter(others.filter(|(found, _)| found != name));
        self.url.query_pairs_mut().clear().extend_pairs(others);
        value
    }

    /// With no password and no setting.
    pub fn public_url(&self) -> String {
        let mut url = self.url.clone();
        let _ = url.set_password(None);
        url.set_query(None);
        url.set_fragment(None);
        url.into()
    }

    /// A message without the password.
    pub fn scrub(&self, message: &str) -> String {
        let before_host = self.url.password().map(percent_decode_str);
        let before_host = before_host.map(|password| password.decode_utf8_lossy().into_owned());
        let mut message = message.to_owned();
        for password in self.setting("password").into_iter().chain(before_host) {
            if !password.is_empty() {
                message = message.replace(&password, "REDACTED");
            }
        }
        message
    }

    /// With each file's whole path.
    fn settings(&self, folder: &Path) -> Result<Vec<(String, String)>, String> {
        let (known, files) = match self.engine {
            Engine::Postgres => (&POSTGRES_SETTINGS[..], POSTGRES_FILES),
            Engine::MySql => (&MYSQL_SETTINGS[..], MYSQL_FILES),
        };
        let mut settings = Vec::new();
        for (name, mut value) in self.url.query_pairs().into_owned() {
            if files.contains(&name.as_str()) {
                let path = folder.join(&value);
                if !path.is_file() {
                    return Err(format!("`{name}` names {value}, which is no file"));
                }
                value = path.to_string_lossy().into();
            } else if !known.contains(&name.as_str()) {
                let hint = suggest(&name, known.iter().copied().chain(files));
                return Err(format!("the setting `{name}` is not supported; {hint}"));
            }
            settings.push((name, value));
        }
        Ok(settings)
    }
}
