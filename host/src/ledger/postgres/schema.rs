//! Setting up a new session, and making or upgrading the schema that it finds.

use super::{Connection, Failure};
use crate::ledger::index;

/// The script at each place makes that format from the one before.
const FORMATS: [&[&str]; 1] = [&[include_str!("format-1.sql"), index::SCHEMA]];

/// - A writer gives up its wait for the lock each second, to see whether it is still wanted.
/// - A writer that is frozen or cut off loses the lock.
/// - A plan that was made while a table was empty must not read it whole once it has grown.
/// - No verdict is shown before its commit is on disk, whatever the server's default.
const SETTINGS: &str = "
    SET lock_timeout = '1s'; SET statement_timeout = '20s';
    SET idle_in_transaction_session_timeout = '10s';
    SET enable_seqscan = off; SET jit = off; SET standard_conforming_strings = on;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

/// Of two processes that find no schema, one makes it. The number is the SQLite file's id.
const LOCK: &str = "SELECT 1 FROM pg_advisory_xact_lock(1684955508, 0)";

/// A name that needs no escaping.
pub(super) struct Schema(String);

impl Schema {
    pub fn parse(name: Option<&str>) -> Result<Self, &'static str> {
        let name = name.unwrap_or("donegate");
        let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
        if !(1..64).contains(&name.len()) || !name.bytes().all(is_plain) {
            return Err("`schema` takes up to 63 lower-case letters, digits and `_`");
        }
        Ok(Self(name.into()))
    }
}

pub(super) fn enter(connection: &Connection<'_>, schema: &Schema) -> Result<(), Failure> {
    // Unless it is named, the temporary schema comes first, and could stand in for a table.
    connection.run(&format!(
        "SET search_path = \"{}\", pg_temp; {SETTINGS}",
        schema.0
    ))?;
    if format(connection)? == FORMATS.len() {
        return Ok(());
    }
    connection.run(&format!("BEGIN ISOLATION LEVEL READ COMMITTED; {LOCK}"))?;
    let found = format(connection)?;
    if found == 0 {
        prepare(connection, schema)?;
    }
    for script in FORMATS[found..].concat() {
        connection
            .run(script)
            .map_err(|failure| without_rights(failure, schema))?;
    }
    connection.run("COMMIT").map(drop)
}

/// 0 where there is no ledger yet.
fn format(connection: &Connection<'_>) -> Result<usize, Failure> {
    let exists = "SELECT 1 FROM pg_tables
                  WHERE schemaname = current_schema() AND tablename = 'donegate_format'";
    if connection.run(exists)?.is_empty() {
        return Ok(0);
    }
    let found = connection.run("SELECT version FROM donegate_format")?.pop();
    match usize::try_from(found.map_or(0, |mut row| row.int())) {
        Ok(found) if (1..=FORMATS.len()).contains(&found) => Ok(found),
        Ok(0) | Err(_) => Err(Failure::Other(
            "it names no format; restore it from a backup".into(),
        )),
        Ok(found) => Err(Failure::Other(format!(
            "it has format {found}, and this release reads up to {}; upgrade donegate",
            FORMATS.len()
        ))),
    }
}

/// A schema that is there already needs no right on the database.
fn prepare(connection: &Connection<'_>, schema: &Schema) -> Result<(), Failure> {
    let other_encoding = "SELECT 1 WHERE current_setting('server_encoding') != 'UTF8'";
    if !connection.run(other_encoding)?.is_empty() {
        return Err(Failure::Other(
            "its database is not in UTF-8; create one with ENCODING 'UTF8'".into(),
        ));
    }
    let name = &schema.0;
    let exists = format!("SELECT 1 FROM pg_namespace WHERE nspname = '{name}'");
    if connection.run(&exists)?.is_empty() {
        let made = connection.run(&format!("CREATE SCHEMA \"{name}\""));
        made.map_err(|failure| without_rights(failure, schema))?;
    } else if connection
        .run(&format!(
            "SELECT 1 WHERE has_schema_privilege('{name}', 'CREATE')"
        ))?
        .is_empty()
    {
        let failure = Failure::Other("permission denied".into());
        return Err(without_rights(failure, schema));
    }
    Ok(())
}

fn without_rights(failure: Failure, Schema(name): &Schema) -> Failure {
    match failure {
        Failure::Other(why) => Failure::Other(format!(
            "its schema `{name}` cannot be set up ({why}); the role must own the database, \
             or an empty schema that `?schema=NAME` names"
        )),
        other => other,
    }
}

#[cfg(feature = "cli")]
pub(super) fn check_writable(connection: &Connection<'_>) -> Result<(), Failure> {
    let writable = "SELECT 1 WHERE current_setting('transaction_read_only') = 'off'
                    AND has_table_privilege('entries', 'INSERT')";
    if connection.run(writable)?.is_empty() {
        connection.discard();
        return Err(Failure::Other("it is read-only for this role".into()));
    }
    Ok(())
}
