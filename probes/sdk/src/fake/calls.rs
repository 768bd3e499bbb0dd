//! The WIT's functions in a native build. Each leads to the thread's fake.

use std::rc::Rc;

use super::{Fake, current, unanswered};
use crate::{
    Result,
    bindings::donegate::probe::{
        self as real,
        files::{Filter, Metadata},
        git::{Destination, Entry, Parts, Revision},
        http::{Request, Response},
        process::{Checkout, Command, HiddenFailure, Output},
        sql::{Parameter, Table},
        workspace::{Comparison, Outcome, Trial},
    },
};

macro_rules! calls {
    ($($module:ident { $($on:ident = $name:ident($($argument:ident: $kind:ty),*) $(-> $answer:ty)?;)* })*) => {
        #[derive(Clone, Default)]
        pub(super) struct Handlers {
            $($($on: Option<Rc<dyn Fn($($kind),*) $(-> $answer)?>>,)*)*
        }

        impl Fake {$($(
            #[doc = concat!("Answers `", stringify!($module), "::", stringify!($name), "`.")]
            pub fn $on(mut self, answer: impl Fn($($kind),*) $(-> $answer)? + 'static) -> Self {
                self.handlers.$on = Some(Rc::new(answer));
                self
            }
        )*)*}

        $(pub mod $module {
            use super::*;
            $(
                // Code that compiles against the fake compiles against the host.
                const _: fn($($kind),*) $(-> $answer)? = real::$module::$name;

                #[doc = concat!("`", stringify!($name), "` of the WIT.")]
                pub fn $name($($argument: $kind),*) $(-> $answer)? {
                    match &current().handlers.$on {
                        Some(answer) => answer($($argument),*),
                        None => unanswered(concat!(stringify!($module), "::", stringify!($name)), stringify!($on)),
                    }
                }
            )*
        })*
    };
}

calls! {
    files {
        on_read = read(path: &str) -> Result<Vec<u8>>;
        on_read_range = read_range(path: &str, offset: u64, length: u64) -> Result<Vec<u8>>;
        on_stat = stat(path: &str) -> Result<Metadata>;
        on_glob = glob(pattern: &str, filter: &Filter) -> Result<Vec<String>>;
    }
    http {
        on_send = send(request: &Request) -> Result<Response>;
        on_send_all = send_all(requests: &[Request]) -> Vec<Result<Response>>;
        on_allowed = allowed(url: &str) -> bool;
    }
    git {
        on_git_resolve = resolve(repo: &str, revision: &str) -> Result<Revision>;
        on_git_destinations = destinations(repo: &str, remote: Option<&str>) -> Result<Vec<Destination>>;
        on_git_missing_parts = missing_parts(repo: &str, remote: &str, commit: &str, parts: Parts) -> Result<Vec<String>>;
        on_git_remote_url = remote_url(repo: &str, remote: &str) -> Result<String>;
        on_git_remote_ref = remote_ref(repo: &str, remote: &str, name: &str) -> Result<Option<String>>;
        on_git_remote_contains =
            remote_contains(repo: &str, remote: &str, name: &str, tip: &str, commit: &str) -> Result<bool>;
        on_git_changes = changes(repo: &str, ignore: &[String]) -> Result<Vec<Entry>>;
        on_git_compare = compare(repo: &str, commit: &str, path: &str) -> Result<Vec<Entry>>;
    }
    sql {
        on_query = query(database: &str, statement: &str, parameters: &[Parameter]) -> Result<Table>;
    }
    process {
        on_run = run(command: &Command) -> Result<Output>;
        on_run_in_copy = run_in_copy(command: &Command, checkout: &Checkout) -> Result<Output>;
        on_run_script = run_script(command: &Command, checkout: Option<&Checkout>) -> Result<(Output, Vec<HiddenFailure>)>;
        on_watch = watch(patterns: &[String]) -> Result<u64>;
    }
    workspace {
        on_workspace_compare = compare(fallback: Option<&str>) -> Result<Comparison>;
        on_workspace_hold_base = hold_base();
        on_workspace_read = read(tree: Option<&str>, paths: &[String]) -> Result<Vec<Option<Vec<u8>>>>;
        on_workspace_run = run(trial: &Trial) -> Result<Outcome>;
        on_workspace_remember = remember(key: &str, note: &str) -> Result<()>;
        on_workspace_recall = recall(key: &str) -> Result<Option<String>>;
    }
    review {
        on_review = request(question: &str);
    }
}

pub mod console {
    pub fn log(line: &str) {
        println!("{line}");
    }
}
