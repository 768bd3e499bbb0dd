//! Reads an agent's tool-call log, for `quotes` and `tool-log`.
//!
//! The formats are unstable, so each record is recognised by its shape, and one
//! of no known shape is skipped.

mod chat;
mod claude;
mod codex;
mod gemini;

use std::{collections::HashMap, sync::LazyLock};

use donegate_probe::{Error, Result, files, text};
use regex::{Captures, Regex};
use serde_json::Value;

#[derive(Default)]
pub struct Log {
    pub calls: Vec<Call>,
    /// The last thing that the agent said.
    pub answer: Option<Answer>,
    /// Records that repeat an id describe one call.
    ids: HashMap<String, usize>,
    recognised: bool,
}

pub struct Answer {
    pub text: String,
    /// How many calls came before it.
    pub after_calls: usize,
}

#[derive(Default)]
pub struct Call {
    pub tool: String,
    pub arguments: Value,
    /// `None` while no result is on record.
    pub result: Option<String>,
    pub failed: bool,
}

impl Call {
    pub fn succeeded(&self) -> bool {
        self.result.is_some() && !self.failed
    }

    /// Every string in the arguments.
    pub fn argument_strings(&self) -> Vec<&str> {
        strings(&self.arguments)
    }
}

impl Log {
    pub fn read(path: &str) -> Result<Self> {
        let bytes = files::read(path)?;
        // A torn last line may end in the middle of a character.
        let text = match bytes.first() {
            Some(b'{' | b'[') if bytes.get(1) != Some(&0) => {
                String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
            }
            _ => text::decode(bytes).map_err(|why| Error::Invalid(format!("{path}: {why}")))?,
        };
        Self::parse(&text).map_err(|why| Error::Invalid(format!("{path}: {why}")))
    }

    fn parse(text: &str) -> std::result::Result<Self, String> {
        let mut log = Self::default();
        if let Ok(whole) = serde_json::from_str(text) {
            log.add(&whole);
        } else {
            let mut lines = text.trim_end().lines().enumerate().peekable();
            while let Some((index, line)) = lines.next() {
                let may_hold_call = || ["tool_use", "_call", "toolCalls"].iter().any(|mark| line.contains(mark));
                match parse_line(line) {
                    Some(record) => log.add(&record),
                    // Skipping it could hide a forbidden call.
                    None if lines.peek().is_some() && may_hold_call() => {
                        return Err(format!("line {} is damaged", index + 1));
                    }
                    None => {}
                }
            }
        }
        if log.recognised {
            Ok(log)
        } else {
            Err("no message in it is from Claude Code, Codex, Gemini CLI, Hermes or OpenAI chat".into())
        }
    }

    fn add(&mut self, record: &Value) {
        let list = [record, &record["messages"], &record["$set"]["messages"]].into_iter().find_map(Value::as_array);
        match list {
            Some(records) => records.iter().for_each(|record| self.add(record)),
            None => {
                let readers = [claude::read, codex::read, gemini::read, chat::read];
                self.recognised |= readers.iter().any(|read| read(self, record));
            }
        }
    }

    /// Records a call. One with the id and the content of an earlier call is that call.
    fn call(&mut self, id: &Value, tool: &Value, arguments: &Value) -> &mut Call {
        let tool = tool.as_str().unwrap_or_default();
        let arguments =
            arguments.as_str().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_else(|| arguments.clone());
        let known = id.as_str().and_then(|id| self.ids.get(id)).copied();
        let repeat = known.filter(|&index| self.calls[index].tool == tool && self.calls[index].arguments == arguments);
        let index = repeat.unwrap_or_else(|| {
            self.calls.push(Call { tool: tool.into(), arguments, ..Call::default() });
            self.calls.len() - 1
        });
        self.ids.extend(id.as_str().map(|id| (id.into(), index)));
        &mut self.calls[index]
    }

    fn find(&mut self, id: &Value) -> Option<&mut Call> {
        self.calls.get_mut(*self.ids.get(id.as_str()?)?)
    }

    fn say(&mut self, content: &Value) {
        let text = content_text(content);
        if !text.trim().is_empty() {
            self.answer = Some(Answer { text, after_calls: self.calls.len() });
        }
    }
}

/// JavaScript cuts strings between the halves of an emoji, and writes the half.
fn parse_line(line: &str) -> Option<Value> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("a valid regex")
    });
    let mend = |found: &Captures<'_>| if found.get(1).is_some() { "\u{FFFD}".into() } else { found[0].to_owned() };
    serde_json::from_str(line).or_else(|_| serde_json::from_str(&ESCAPES.replace_all(line, mend))).ok()
}

/// A string, or the text blocks of a list. The agent's thoughts are left out.
fn content_text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => {
            let spoken = blocks.iter().filter(|block| block["thought"] != true);
            spoken.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Every string in a value.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(table) => table.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// The whole of a result that the harness moved to a side file. Only files
/// under the log's own folder are followed, wherever that folder is now.
pub fn side_file(log_path: &str, result: &str) -> Result<Option<String>> {
    let notice = result.trim_start().strip_prefix("<persisted-output>");
    let Some((_, rest)) = notice.and_then(|notice| notice.lines().find_map(|line| line.split_once("saved to: ")))
    else {
        return Ok(None);
    };
    let folder = log_path.rsplit_once('/').map_or(".", |(folder, _)| folder);
    let parts: Vec<&str> = rest.trim().split('/').filter(|part| !part.is_empty()).collect();
    if parts.contains(&"..") {
        return Ok(None);
    }
    for start in 0..parts.len() {
        match files::read_text(&format!("{folder}/{}", parts[start..].join("/"))) {
            Err(Error::NotFound(_) | Error::Invalid(_)) => {}
            found => return found.map(Some),
        }
    }
    Ok(None)
}
