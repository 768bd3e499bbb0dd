//! A ledger that several machines share, and what must hold whichever store it is in.

/// Makes two tests of each of these functions: one on a file, and one on PostgreSQL.
macro_rules! on_both_stores {
    ($($name:ident,)*) => {
        mod on_sqlite {
            $(#[test] fn $name() { super::$name(&crate::team::Store::File) })*
        }
        mod on_postgres {
            $(#[test] #[ignore = "needs PostgreSQL"] fn $name() {
                super::$name(&crate::team::Store::Server(crate::team::Team::start()))
            })*
        }
    };
}

mod clones;
mod conformance;
mod counts;
mod machines;
mod postgres;
mod push;
mod replicas;

use std::{cell::Cell, process::Command};

use serde_json::Value;

use crate::support::{Project, Run, database::Server};

/// A server with a database that an ordinary role owns.
pub struct Team {
    pub server: Server,
    pub url: String,
    schemas: Cell<u32>,
}

impl Team {
    pub fn start() -> Self {
        let server = Server::postgres();
        let url = server.plain_role("team", "ledger");
        server.sql("CREATE DATABASE ledger OWNER team");
        Self { server, url, schemas: Cell::new(0) }
    }

    pub fn join(&self, project: Project) -> Project {
        project.with_env("DONEGATE_LEDGER", &self.url)
    }

    /// As the server's owner.
    pub fn sql(&self, script: &str) -> String {
        self.server.sql_in("ledger", &format!("SET search_path = donegate; {script}"))
    }
}

pub enum Store {
    File,
    Server(Team),
}

impl Store {
    /// Gives the project a new ledger in this store.
    pub fn hold(&self, project: Project) -> Project {
        let Self::Server(team) = self else { return project };
        let number = team.schemas.replace(team.schemas.get() + 1);
        project.with_env("DONEGATE_LEDGER", format!("{}?schema=ledger_{number}", team.url))
    }

    /// Another machine's state folder, for the same work and with the entries so far.
    pub fn second_machine(&self, project: &Project) -> Project {
        let mut other = Project::new();
        (other.dir, other.env) = (project.dir.clone(), project.env.clone());
        if let Self::File = self {
            std::fs::copy(project.home.join("ledger.db"), other.home.join("ledger.db")).unwrap();
        }
        other
    }

    /// Runs a script in one transaction, with the rights of the ledger's own user. Gives the
    /// value that its last statement selects, or the error.
    pub fn sql(&self, project: &Project, script: &str) -> Result<String, String> {
        let Self::Server(team) = self else { return in_file(project, script).map_err(|error| error.to_string()) };
        let url = url_of(project).unwrap();
        let script = format!("SET search_path = {}; {script}", url.rsplit('=').next().unwrap());
        let run = Run::of(Command::new("psql").args(["-XAtq", "-c", &script, &team.url]));
        if run.code == Some(0) { Ok(run.stdout.trim().into()) } else { Err(run.stderr) }
    }

    /// What someone who owns the file, or the tables, can do.
    pub fn tamper(&self, project: &Project, script: &str) {
        let triggers = |switch| {
            let tables = ["entries", "results", "evidence"];
            tables.map(|table| format!("ALTER TABLE {table} {switch} TRIGGER USER;")).concat()
        };
        let script = match self {
            Self::File => {
                let drops =
                    "SELECT group_concat('DROP TRIGGER ' || name, ';') FROM sqlite_schema WHERE type = 'trigger'";
                format!("{}; {script}", self.sql(project, drops).unwrap())
            }
            Self::Server(_) => format!(
                "ALTER TABLE results DROP CONSTRAINT results_chain_sequence_fkey;
                ALTER TABLE evidence DROP CONSTRAINT evidence_check; {} {script}; {}",
                triggers("DISABLE"),
                triggers("ENABLE")
            ),
        };
        self.sql(project, &script).unwrap();
    }
}

fn in_file(project: &Project, script: &str) -> rusqlite::Result<String> {
    let mut ledger = project.ledger();
    if script.starts_with("SELECT") {
        return ledger.query_row(script, [], |row| row.get(0));
    }
    ledger.execute_batch("PRAGMA foreign_keys = OFF")?;
    let transaction = ledger.transaction()?;
    transaction.execute_batch(script)?;
    transaction.commit().map(|()| String::new())
}

/// Has `project` trust the key that `other` signs with.
pub fn trust(project: &Project, other: &Project, name: &str) {
    project.write(&format!("../{name}.pem"), other.sh("donegate key show"));
    project.run(&format!("key trust ../{name}.pem")).exits(0);
}

pub fn stats(project: &Project, flags: &str) -> Value {
    project.run(&format!("stats --format json {flags}")).exits(0).json()
}

pub fn logged(project: &Project, flags: &str) -> Vec<Value> {
    project.run(&format!("log --format json {flags}")).exits(0).json().as_array().unwrap().clone()
}

/// The gate that the project's commands use.
pub fn gate(project: &Project) -> donegate::Gate {
    let builder = donegate::Gate::builder().home(&project.home);
    match url_of(project) {
        Some(url) => builder.ledger(url).open().unwrap(),
        None => builder.open().unwrap(),
    }
}

fn url_of(project: &Project) -> Option<&str> {
    Some(&project.env.iter().find(|(name, _)| name == "DONEGATE_LEDGER")?.1)
}
