//! What is known, before a script runs, of a command that has a mark.

use rable::Node;

use super::{
    intent::{self, Intent, Waivers},
    syntax,
};

pub(super) struct Site {
    pub fate: Fate,
    pub command: String,
    /// The last command, if it is a pipe.
    pub pipe_end: Option<String>,
    /// One for each command of a pipe, and otherwise one.
    pub counts: Vec<Counts>,
    /// One of the pipe's commands may close its input early.
    pub closes_early: bool,
    /// It is in a job, or waits for one, in a script that sends signals.
    pub may_be_killed: bool,
}

/// What the script does with a command's status.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    /// It becomes the status of what the command is in.
    Kept,
    /// Nothing looks at it.
    Dropped,
    /// By `if`, `!`, `||`, `$?` and the like.
    Tested,
    /// The script says that it may fail, as with `|| true`.
    Waived,
    /// The script reads `PIPESTATUS`, which a mark would change.
    Inspected,
}

/// When a failure that the script does not see is held against it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Counts {
    Always,
    /// Otherwise the script sees the pipe fail.
    IfPipePasses,
    IfNeverStarted,
    Never,
}

/// Who judges the output of the text that is being marked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reader {
    Check,
    /// As in `n=$(grep -r TODO . | wc -l)`. A question's "no" is then no failure.
    Variable,
    /// As in `[ $(…) = 0 ]`. The command has judged it, if its programs could start.
    Command,
}

/// What is around a command.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub intent: &'a Intent<'a>,
    pub reader: Reader,
    pub waivers: Waivers,
    /// Within a loop that waits for something to work.
    pub is_retrying: bool,
    pub is_in_job: bool,
}

impl<'a> Context<'a> {
    pub fn new(intent: &'a Intent<'a>) -> Self {
        Self {
            intent,
            reader: Reader::Check,
            waivers: Waivers::default(),
            is_retrying: false,
            is_in_job: false,
        }
    }

    pub fn may_be_killed(&self, node: &Node) -> bool {
        self.intent.kills && (self.is_in_job || syntax::runs_one_of(node, &["wait"]))
    }

    fn may_fail(&self, node: &Node) -> bool {
        self.intent.ends_in_guard(node)
            || intent::tidies(node)
            || match self.reader {
                Reader::Check => self.intent.assigns_answer(node),
                Reader::Variable => self.intent.is_question(node) || intent::hides_errors(node),
                Reader::Command => true,
            }
    }

    /// For a command on its own, or the last of a pipe.
    pub fn counts_last(&self, node: &Node) -> Counts {
        if self.waivers.lists {
            Counts::Never
        } else if self.may_fail(node) {
            Counts::IfNeverStarted
        } else {
            Counts::Always
        }
    }

    pub fn counts_before(&self, node: &Node, last: &Node) -> Counts {
        let is_expected =
            self.is_retrying || self.intent.is_question(node) || intent::hides_errors(node);
        if self.waivers.pipes {
            Counts::Never
        } else if self.may_fail(node) {
            Counts::IfNeverStarted
        } else if self.intent.is_question(last) && !is_expected {
            // In `! cat log | grep ERROR`, "no" means nothing if there is no log.
            Counts::Always
        } else {
            Counts::IfPipePasses
        }
    }
}
