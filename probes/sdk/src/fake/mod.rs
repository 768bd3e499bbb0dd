//! A fake host, to test a probe's logic with a plain `cargo test`.
//!
//! ```
//! use donegate_probe::{fake::Fake, files, git, http::{self, Request}};
//!
//! let host = Fake::new()
//!     .file("posts/a.md", "# Title")
//!     .http("https://blog.example/a", 404, "")
//!     .on_git_remote_ref(|_repo, _remote, _name| Ok(None));
//! host.call(|| {
//!     assert_eq!(files::glob("**/*.md")?, ["posts/a.md"]);
//!     assert_eq!(http::send(&Request::get("https://blog.example/a"))?.status, 404);
//!     assert_eq!(git::remote_ref(".", "origin", "refs/heads/main")?, None);
//!     Ok::<(), donegate_probe::Error>(())
//! })?;
//! # Ok::<(), donegate_probe::Error>(())
//! ```
//!
//! A request that it has no answer to panics. It has no grants and no limits, and
//! `std::fs` does not see its files: `donegate probe test` tries those.

pub(crate) mod calls;
mod files;

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use serde::de::DeserializeOwned;

use self::{calls::Handlers, files::Files};
use crate::{
    Finding, Result,
    http::{Request, Response},
    process::{Command, Exit, Output},
    sql::{Table, Value},
};

thread_local! {
    static CURRENT: RefCell<Option<Rc<Fake>>> = const { RefCell::new(None) };
}

/// Answers for a probe's requests. Each `on_` method answers one function of the WIT in your own way.
#[derive(Clone)]
#[must_use]
pub struct Fake {
    files: Files,
    responses: BTreeMap<String, Response>,
    rows: BTreeMap<String, Vec<Vec<Value>>>,
    outputs: BTreeMap<Vec<String>, Output>,
    handlers: Handlers,
}

impl Fake {
    /// A host with no files.
    pub fn new() -> Self {
        let empty = Self {
            files: Files::default(),
            responses: BTreeMap::new(),
            rows: BTreeMap::new(),
            outputs: BTreeMap::new(),
            handlers: Handlers::default(),
        };
        empty
            .on_read(|path| current().files.read(path, 0, u64::MAX))
            .on_read_range(|path, offset, length| current().files.read(path, offset, length))
            .on_stat(|path| current().files.stat(path))
            .on_glob(|pattern, filter| current().files.glob(pattern, filter))
            .on_send(|request| Ok(current().response(request)))
            .on_send_all(|requests| requests.iter().map(calls::http::send).collect())
            .on_allowed(|_| true)
            .on_query(|_, statement, _| Ok(current().table(statement)))
            .on_run(|command| Ok(current().output(command)))
            .on_run_in_copy(|command, _| calls::process::run(command))
            .on_run_script(|command, _| Ok((calls::process::run(command)?, Vec::new())))
    }

    /// Adds a file.
    pub fn file(mut self, path: &str, content: impl Into<Vec<u8>>) -> Self {
        self.files.add(path, content.into());
        self
    }

    /// Answers a URL, or with `"POST URL"` one method of it.
    pub fn http(mut self, url: &str, status: u16, body: impl Into<Vec<u8>>) -> Self {
        self.responses.insert(url.into(), Response { status, headers: Vec::new(), body: body.into() });
        self
    }

    /// Answers a statement, in any database.
    pub fn sql(mut self, statement: &str, rows: Vec<Vec<Value>>) -> Self {
        self.rows.insert(statement.into(), rows);
        self
    }

    /// Answers a command with its exit code and its standard output.
    pub fn command(mut self, argv: &[&str], code: i32, output: impl Into<Vec<u8>>) -> Self {
        let stdout = output.into();
        let output =
            Output { exit: Exit::Code(code), merged: stdout.clone(), stdout, stderr: Vec::new(), truncated: false };
        self.outputs.insert(Command::new(argv.iter().copied()).argv, output);
        self
    }

    /// Runs a probe with options in JSON, as the host would.
    ///
    /// # Errors
    /// The probe's own, and `Invalid` for options that it does not take.
    pub fn check<Options: DeserializeOwned>(
        &self,
        probe: fn(Options) -> Result<Vec<Finding>>,
        options: &str,
    ) -> Result<Vec<Finding>> {
        self.call(|| crate::glue::check(options, probe))
    }

    /// Runs any code with this as its thread's host.
    pub fn call<T>(&self, code: impl FnOnce() -> T) -> T {
        let _earlier = Restore(CURRENT.replace(Some(Rc::new(self.clone()))));
        code()
    }

    fn response(&self, Request { method, url, .. }: &Request) -> Response {
        let line = format!("{method} {url}");
        let found = self.responses.get(&line).or(self.responses.get(url));
        found.cloned().unwrap_or_else(|| unanswered(&line, "http"))
    }

    fn table(&self, statement: &str) -> Table {
        let rows = self.rows.get(statement).cloned();
        Table { columns: Vec::new(), rows: rows.unwrap_or_else(|| unanswered(statement, "sql")) }
    }

    fn output(&self, Command { argv, .. }: &Command) -> Output {
        self.outputs.get(argv).cloned().unwrap_or_else(|| unanswered(&argv.join(" "), "command"))
    }
}

impl Default for Fake {
    fn default() -> Self {
        Self::new()
    }
}

/// Puts the earlier host back, after a panic too.
struct Restore(Option<Rc<Fake>>);

impl Drop for Restore {
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}

fn current() -> Rc<Fake> {
    CURRENT
        .with_borrow(Clone::clone)
        .expect("there is no host here; call the probe through `donegate_probe::fake::Fake`")
}

fn unanswered(request: &str, method: &str) -> ! {
    panic!("the fake host has no answer to `{request}`; give it one with `.{method}(…)`")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Error, files, http, process, sql, workspace};

    #[test]
    fn files_are_read_listed_and_missed_as_the_host_does_it() {
        let host = Fake::new().file("a.md", "one").file("./docs/b.md", "two").file("docs/.c.md", "").file("d.txt", "");
        host.call(|| {
            assert_eq!(files::read_range("./a.md", 1, 9).unwrap(), b"ne");
            assert_eq!(files::glob("*.md").unwrap(), ["a.md"]);
            assert_eq!(files::glob("**/*.{md,txt}").unwrap(), ["a.md", "d.txt", "docs/b.md"]);
            assert_eq!(files::glob("docs/.*").unwrap(), ["docs/.c.md"]);
            assert_eq!(files::stat("docs").unwrap().kind, files::Kind::Folder);
            assert!(matches!(files::read("docs"), Err(Error::Invalid(_))));
            assert!(matches!(files::read("doc"), Err(Error::NotFound(_))));
        });
    }

    #[test]
    fn each_kind_of_request_gets_its_answer() {
        let host = Fake::new()
            .http("https://a.example/", 200, "")
            .http("POST https://a.example/", 405, "")
            .sql("SELECT 1", vec![vec![Value::Integer(1)]])
            .command(&["make", "test"], 2, "no rule");
        host.call(|| {
            let get = Request::get("https://a.example/");
            let answers = http::send_all(&[get.clone(), Request { method: "POST".into(), ..get }]);
            assert_eq!(Vec::from_iter(answers.into_iter().map(|answer| answer.unwrap().status)), [200, 405]);
            assert_eq!(sql::query("a.db", "SELECT 1", &[]).unwrap().rows, [[Value::Integer(1)]]);
            assert_eq!(process::run(&Command::new(["make", "test"])).unwrap().summary(), "exit 2\nno rule");
        });
    }

    #[test]
    #[should_panic = "no answer to `workspace::recall`; give it one with `.on_workspace_recall(…)`"]
    fn a_request_with_no_answer_fails_the_test() {
        let _ = Fake::new().call(|| workspace::recall("key"));
    }
}
