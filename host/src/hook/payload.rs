//! What a harness says when its agent wants to stop.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, Read},
    path::PathBuf,
};

use regex::Regex;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{
    Harness,
    harness::{ANSWER, CONVERSATION, EXIT_CODE_EVENTS, LOG},
};
use crate::contract::{TURN_ANSWER, TURN_LOG};

const MAX_PAYLOAD: u64 = 64 << 20;

#[derive(Clone)]
pub(super) struct Stop {
    pub harness: Option<Harness>,
    /// False when the user ended the turn, and the agent claims nothing.
    pub is_claim: bool,
    pub needs_exit_code: bool,
    pub conversation: String,
    /// The same for two calls about one stop, where the harness lets us tell.
    pub occasion: Option<String>,
    /// Where to look for the contract, in order.
    pub folders: Vec<PathBuf>,
    /// The values of the `turn.` variables.
    pub turn: BTreeMap<String, String>,
}

impl Default for Stop {
    fn default() -> Self {
        Self::new(&Value::Null)
    }
}

impl Stop {
    fn new(payload: &Value) -> Self {
        let harness = Harness::of_payload(payload);
        let folders = folders(payload, harness);
        let conversation = match first(payload, CONVERSATION) {
            Some(id) => id.into(),
            None => format!("{folders:?}"),
        };
        let agent = first(payload, &["/agent_id"]).unwrap_or_default();
        let ended_early = harness.map_or(&[][..], |harness| harness.profile().ended_early);
        let turn = [(TURN_LOG, LOG), (TURN_ANSWER, ANSWER)]
            .into_iter()
            .filter_map(|(name, pointers)| Some((name.into(), first(payload, pointers)?.into())));
        Self {
            harness,
            is_claim: !ended_early
                .iter()
                .any(|status| payload["status"] == *status),
            needs_exit_code: EXIT_CODE_EVENTS
                .iter()
                .any(|event| payload["hook_event_name"] == *event),
            conversation: format!("{conversation} {agent}"),
            occasion: occasion(payload),
            folders: folders
                .iter()
                .filter_map(|folder| std::path::absolute(folder).ok())
                .collect(),
            turn: turn.collect(),
        }
    }
}

/// The first of these fields that has text in it.
fn first<'a>(payload: &'a Value, pointers: &[&str]) -> Option<&'a str> {
    let mut texts = pointers
        .iter()
        .filter_map(|pointer| payload.pointer(pointer)?.as_str());
    texts.find(|text| !text.is_empty())
}

fn occasion(payload: &Value) -> Option<String> {
    let generation = first(payload, &["/generation_id"])?;
    Some(format!("{generation} {}", payload["loop_count"].as_u64()?))
}

/// The agent can change `cwd`, and not the project's folder. Our own folder is the last resort.
fn folders(payload: &Value, harness: Option<Harness>) -> Vec<PathBuf> {
    let project = harness.and_then(|harness| std::env::var_os(harness.profile().project_variable?));
    let mut folders = Vec::from_iter(project.map(PathBuf::from));
    folders.extend(first(payload, &["/cwd"]).map(PathBuf::from));
    let roots = payload["workspace_roots"].as_array().into_iter().flatten();
    folders.extend(roots.filter_map(Value::as_str).map(PathBuf::from));
    if !folders.iter().any(|folder| folder.is_dir()) {
        folders.extend(std::env::current_dir());
    }
    folders
}

/// Reads one JSON value, and does not wait for standard input to close.
pub(super) fn read() -> Result<Option<Stop>, String> {
    let Some(bytes) = read_value().map_err(|error| error.to_string())? else {
        return Ok(None);
    };
    let text = String::from_utf8_lossy(&bytes);
    match serde_json::from_str(&text).or_else(|_| serde_json::from_str(&without_halves(&text))) {
        Ok(payload @ Value::Object(_)) => Ok(Some(Stop::new(&payload))),
        Ok(_) => Err("it is not a JSON object".into()),
        Err(error) => Err(error.to_string()),
    }
}

fn read_value() -> io::Result<Option<Vec<u8>>> {
    let mut input = io::stdin().lock();
    for byte in "\u{FEFF}".bytes() {
        if input.fill_buf()?.first() == Some(&byte) {
            input.consume(1);
        }
    }
    let mut seen = Vec::new();
    let tee = Tee {
        input: input.take(MAX_PAYLOAD),
        seen: &mut seen,
    };
    // Skipping the value finds its end, whatever half characters its strings hold.
    let value = serde_json::Deserializer::from_reader(tee)
        .into_iter::<IgnoredAny>()
        .next();
    Ok(value.transpose()?.map(|_| seen))
}

/// JavaScript may cut a string between the two halves of a character.
fn without_halves(json: &str) -> String {
    let half = Regex::new(r"(?i)\\ud[89a-f][0-9a-f]{2}").expect("the regex is valid");
    half.replace_all(json, r"\ufffd").into_owned()
}

struct Tee<'a, R> {
    input: R,
    seen: &'a mut Vec<u8>,
}

impl<R: Read> Read for Tee<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.seen.extend_from_slice(&buffer[..length]);
        Ok(length)
    }
}
