//! What a query on any server has in common: the time that it gets, and what its failure means.

use std::env;

use super::{Query, mysql, postgres, statement::Statement};
use crate::{
    capability::Root,
    record::request::{Fault, Table},
    system::database::Address,
    text::{
        database::{Engine, FROM_ENV},
        units::show_duration,
    },
};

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
        let address = address(root, database)?;
        let statement = Statement::read(address.engine, self.statement, self.parameters)?;
        let asking = async {
            match address.engine {
                Engine::Postgres => postgres::query(&address, &statement, self).await,
                Engine::MySql => mysql::query(&address, &statement, self).await,
            }
        };
        // The server ends a slow statement itself. This is for one that has fallen silent.
        let wait = self.patience.mul_f32(1.5);
        match tokio::time::timeout(wait, asking).await {
            Ok(Ok(table)) => Ok(table),
            Ok(Err(Failure::Ours(fault))) => Err(fault),
            Ok(Err(Failure::Driver(error))) => Err(explain(&error, database, &address)),
            Err(_) => Err(Fault::Unavailable(format!(
                "{database} did not answer in {}; if it is only slow, raise `limits.time`",
                show_duration(wait)
            ))),
        }
    }
}

fn address(root: &Root, database: &str) -> Result<Address, Fault> {
    let text = match database.strip_prefix(FROM_ENV) {
        Some(name) => from_env(name)?,
        None => database.into(),
    };
    Address::parse(&text, database)
        .and_then(|address| address.checked(root.path(), database))
        .map_err(Fault::Unavailable)
}

fn from_env(name: &str) -> Result<String, Fault> {
    let url = env::var(name).ok().filter(|url| !url.trim().is_empty());
    url.ok_or_else(|| {
        Fault::Unavailable(format!(
            "`database_env` needs ${name}, which is not set; export it"
        ))
    })
}

fn explain(error: &sqlx_core::Error, database: &str, address: &Address) -> Fault {
    let said = address.scrub(&error.to_string());
    match error {
        sqlx_core::Error::Database(error) => {
            let message = format!("{database}: {}", address.scrub(error.message()));
            match address.engine {
                Engine::Postgres => postgres::fault(&**error, message),
                Engine::MySql => mysql::fault(&**error, message),
            }
        }
        sqlx_core::Error::ColumnDecode { .. } => Fault::Unavailable(format!(
            "{database}: {said}; cast that column to text in the query"
        )),
        _ => Fault::Unavailable(format!("cannot reach {database}: {said}")),
    }
}
