//! Answers that a case gives in place of the world.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock},
};

use serde::Deserialize;
use toml::{Table, Value, toml};

use super::Case;
use crate::{
    Capability,
    record::{
        Payload,
        request::{self, Exit, Fault, HttpResponse, Output, Request, SqlValue},
    },
    system::{file, task::lock},
    text::{
        self, database,
        url::{origin, parse_url},
    },
};

const MAX_BODY: u64 = 128 << 20;

type Answer = Box<dyn Fn(&Request) -> Result<Payload, Fault> + Send + Sync>;

/// One kind of request, and its answer.
pub(super) struct Stub {
    pub kind: Capability,
    /// What `allow` needs for it.
    pub grant: Value,
    pub matches: Box<dyn Fn(&Request) -> bool + Send + Sync>,
    pub answer: Answer,
}

/// A case's stubs, and what has become of them.
#[derive(Clone)]
pub(super) struct Stubs(Arc<Shared>);

struct Shared {
    stubs: Vec<Stub>,
    /// By index.
    used: Mutex<BTreeSet<usize>>,
    unanswered: OnceLock<String>,
}

impl Stubs {
    pub fn of(case: &Case, folder: &Path) -> Result<Self, String> {
        let http = case.http.iter().map(|http| http.stub(folder));
        let stubs = http
            .chain(case.git.iter().map(super::git::Git::stub))
            .chain(case.sql.iter().map(Sql::stub))
            .chain(case.run.iter().map(Run::stub));
        Ok(Self(Arc::new(Shared {
            stubs: stubs.collect::<Result<_, String>>()?,
            used: Mutex::default(),
            unanswered: OnceLock::new(),
        })))
    }

    pub fn is_empty(&self) -> bool {
        self.0.stubs.is_empty()
    }

    /// For a case with no `allow`: the files of its folder, and whatever is stubbed.
    pub fn grants(&self) -> Table {
        let mut allow = toml! { read = ["**"] };
        for Stub { kind, grant, .. } in &self.0.stubs {
            let grants = allow
                .entry(kind.to_string())
                .or_insert(Value::Array(Vec::new()));
            if let Some(grants) = grants
                .as_array_mut()
                .filter(|grants| !grants.contains(grant))
            {
                grants.push(grant.clone());
            }
        }
        allow
    }

    pub fn answerer(&self) -> Box<impl Fn(&Request) -> Option<Result<Payload, Fault>> + use<>> {
        let stubs = self.clone();
        Box::new(move |request: &Request| stubs.0.answer(request))
    }

    /// The first request that no stub had an answer to.
    pub fn unanswered(&self) -> Option<String> {
        self.0.unanswered.get().cloned()
    }
}

impl Shared {
    /// A kind that has a stub never reaches the world. Stubs that match the same request answer
    /// in turn, and the last of them goes on answering.
    fn answer(&self, request: &Request) -> Option<Result<Payload, Fault>> {
        let kind = request.capability();
        // A watch runs nothing: it only takes digests of files.
        if matches!(request, Request::Watch { .. })
            || self.stubs.iter().all(|stub| stub.kind != kind)
        {
            return None;
        }
        let mut matching =
            (0..self.stubs.len()).filter(|&index| (self.stubs[index].matches)(request));
        let mut used = lock(&self.used);
        let fresh = matching.clone().find(|index| !used.contains(index));
        let Some(index) = fresh.or_else(|| matching.next_back()) else {
            let why = format!("no `{kind}` stub answers `{request}`; add one");
            return Some(Err(Fault::Unavailable(
                self.unanswered.get_or_init(|| why).clone(),
            )));
        };
        used.insert(index);
        Some((self.stubs[index].answer)(request))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Http {
    url: String,
    method: Option<String>,
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<String>,
    body_file: Option<PathBuf>,
    error: Option<Fault>,
}

impl Http {
    fn stub(&self, folder: &Path) -> Result<Stub, String> {
        let url = parse_url(&self.url)?;
        let method = self.method.clone();
        let status = self.status.unwrap_or(200);
        if !(100..1000).contains(&status) {
            return Err(format!("{status} is no HTTP status"));
        }
        let whole = self.answer(status, self.body(folder)?);
        let bare = self.answer(status, Vec::new());
        Ok(Stub {
            kind: Capability::Http,
            grant: origin(&url).into(),
            matches: Box::new(move |request| {
                let Request::Http(asked) = request else {
                    return false;
                };
                parse_url(&asked.url).is_ok_and(|asked| is_same_page(&asked, &url))
                    && method
                        .as_ref()
                        .is_none_or(|method| method.eq_ignore_ascii_case(&asked.method))
            }),
            answer: Box::new(move |request| match request {
                Request::Http(asked) if asked.keep_body && asked.method != "HEAD" => whole(request),
                _ => bare(request),
            }),
        })
    }

    fn answer(&self, status: u16, body: Vec<u8>) -> Answer {
        let headers = self
            .headers
            .iter()
            .map(|(name, value)| (name.to_ascii_lowercase(), value.clone()))
            .collect();
        let response = HttpResponse {
            status,
            headers,
            body,
        };
        unless_error(&self.error, Payload::json(&response, status.to_string()))
    }

    fn body(&self, folder: &Path) -> Result<Vec<u8>, String> {
        match (&self.body, &self.body_file) {
            (Some(_), Some(_)) => Err(format!(
                "the stub for {} has `body` and `body_file`; keep one",
                self.url
            )),
            (_, Some(path)) => file::read_within(&folder.join(path), MAX_BODY)
                .map_err(|error| format!("cannot read {}: {error}", folder.join(path).display())),
            (body, None) => Ok(body.clone().unwrap_or_default().into()),
        }
    }
}

/// A fragment is never sent.
fn is_same_page(one: &url::Url, other: &url::Url) -> bool {
    one[..url::Position::AfterQuery] == other[..url::Position::AfterQuery]
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sql {
    database: String,
    statement: Option<String>,
    parameters: Option<Vec<Value>>,
    #[serde(default)]
    columns: Vec<String>,
    #[serde(default)]
    rows: Vec<Vec<Value>>,
    error: Option<Fault>,
}

impl Sql {
    fn stub(&self) -> Result<Stub, String> {
        let rows = self.rows.iter().map(|row| sql_values(row));
        let table = request::Table {
            columns: self.columns.clone(),
            rows: rows.collect::<Result<_, String>>()?,
        };
        let name = database::normalise(&self.database);
        let text = self.statement.clone();
        let values = self.parameters.as_deref().map(sql_values).transpose()?;
        Ok(Stub {
            kind: Capability::Sql,
            grant: self.database.clone().into(),
            matches: Box::new(move |request| {
                let Request::Sql {
                    database,
                    statement,
                    parameters,
                } = request
                else {
                    return false;
                };
                let words = statement.split_whitespace();
                let bound = parameters.iter().map(|(_, value)| value);
                database::normalise(database) == name
                    && text
                        .as_ref()
                        .is_none_or(|text| words.eq(text.split_whitespace()))
                    && values.as_ref().is_none_or(|values| bound.eq(values))
            }),
            answer: unless_error(
                &self.error,
                Payload::json(&table, text::count(table.rows.len(), "row")),
            ),
        })
    }
}

fn sql_values(values: &[Value]) -> Result<Vec<SqlValue>, String> {
    let convert = |value: &Value| match value {
        Value::String(text) => Ok(SqlValue::Text(text.clone())),
        Value::Integer(number) => Ok(SqlValue::Integer(*number)),
        Value::Float(number) => Ok(SqlValue::Real(number.to_string())),
        Value::Boolean(flag) => Ok(SqlValue::Boolean(*flag)),
        Value::Datetime(time) => Ok(SqlValue::Text(time.to_string())),
        // TOML has no null.
        Value::Table(table) if table.is_empty() => Ok(SqlValue::Null),
        other => Err(format!(
            "{other} is no SQL value; write a string, a number, a boolean, or {{}} for NULL"
        )),
    };
    values.iter().map(convert).collect()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Run {
    argv: Vec<String>,
    #[serde(default)]
    exit: i32,
    signal: Option<i32>,
    #[serde(default)]
    stdout: String,
    #[serde(default)]
    stderr: String,
    error: Option<Fault>,
}

impl Run {
    fn stub(&self) -> Result<Stub, String> {
        let output = Output {
            exit: self.signal.map_or(Exit::Code(self.exit), Exit::Signal),
            stdout: self.stdout.clone().into(),
            stderr: self.stderr.clone().into(),
            merged: format!("{}{}", self.stdout, self.stderr).into(),
            truncated: false,
            hidden_failures: Vec::new(),
        };
        let argv = self.argv.clone();
        Ok(Stub {
            kind: Capability::Run,
            grant: argv.clone().into(),
            matches: Box::new(move |request| match request {
                Request::Run { command, .. } => command.argv == argv,
                _ => false,
            }),
            answer: unless_error(&self.error, Payload::json(&output, output.exit.to_string())),
        })
    }
}

fn unless_error(error: &Option<Fault>, payload: Payload) -> Answer {
    always(error.clone().map_or(Ok(payload), Err))
}

pub(super) fn always(answer: Result<Payload, Fault>) -> Answer {
    Box::new(move |_| answer.clone())
}
