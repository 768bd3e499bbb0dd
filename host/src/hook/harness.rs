//! All that we know about each harness. No other module tells one from another.

use std::{path::Path, time::Duration};

use serde_json::{Value, json};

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

const HALF_A_MINUTE: Duration = Duration::from_secs(30);
const TEN_MINUTES: Duration = Duration::from_secs(600);
const IN_A_SUBFOLDER: &str = "started in a subfolder, it does not read the project's settings; \
                              start it at the top, or install with --user";
const RUNS_CLAUDE_HOOKS: &str =
    "it also runs hooks from Claude Code's settings, so install only one of the two";

static CLAUDE: Profile = Profile {
    project_folder: Some(".claude"),
    user_folder: ".claude",
    moved_by: Some("CLAUDE_CONFIG_DIR"),
    file: "settings.json",
    local_file: Some("settings.local.json"),
    syntax: Syntax::Json,
    event: "Stop",
    start_event: "UserPromptSubmit",
    subagent_events: Some(["SubagentStart", "SubagentStop"]),
    entry: grouped_entry,
    timeout_units_per_second: 1,
    default_timeout: TEN_MINUTES,
    install_timeout: TEN_MINUTES,
    mark: Mark::AnyEvent,
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    no_claim: &[("permission_mode", "plan")],
    last_block: None,
    joins_answers: false,
    logged_answer: None,
    sample: |cwd| json!({ "hook_event_name": "Stop", "session_id": "doctor", "cwd": cwd }),
    reply: Reply::Decision,
    takes_exit_code: true,
    silent_skips: &[
        "after 8 blocks with no work between them, it lets the agent stop",
        "`claude --bare` skips every hook",
        IN_A_SUBFOLDER,
    ],
};

static CODEX: Profile = Profile {
    project_folder: Some(".codex"),
    user_folder: ".codex",
    moved_by: Some("CODEX_HOME"),
    file: "hooks.json",
    local_file: None,
    syntax: Syntax::Json,
    event: "Stop",
    start_event: "UserPromptSubmit",
    subagent_events: Some(["SubagentStart", "SubagentStop"]),
    entry: grouped_entry,
    timeout_units_per_second: 1,
    default_timeout: TEN_MINUTES,
    install_timeout: TEN_MINUTES,
    mark: Mark::Key("turn_id"),
    project_variable: None,
    no_claim: &[("permission_mode", "plan")],
    last_block: None,
    joins_answers: false,
    logged_answer: None,
    sample: |cwd| {
        json!({
            "hook_event_name": "Stop",
            "session_id": "doctor",
            "turn_id": "1",
            "cwd": cwd,
        })
    },
    reply: Reply::Decision,
    takes_exit_code: true,
    silent_skips: &["it skips the hook until you approve it in /hooks, \
                     and again whenever its command line changes"],
};

static GEMINI: Profile = Profile {
    project_folder: Some(".gemini"),
    user_folder: ".gemini",
    moved_by: None,
    file: "settings.json",
    local_file: None,
    syntax: Syntax::JsonWithComments,
    event: "AfterAgent",
    start_event: "BeforeAgent",
    subagent_events: None,
    entry: |command, timeout| {
        let mut entry = grouped_entry(command, timeout);
        entry["hooks"][0]["name"] = "donegate".into();
        // In CI it strips a hook's environment, but for what the settings name.
        for name in [
            "DONEGATE_HOME",
            "DONEGATE_TOKEN",
            "XDG_STATE_HOME",
            "XDG_CACHE_HOME",
        ] {
            entry["hooks"][0]["env"][name] = format!("${{{name}:-}}").into();
        }
        entry
    },
    timeout_units_per_second: 1000,
    default_timeout: Duration::from_secs(60),
    install_timeout: TEN_MINUTES,
    mark: Mark::OwnEvent,
    project_variable: Some("GEMINI_PROJECT_DIR"),
    no_claim: &[],
    last_block: None,
    joins_answers: true,
    logged_answer: Some(LoggedAnswer {
        kind: "gemini",
        text: "/content",
    }),
    sample: |cwd| json!({ "hook_event_name": "AfterAgent", "session_id": "doctor", "cwd": cwd }),
    reply: Reply::Decision,
    takes_exit_code: true,
    silent_skips: &[
        "it skips the hook in an untrusted folder; trust this one",
        IN_A_SUBFOLDER,
        "with GITHUB_SHA set, it hides from the hook any variable that the hook's `env` \
         does not name, such as a check's token",
    ],
};

static HERMES: Profile = Profile {
    project_folder: None,
    user_folder: ".hermes",
    moved_by: Some("HERMES_HOME"),
    file: "config.yaml",
    local_file: None,
    syntax: Syntax::Yaml,
    event: "pre_verify",
    start_event: "pre_llm_call",
    subagent_events: None,
    entry: plain_entry,
    timeout_units_per_second: 1,
    default_timeout: HALF_A_MINUTE,
    // Newer builds cut every hook off then, whatever the setting.
    install_timeout: HALF_A_MINUTE,
    mark: Mark::OwnEvent,
    project_variable: None,
    no_claim: &[],
    last_block: Some(("/extra/attempt", 2)),
    joins_answers: false,
    logged_answer: None,
    sample: |cwd| json!({ "hook_event_name": "pre_verify", "session_id": "doctor", "cwd": cwd }),
    reply: Reply::Decision,
    takes_exit_code: false,
    silent_skips: &[
        "it skips the hook unless you accept it, or start it with --accept-hooks",
        "it skips the hook on any turn with no write_file or patch, \
         so a push-only turn is never gated",
        "after 3 blocks it lets the agent stop",
        "newer builds cut a hook off at 30 seconds, whatever its timeout",
    ],
};

static CURSOR: Profile = Profile {
    project_folder: Some(".cursor"),
    user_folder: ".cursor",
    moved_by: None,
    file: "hooks.json",
    local_file: None,
    syntax: Syntax::VersionedJson,
    event: "stop",
    start_event: "beforeSubmitPrompt",
    subagent_events: None,
    entry: plain_entry,
    timeout_units_per_second: 1,
    default_timeout: HALF_A_MINUTE,
    install_timeout: TEN_MINUTES,
    mark: Mark::Key("cursor_version"),
    project_variable: None,
    no_claim: &[("status", "aborted"), ("status", "error")],
    last_block: Some(("/loop_count", 4)),
    joins_answers: false,
    logged_answer: None,
    sample: |root| {
        json!({
            "hook_event_name": "stop",
            "cursor_version": "1",
            "conversation_id": "doctor",
            "status": "completed",
            "workspace_roots": [root],
        })
    },
    reply: Reply::FollowUp,
    takes_exit_code: false,
    silent_skips: &[
        "`cursor-agent -p` never runs the hook",
        "after 5 blocks it lets the agent stop",
        RUNS_CLAUDE_HOOKS,
    ],
};

static COPILOT: Profile = Profile {
    project_folder: Some(".github"),
    user_folder: ".copilot",
    moved_by: Some("COPILOT_HOME"),
    file: "hooks/donegate.json",
    local_file: None,
    syntax: Syntax::VersionedJson,
    event: "agentStop",
    start_event: "userPromptSubmitted",
    subagent_events: None,
    entry: |command, timeout| json!({ "type": "command", "bash": command, "timeoutSec": timeout }),
    timeout_units_per_second: 1,
    default_timeout: HALF_A_MINUTE,
    install_timeout: TEN_MINUTES,
    mark: Mark::Key("sessionId"),
    project_variable: None,
    no_claim: &[],
    last_block: None,
    joins_answers: false,
    logged_answer: Some(LoggedAnswer {
        kind: "assistant.message",
        text: "/data/content",
    }),
    sample: |cwd| json!({ "sessionId": "doctor", "cwd": cwd }),
    reply: Reply::Decision,
    takes_exit_code: false,
    silent_skips: &[
        "`copilot -p` in an untrusted folder loads no hook of the repository; trust this one, \
         or set GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true",
        "after 8 blocks it lets the agent stop",
        RUNS_CLAUDE_HOOKS,
    ],
};

static OPENHANDS: Profile = Profile {
    project_folder: Some(".openhands"),
    user_folder: ".openhands",
    moved_by: None,
    file: "hooks.json",
    local_file: None,
    syntax: Syntax::HooksOnlyJson,
    event: "Stop",
    start_event: "UserPromptSubmit",
    subagent_events: None,
    entry: grouped_entry,
    timeout_units_per_second: 1,
    default_timeout: Duration::from_secs(60),
    install_timeout: TEN_MINUTES,
    mark: Mark::Key("event_type"),
    project_variable: Some("OPENHANDS_PROJECT_DIR"),
    no_claim: &[],
    last_block: None,
    joins_answers: false,
    logged_answer: None,
    sample: |cwd| json!({ "event_type": "Stop", "session_id": "doctor", "working_dir": cwd }),
    reply: Reply::Denial,
    takes_exit_code: true,
    silent_skips: &[
        "it runs the hook inside its sandbox, which needs donegate and the approval too",
        "it reads the user's hooks only in a project that has none",
    ],
};

fn plain_entry(command: &str, timeout: u64) -> Value {
    json!({ "command": command, "timeout": timeout })
}

fn grouped_entry(command: &str, timeout: u64) -> Value {
    json!({ "hooks": [{ "type": "command", "command": command, "timeout": timeout }] })
}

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
