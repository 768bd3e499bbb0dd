//! Each harness's settings, payload and reply.

use std::time::Duration;

use serde_json::{Value, json};

use super::{LoggedAnswer, Mark, Profile, Reply, Syntax};

pub(super) const HALF_A_MINUTE: Duration = Duration::from_secs(30);
const TEN_MINUTES: Duration = Duration::from_secs(600);
const IN_A_SUBFOLDER: &str = "started in a subfolder, it does not read the project's settings; \
                              start it at the top, or install with --user";
const RUNS_CLAUDE_HOOKS: &str =
    "it also runs hooks from Claude Code's settings, so install only one of the two";

pub(super) static CLAUDE: Profile = Profile {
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

pub(super) static CODEX: Profile = Profile {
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

pub(super) static GEMINI: Profile = Profile {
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
            "DONEGATE_LEDGER",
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

pub(super) static HERMES: Profile = Profile {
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

pub(super) static CURSOR: Profile = Profile {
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

pub(super) static COPILOT: Profile = Profile {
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

pub(super) static OPENHANDS: Profile = Profile {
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
