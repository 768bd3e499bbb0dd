//! The WIT imports. Each turns its arguments into a request for the broker, and
//! the answer back into WIT values. Nothing is decided here.

mod git;
mod http;
mod process;
mod workspace;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use wasmtime::component::{HasSelf, Linker};

use super::{
    bindings::{
        Probe,
        donegate::probe::{console, files, sql, types},
    },
    run::{Crash, Guest},
};
use crate::record::request::{self as data, Fault, Request, SqlValue};

type Answered<T> = wasmtime::Result<Result<T, types::Error>>;

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    Probe::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

impl Guest {
    async fn bytes(&mut self, request: Request) -> Answered<Vec<u8>> {
        let answer = self.broker.call(request).await?;
        Ok(answer.map(Into::into).map_err(Into::into))
    }

    async fn ask<Data: DeserializeOwned, T>(
        &mut self,
        request: Request,
        convert: impl FnOnce(Data) -> T,
    ) -> Answered<T> {
        parse(self.broker.call(request).await?, convert)
    }
}

fn parse<Data: DeserializeOwned, T>(
    answer: Result<Bytes, Fault>,
    convert: impl FnOnce(Data) -> T,
) -> Answered<T> {
    Ok(match answer {
        Ok(bytes) => Ok(convert(serde_json::from_slice(&bytes)?)),
        Err(fault) => Err(fault.into()),
    })
}

impl From<Fault> for types::Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Denied(why) => Self::Denied(why),
            Fault::NotFound(why) => Self::NotFound(why),
            Fault::Invalid(why) => Self::Invalid(why),
            Fault::Unavailable(why) => Self::Unavailable(why),
            Fault::TooLarge(why) => Self::TooLarge(why),
        }
    }
}

impl types::Host for Guest {}

impl console::Host for Guest {
    async fn log(&mut self, line: String) -> wasmtime::Result<()> {
        self.console.push(line.as_bytes());
        self.console.push(b"\n");
        Ok(())
    }

    async fn crash(&mut self, message: String) -> wasmtime::Result<()> {
        Err(Crash(message).into())
    }
}

impl files::Host for Guest {
    async fn read(&mut self, path: String) -> Answered<Vec<u8>> {
        self.bytes(Request::Read { path }).await
    }

    async fn read_range(&mut self, path: String, offset: u64, length: u64) -> Answered<Vec<u8>> {
        self.bytes(Request::ReadRange {
            path,
            offset,
            length,
        })
        .await
    }

    async fn stat(&mut self, path: String) -> Answered<files::Metadata> {
        self.ask(Request::Stat { path }, metadata).await
    }

    async fn glob(&mut self, pattern: String, filter: files::Filter) -> Answered<Vec<String>> {
        let filter = data::Filter {
            exclude: filter.exclude,
            skip_hidden: filter.skip_hidden,
            skip_ignored: filter.skip_ignored,
            everything: !filter.files_only,
        };
        self.ask(Request::Glob { pattern, filter }, |paths| paths)
            .await
    }
}

fn metadata(found: data::Metadata) -> files::Metadata {
    let (kind, size) = match found {
        data::Metadata::File(size) => (files::Kind::File, size),
        data::Metadata::Folder => (files::Kind::Folder, 0),
        data::Metadata::Other => (files::Kind::Other, 0),
    };
    files::Metadata { kind, size }
}

impl From<sql::Value> for SqlValue {
    fn from(value: sql::Value) -> Self {
        match value {
            sql::Value::Null => Self::Null,
            sql::Value::Boolean(flag) => Self::Boolean(flag),
            sql::Value::Integer(number) => Self::Integer(number),
            sql::Value::Real(number) => Self::Real(number.to_string()),
            sql::Value::Text(text) => Self::Text(text),
            sql::Value::Blob(bytes) => Self::Blob(bytes),
        }
    }
}

impl From<SqlValue> for sql::Value {
    fn from(value: SqlValue) -> Self {
        match value {
            SqlValue::Null => Self::Null,
            SqlValue::Boolean(flag) => Self::Boolean(flag),
            SqlValue::Integer(number) => Self::Integer(number),
            SqlValue::Real(number) => Self::Real(number.parse().unwrap_or(f64::NAN)),
            SqlValue::Text(text) => Self::Text(text),
            SqlValue::Blob(bytes) => Self::Blob(bytes),
        }
    }
}

impl sql::Host for Guest {
    async fn query(
        &mut self,
        database: String,
        statement: String,
        parameters: Vec<sql::Parameter>,
    ) -> Answered<sql::Table> {
        let parameters = parameters
            .into_iter()
            .map(|parameter| (parameter.name, parameter.value.into()))
            .collect();
        let request = Request::Sql {
            database,
            statement,
            parameters,
        };
        self.ask(request, table).await
    }
}

fn table(data::Table { columns, rows }: data::Table) -> sql::Table {
    let rows = rows
        .into_iter()
        .map(|row| row.into_iter().map(Into::into).collect());
    sql::Table {
        columns,
        rows: rows.collect(),
    }
}
