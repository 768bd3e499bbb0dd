//! All that we know about each harness. No other module tells one from another.

mod profiles;

use std::{path::Path, time::Duration};

use serde_json::{Value, json};

use self::profiles::{CLAUDE, CODEX, COPILOT, CURSOR, GEMINI, HALF_A_MINUTE, HERMES, OPENHANDS};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Harness {
    #[value(alias = "claude-code")]
    Claude,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
    Hermes,
    Cursor,
    Copilot,
    #[value(name = "openhands")]
    #[strum(serialize = "openhands")]
    OpenHands,
}

pub(crate) struct Profile {
    /// Its folder in a project, unless it has only the user's settings.
    pub project_folder: Option<&'static str>,
    /// Its folder in the user's home.
    pub user_folder: &'static str,
    /// The variable that moves that folder.
    pub moved_by: Option<&'static str>,
    /// The settings, in either folder.
    pub file: &'static str,
    /// More settings in the project's folder, which we read and never write.
    pub local_file: Option<&'static str>,
    pub syntax: Syntax,
    /// The list under `hooks` that runs at a stop.
    pub event: &'static str,
    /// The list that runs as a turn begins.
    pub start_event: &'static str,
    /// The same two for a subagent: its start, then its stop.
    pub subagent_events: Option<[&'static str; 2]>,
    /// Our entry in that list, from a command and a timeout in the harness's unit.
    pub entry: fn(&str, u64) -> Value,
    pub timeout_units_per_second: u64,
    /// How long it waits for a hook when its settings do not say. Then it lets the agent stop.
    pub default_timeout: Duration,
    /// The timeout that `hook install` writes.
    pub install_timeout: Duration,

    pub mark: Mark,
    /// The variable that has the project's folder, which the agent cannot change.
    pub project_variable: Option<&'static str>,
    /// The keys and values in a payload that mean that the agent claims nothing.
    pub no_claim: &'static [(&'static str, &'static str)],
    /// Its count of blocks in a payload, and the value at which it heeds one for the last time.
    pub last_block: Option<(&'static str, u64)>,
    /// Its final answer has all the earlier ones of the turn in it.
    pub joins_answers: bool,
    pub logged_answer: Option<LoggedAnswer>,
    /// A payload that it could send, for a project in this folder.
    pub sample: fn(&Path) -> Value,
    pub reply: Reply,
    /// Whether exit code 2 blocks too, with the reason on stderr.
    pub takes_exit_code: bool,
    /// The ways in which it goes past the hook without a word.
    pub silent_skips: &'static [&'static str],
}

impl Profile {
    /// Each list that we may have an entry in.
    pub fn events(&self) -> impl Iterator<Item = &'static str> {
        [self.start_event, self.event]
            .into_iter()
            .chain(self.subagent_events.into_iter().flatten())
    }
}

/// Where its log has an answer: a record's `type`, and the place of the text in it.
pub(crate) struct LoggedAnswer {
    pub kind: &'static str,
    pub text: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Json,
    /// With `"version": 1` at the top.
    VersionedJson,
    /// With nothing beside `hooks`.
    HooksOnlyJson,
    JsonWithComments,
    Yaml,
}

/// What gives a harness's payload away.
pub(crate) enum Mark {
    /// `hook_event_name` is one of its events.
    OwnEvent,
    Key(&'static str),
    AnyEvent,
}

/// How it wants to be told to go on.
#[derive(Clone, Copy)]
pub(crate) enum Reply {
    Decision,
    Denial,
    FollowUp,
}

// Harnesses borrow each other's names, so these lists hold for all of them.

/// Where a payload has each thing. The first that has text counts.
pub(super) const CONVERSATION: &[&str] = &["/conversation_id", "/session_id", "/sessionId"];
pub(super) const SUBAGENT: &[&str] = &["/agent_id"];
pub(super) const EVENT: &[&str] = &["/hook_event_name", "/event_type"];
pub(super) const FOLDER: &[&str] = &["/cwd", "/working_dir"];
pub(super) const PROMPT: &[&str] = &["/prompt", "/message", "/extra/user_message"];
pub(super) const LOG: &[&str] = &[
    "/agent_transcript_path",
    "/transcript_path",
    "/transcriptPath",
];
pub(super) const ANSWER: &[&str] = &[
    "/last_assistant_message",
    "/prompt_response",
    "/extra/final_response",
];
/// These events take a block only as exit code 2.
pub(super) const EXIT_CODE_EVENTS: [&str; 2] = ["TaskCompleted", "TeammateIdle"];
/// Settings that switch every hook off, each with the value that does it.
pub(super) const SWITCHES: [(&str, bool); 2] =
    [("disableAllHooks", true), ("hooksConfig.enabled", false)];

impl Harness {
    /// What we go by for a harness that we do not know: the shortest of any.
    pub(super) const UNKNOWN_TIMEOUT: Duration = HALF_A_MINUTE;

    pub fn profile(self) -> &'static Profile {
        match self {
            Self::Claude => &CLAUDE,
            Self::Codex => &CODEX,
            Self::Gemini => &GEMINI,
            Self::Hermes => &HERMES,
            Self::Cursor => &CURSOR,
            Self::Copilot => &COPILOT,
            Self::OpenHands => &OPENHANDS,
        }
    }

    /// Harnesses copy each other's fields, so the most telling marks are tried first.
    pub(super) fn of_payload(payload: &Value) -> Option<Self> {
        let event = payload["hook_event_name"].as_str().unwrap_or_default();
        let order = [
            Self::OpenHands,
            Self::Gemini,
            Self::Hermes,
            Self::Cursor,
            Self::Copilot,
            Self::Codex,
            Self::Claude,
        ];
        order
            .into_iter()
            .find(|harness| match harness.profile().mark {
                Mark::OwnEvent => harness.profile().events().any(|own| own == event),
                Mark::Key(key) => payload.get(key).is_some(),
                Mark::AnyEvent => !event.is_empty(),
            })
    }
}

impl Reply {
    /// Codex drops a reply that has any key which it does not know.
    pub(super) fn block(self, reason: &str) -> Value {
        match self {
            Self::Decision => json!({ "decision": "block", "reason": reason }),
            Self::Denial => json!({ "decision": "deny", "reason": reason }),
            Self::FollowUp => json!({ "followup_message": reason }),
        }
    }

    /// The reason, if the harness would take this reply for a block.
    pub(super) fn reason(self, reply: &Value) -> Option<&str> {
        match self {
            Self::FollowUp if reply["decision"].is_null() => reply["followup_message"].as_str(),
            Self::Denial => reply["reason"]
                .as_str()
                .filter(|_| reply["decision"] == "deny"),
            _ if reply["decision"] == "block" => reply["reason"].as_str(),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    #[test]
    fn each_harness_is_known_by_its_own_sample_and_reads_its_own_reply() {
        for &harness in Harness::value_variants() {
            let profile = harness.profile();
            let sample = (profile.sample)(Path::new("/site"));
            assert_eq!(Harness::of_payload(&sample), Some(harness));
            assert_eq!(
                profile.reply.reason(&profile.reply.block("why")),
                Some("why")
            );
            assert!(profile.default_timeout >= Harness::UNKNOWN_TIMEOUT);
        }
        assert_eq!(Harness::of_payload(&json!({ "cwd": "/site" })), None);
    }
}
