//! What a harness says when its agent wants to stop.

use std::{
    io::{self, BufRead, Read},
    path::PathBuf,
};

use serde_json::Value;

use crate::harness::Harness;

const MAX_PAYLOAD: u64 = 64 << 20;

#[derive(Clone)]
pub(crate) struct Stop {
    pub harness: Option<Harness>,
    /// False when the user ended the turn, and the agent claims nothing.
    pub is_claim: bool,
    /// This event takes a block only as exit code 2.
    pub needs_exit_code: bool,
    pub conversation: String,
    /// The same for two calls about one stop, where the harness lets us tell.
    pub occasion: Option<String>,
    /// Where to look for the contract, in order.
    pub folders: Vec<PathBuf>,
    pub log: Option<String>,
    pub answer: Option<String>,
}

impl Default for Stop {
    fn default() -> Self {
        Self::from(&Value::Null)
    }
}

/// Reads one JSON value, and does not wait for standard input to close.
pub(super) fn read() -> Result<Option<Stop>, String> {
    let mut input = io::stdin().lock();
    for byte in "\u{FEFF}".bytes() {
        if input.fill_buf().map_err(|error| error.to_string())?.first() == Some(&byte) {
            input.consume(1);
        }
    }
    let mut seen = Vec::new();
    let tee = Tee {
        input: input.take(MAX_PAYLOAD),
        seen: &mut seen,
    };
    // Skipping the value finds its end, whatever half characters its strings hold.
    if serde_json::Deserializer::from_reader(tee)
        .into_iter::<serde::de::IgnoredAny>()
        .next()
        .transpose()
        .map_err(|error| error.to_string())?
        .is_none()
    {
        return Ok(None);
    }
    let text = String::from_utf8_lossy(&seen);
    let without_halves = || {
        regex::Regex::new(r"(?i)\\ud[89a-f][0-9a-f]{2}")
            .map(|half| half.replace_all(&text, r"\ufffd").into_owned())
            .unwrap_or_default()
    };
    match serde_json::from_str(&text).or_else(|_| serde_json::from_str(&without_halves())) {
        Ok(payload @ Value::Object(_)) => Ok(Some(Stop::from(&payload))),
        Ok(_) => Err("it is not a JSON object".into()),
        Err(error) => Err(error.to_string()),
    }
}

struct Tee<'a, R> {
    input: R,
    seen: &'a mut Vec<u8>,
}

impl<R: Read> Read for Tee<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input
            .read(buffer)
            .inspect(|&length| self.seen.extend_from_slice(&buffer[..length]))
    }
}

impl From<&Value> for Stop {
    fn from(payload: &Value) -> Self {
        let text = |pointers: &[&str]| {
            pointers.iter().find_map(|pointer| {
                payload
                    .pointer(pointer)?
                    .as_str()
                    .filter(|text| !text.is_empty())
                    .map(String::from)
            })
        };
        let has = |key| payload.get(key).is_some();
        let event = payload["hook_event_name"].as_str().unwrap_or_default();
        let harness = match event {
            "AfterAgent" => Some(Harness::Gemini),
            "pre_verify" => Some(Harness::Hermes),
            _ if has("cursor_version") => Some(Harness::Cursor),
            _ if has("sessionId") => Some(Harness::Copilot),
            _ if has("turn_id") => Some(Harness::Codex),
            "" => None,
            _ => Some(Harness::Claude),
        };
        // The agent can change `cwd`, and not the project's folder. Our own folder is the last resort.
        let project = match harness {
            Some(Harness::Claude) => std::env::var_os("CLAUDE_PROJECT_DIR"),
            Some(Harness::Gemini) => std::env::var_os("GEMINI_PROJECT_DIR"),
            _ => None,
        };
        let roots = payload["workspace_roots"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .map(PathBuf::from);
        let mut folders: Vec<PathBuf> = project
            .map(Into::into)
            .into_iter()
            .chain(text(&["/cwd"]).map(Into::into))
            .chain(roots)
            .collect();
        if !folders.iter().any(|folder| folder.is_dir()) {
            folders.extend(std::env::current_dir());
        }
        let conversation = text(&["/conversation_id", "/session_id", "/sessionId"])
            .unwrap_or_else(|| format!("{folders:?}"));
        Self {
            harness,
            is_claim: harness != Some(Harness::Cursor)
                || !matches!(payload["status"].as_str(), Some("aborted" | "error")),
            needs_exit_code: matches!(event, "TaskCompleted" | "TeammateIdle"),
            conversation: format!(
                "{conversation} {}",
                text(&["/agent_id"]).unwrap_or_default()
            ),
            occasion: text(&["/generation_id"])
                .zip(payload["loop_count"].as_u64())
                .map(|(generation, count)| format!("{generation} {count}")),
            folders: folders
                .into_iter()
                .filter_map(|folder| std::path::absolute(folder).ok())
                .collect(),
            log: text(&[
                "/agent_transcript_path",
                "/transcript_path",
                "/transcriptPath",
            ]),
            answer: text(&[
                "/last_assistant_message",
                "/prompt_response",
                "/extra/final_response",
            ]),
        }
    }
}
