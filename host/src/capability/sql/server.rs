//! What a query on any server has in common: the time that it gets, and what its failure means.

use super::{Query, address::Address, mysql, postgres, statement::Statement};
use crate::{
    capability::Root,
    record::request::{Fault, Table},
    text::{database::Engine, units::show_duration},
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
        let address = Address::find(root, database)?;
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
