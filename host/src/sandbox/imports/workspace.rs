//! The imports of `workspace` and `review`.

use super::{Answered, git::entries};
use crate::{
    record::{
        request::{Command, Request},
        workspace::{self as data, Bytes, Content, Query},
    },
    sandbox::{
        bindings::donegate::probe::{review, workspace},
        run::Guest,
    },
};

impl workspace::Host for Guest {
    async fn compare(&mut self, fallback: Option<String>) -> Answered<workspace::Comparison> {
        let broker = self.broker.clone();
        let request = Query::Compare { fallback }.into();
        self.ask(request, |answer: data::Comparison| {
            broker.note_base(&answer.base);
            workspace::Comparison {
                base: answer.base.commit,
                source: answer.base.source.to_string(),
                base_tree: answer.base.tree,
                work_tree: answer.work_tree,
                folder: answer.folder,
                files: answer.files,
                changes: entries(answer.changes),
                newly_ignored: answer.newly_ignored,
            }
        })
        .await
    }

    async fn hold_base(&mut self) -> wasmtime::Result<()> {
        self.broker.hold_base();
        Ok(())
    }

    async fn read(
        &mut self,
        tree: Option<String>,
        paths: Vec<String>,
    ) -> Answered<Vec<Option<Vec<u8>>>> {
        self.ask(
            Query::Read { tree, paths }.into(),
            |files: Vec<Option<Bytes>>| files.into_iter().map(|file| Some(file?.0)).collect(),
        )
        .await
    }

    async fn run(&mut self, trial: workspace::Trial) -> Answered<workspace::Outcome> {
        let helpers = trial.helpers.into_iter();
        let trial = data::Trial {
            command: Command {
                observed: trial.as_script,
                ..trial.command.into()
            },
            tree: trial.tree,
            edits: trial.edits.into_iter().map(Into::into).collect(),
            helpers: helpers
                .map(|(name, text)| (name, Content::new(text)))
                .collect(),
            reports: trial.reports,
        };
        self.ask(Query::Run(trial).into(), |mut tried: data::Tried| {
            let hidden = tried.output.hidden_failures.drain(..);
            workspace::Outcome {
                hidden_failures: hidden.map(Into::into).collect(),
                output: tried.output.into(),
                copy: tried.copy,
                reports: tried.reports.into_iter().map(|report| report.0).collect(),
            }
        })
        .await
    }

    async fn remember(&mut self, key: String, note: String) -> Answered<()> {
        let note = Content::new(note);
        self.ask(Query::Remember { key, note }.into(), |()| ())
            .await
    }

    async fn recall(&mut self, key: String) -> Answered<Option<String>> {
        self.ask(Query::Recall { key }.into(), |note| note).await
    }
}

impl review::Host for Guest {
    async fn request(&mut self, question: String) -> wasmtime::Result<()> {
        self.broker.note_question(question);
        Ok(())
    }
}

impl From<Query> for Request {
    fn from(query: Query) -> Self {
        Self::Workspace { query }
    }
}

impl From<workspace::Edit> for data::Edit {
    fn from(edit: workspace::Edit) -> Self {
        match edit {
            workspace::Edit::Restore(path) => Self::Restore(path),
            workspace::Edit::Remove(path) => Self::Remove(path),
            workspace::Edit::Link(path) => Self::Link(path),
            workspace::Edit::Write((path, bytes)) => Self::Write(path, Content::new(bytes)),
            workspace::Edit::Append((path, bytes)) => Self::Append(path, Content::new(bytes)),
        }
    }
}
