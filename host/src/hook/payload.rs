//! What a harness says when its agent begins a turn, or wants to stop.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, BufRead, Read},
    path::{Path, PathBuf},
};

use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{
    Harness, answer,
    harness::{
        ANSWER, CONVERSATION, EVENT, EXIT_CODE_EVENTS, FOLDER, LOG, PROMPT, Profile, SUBAGENT,
    },
    objection::CANNOT_CONFIRM,
};
use crate::{
    contract::{TURN_ANSWER, TURN_LOG},
    system::WorkTree,
    text::units::show_size,
    turn::{Caller, Turn},
    work::turn::Opener,
};

pub(super) const MAX_PAYLOAD: u64 = 64 << 20;

#[derive(Clone)]
pub(crate) struct Stop {
    pub harness: Option<Harness>,
    pub moment: Moment,
    /// For the start of a turn.
    pub opener: Opener,
    /// The harness lets the agent go after this block.
    pub is_last_block: bool,
    pub needs_exit_code: bool,
    conversation: Option<String>,
    subagent: Option<String>,
    /// The same for two calls about one stop, where the harness lets us tell.
    pub occasion: Option<String>,
    /// Where to look for the contract, in order.
    pub folders: Vec<PathBuf>,
    log: Option<String>,
    answer: Option<String>,
}

#[derive(Clone, Copy)]
pub(crate) enum Moment {
    Start,
    /// The agent says that it has finished.
    Claim,
    /// It has stopped until a subagent is back.
    Waiting,
    /// It is only planning, or the user ended the turn.
    NoClaim,
}

impl Default for Stop {
    fn default() -> Self {
        Self::new(&Value::Null)
    }
}

impl Stop {
    pub fn new(payload: &Value) -> Self {
        let harness = Harness::of_payload(payload);
        let profile = harness.map(Harness::profile);
        let text = |pointers| first(payload, pointers).map(String::from);
        Self {
            harness,
            moment: profile.map_or(Moment::Claim, |profile| moment(payload, profile)),
            opener: opener(payload),
            is_last_block: profile.is_some_and(|profile| is_last_block(payload, profile)),
            needs_exit_code: EXIT_CODE_EVENTS
                .iter()
                .any(|event| payload["hook_event_name"] == *event),
            conversation: text(CONVERSATION),
            subagent: text(SUBAGENT),
            occasion: occasion(payload),
            folders: folders(payload, profile)
                .iter()
                .filter_map(|folder| std::path::absolute(folder).ok())
                .collect(),
            log: text(LOG),
            answer: text(ANSWER),
        }
    }

    /// Tells this agent from any other.
    pub fn key(&self) -> String {
        self.key_of(self.subagent.as_deref())
    }

    /// For a subagent, that of the agent which started it.
    pub fn parent_key(&self) -> Option<String> {
        self.subagent.as_ref().map(|_| self.key_of(None))
    }

    fn key_of(&self, subagent: Option<&str>) -> String {
        let conversation = self
            .conversation
            .clone()
            .unwrap_or_else(|| format!("{:?}", self.folders));
        format!("{conversation} {}", subagent.unwrap_or_default())
    }

    pub fn caller(&self) -> Caller {
        Caller {
            harness: self.harness.map(|harness| harness.to_string()),
            conversation: self.conversation.clone(),
            is_agent: true,
            turn: None,
        }
    }

    /// The values of the `turn.` variables.
    pub fn variables(&self, turn: Option<&Turn>) -> BTreeMap<String, String> {
        let logged = || {
            let place = self.harness?.profile().logged_answer.as_ref()?;
            answer::from_log(self.log.as_ref()?, place)
        };
        let answer = match self.joined_answer() {
            Some(joined) => {
                let earlier = turn.map_or("", |turn| &turn.answered);
                Some(answer::last_of(joined, earlier, logged().as_deref()).into())
            }
            None => self.answer.clone().or_else(logged),
        };
        let values = [(TURN_LOG, self.log.clone()), (TURN_ANSWER, answer)];
        values
            .into_iter()
            .filter_map(|(name, value)| Some((name.into(), value?)))
            .collect()
    }

    /// Every answer of the turn so far, from a harness that sends them so.
    pub fn joined_answer(&self) -> Option<&str> {
        self.answer.as_deref().filter(|_| {
            self.harness
                .is_some_and(|harness| harness.profile().joins_answers)
        })
    }
}

/// A harness wraps its own prompts in a tag, or passes our reason on as one.
fn opener(payload: &Value) -> Opener {
    if first(payload, SUBAGENT).is_some() {
        return Opener::Parent;
    }
    let is_typed = first(payload, PROMPT).is_some_and(|prompt| {
        !prompt.starts_with('<')
            && !prompt.contains("donegate: `")
            && !prompt.contains(CANNOT_CONFIRM)
    });
    if is_typed {
        Opener::User
    } else {
        Opener::Harness
    }
}

fn moment(payload: &Value, profile: &Profile) -> Moment {
    let event = first(payload, EVENT).unwrap_or_default();
    let is_start = event == profile.start_event
        || profile
            .subagent_events
            .is_some_and(|[start, _]| event == start);
    // A running shell is no excuse: a dev server never ends.
    let mut tasks = payload["background_tasks"].as_array().into_iter().flatten();
    let awaits_subagent = tasks.any(|task| {
        task["type"] == "subagent"
            && ["running", "pending"].contains(&task["status"].as_str().unwrap_or("running"))
    });
    if is_start {
        Moment::Start
    } else if awaits_subagent && event == profile.event {
        Moment::Waiting
    } else if profile
        .no_claim
        .iter()
        .any(|(key, value)| payload[key] == *value)
    {
        Moment::NoClaim
    } else {
        Moment::Claim
    }
}

fn is_last_block(payload: &Value, profile: &Profile) -> bool {
    let Some((counter, last)) = profile.last_block else {
        return false;
    };
    let blocks = payload.pointer(counter).and_then(Value::as_u64);
    blocks.is_some_and(|blocks| blocks >= last)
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
fn folders(payload: &Value, profile: Option<&Profile>) -> Vec<PathBuf> {
    let current = first(payload, FOLDER).map(PathBuf::from);
    let project = profile.and_then(|profile| project_folder(profile, current.as_deref()));
    let mut folders = Vec::from_iter(project.into_iter().chain(current.clone()));
    folders.extend(listed(payload, "/workspace_roots").map(PathBuf::from));
    let current = current.unwrap_or_default();
    let edited: BTreeSet<PathBuf> = listed(payload, "/extra/changed_paths")
        .filter_map(|path| current.join(path).parent().map(PathBuf::from))
        .collect();
    folders.extend(edited);
    if !folders.iter().any(|folder| folder.is_dir()) {
        folders.extend(std::env::current_dir());
    }
    folders
}

/// For an agent in a worktree, the harness still names the main checkout.
fn project_folder(profile: &Profile, current: Option<&Path>) -> Option<PathBuf> {
    let project = PathBuf::from(std::env::var_os(profile.project_variable?)?);
    if let Some(main) = WorkTree::find(&project)
        && let Some(own) = current.and_then(WorkTree::find)
        && main.is_beside(&own)
    {
        return main.counterpart(&project.canonicalize().ok()?, &own);
    }
    Some(project)
}

/// The texts in a field that is a list.
fn listed<'a>(payload: &'a Value, pointer: &str) -> impl Iterator<Item = &'a str> {
    let items = payload.pointer(pointer).and_then(Value::as_array);
    items.into_iter().flatten().filter_map(Value::as_str)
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
    if seen.len() as u64 == MAX_PAYLOAD {
        let limit = show_size(MAX_PAYLOAD);
        return Err(io::Error::other(format!("it is over the limit of {limit}")));
    }
    Ok(value.transpose()?.map(|_| seen))
}

/// JavaScript may cut a string between the two halves of a character.
pub(crate) fn without_halves(json: &str) -> String {
    // An escaped backslash and a whole pair are captured, and stay.
    let pattern = r"(?i)(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}";
    let escapes = Regex::new(pattern).expect("the regex is valid");
    let mended = escapes.replace_all(json, |found: &Captures<'_>| {
        found
            .get(1)
            .map_or(r"\ufffd", |kept| kept.as_str())
            .to_owned()
    });
    mended.into_owned()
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

#[cfg(test)]
mod tests {
    use super::without_halves;

    #[test]
    fn only_a_lone_half_is_replaced() {
        for (json, wanted) in [
            (r"\ud83d\ude80 \ud83d", r"\ud83d\ude80 \ufffd"),
            (r"\uDE80\uD83D\uD83D\uDE80", r"\ufffd\ufffd\uD83D\uDE80"),
            (r"\\ud83d\ude80", r"\\ud83d\ufffd"),
        ] {
            assert_eq!(without_halves(json), wanted);
        }
    }
}
