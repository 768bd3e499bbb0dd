//! Reads an agent's tool-call log, for `quotes` and `tool-log`.
//!
//! The formats are unstable, so each record is recognised by its shape, and one
//! of no known shape is skipped.

mod chat;
mod claude;
mod codex;
mod copilot;
mod gemini;
mod script;

use std::collections::HashMap;

use donegate_probe::{Error, Result, files, text};
use serde_json::Value;

#[derive(Default)]
pub struct Log {
    pub calls: Vec<Call>,
    /// The last thing that the agent said.
    pub answer: Option<Answer>,
    /// Records that repeat an id describe one call.
    ids: HashMap<String, usize>,
    /// The calls of Codex's last script that have no item yet.
    awaited: Vec<usize>,
    /// Claude Code's calls that went to the background, by their task's id.
    tasks: HashMap<String, usize>,
    /// Gemini's id for the session.
    session: Option<String>,
    /// The time of the record that is being read.
    time: String,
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
    /// Codex logs it apart from the tool's name.
    namespace: String,
    /// In RFC 3339, or empty.
    time: String,
}

impl Call {
    /// Whether a rule means this call's tool, with or without its namespace. `*` is any text.
    pub fn is_of(&self, pattern: &str) -> bool {
        text::wildcard(pattern, &self.tool)
            || !self.namespace.is_empty()
                && text::wildcard(pattern, &format!("{}__{}", self.namespace.trim_end_matches('_'), self.tool))
    }

    pub fn succeeded(&self) -> bool {
        self.result.is_some() && !self.failed
    }

    /// Every string in the arguments.
    pub fn argument_strings(&self) -> Vec<&str> {
        strings(&self.arguments)
    }
}

impl Log {
    /// With the calls of its subagents, which have logs of their own.
    pub fn read(path: &str) -> Result<Self> {
        let mut log = Self::read_one(path)?;
        if !log.recognised {
            let why = "no message in it is from Claude Code, Codex, Gemini CLI, Copilot, Hermes or OpenAI chat";
            return Err(Error::Invalid(format!("{path}: {why}")));
        }
        let subagents = match &log.session {
            Some(session) => format!("{}/{session}", folder_of(path)),
            None => format!("{}/subagents", path.strip_suffix(".jsonl").unwrap_or(path)),
        };
        let mut theirs = Vec::new();
        if log.session.is_some() || path.ends_with(".jsonl") {
            for path in files::glob(&format!("{}/**/*.jsonl", escape_glob(&subagents)))? {
                theirs.extend(Self::read_one(&path)?.calls);
            }
        }
        log.merge(theirs);
        Ok(log)
    }

    /// By time, where the records have one.
    fn merge(&mut self, mut theirs: Vec<Call>) {
        theirs.sort_by(|a, b| a.time.cmp(&b.time));
        let mut theirs = theirs.into_iter().peekable();
        let before_answer = self.answer.as_ref().map_or(0, |answer| answer.after_calls);
        let mut answered = None;
        for (index, call) in std::mem::take(&mut self.calls).into_iter().enumerate() {
            while let Some(earlier) = theirs.next_if(|other| !other.time.is_empty() && other.time < call.time) {
                self.calls.push(earlier);
            }
            if index == before_answer {
                answered = Some(self.calls.len());
            }
            self.calls.push(call);
        }
        self.calls.extend(theirs);
        if let Some(answer) = &mut self.answer {
            answer.after_calls = answered.unwrap_or(self.calls.len());
        }
    }

    fn read_one(path: &str) -> Result<Self> {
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
                let may_hold_call =
                    || ["tool_use", "_call", "toolCall", "item_completed"].iter().any(|mark| line.contains(mark));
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
        Ok(log)
    }

    fn add(&mut self, record: &Value) {
        if let Some(time) = record["timestamp"].as_str() {
            time.clone_into(&mut self.time);
        }
        let list = [record, &record["messages"], &record["$set"]["messages"]].into_iter().find_map(Value::as_array);
        match list {
            Some(records) => {
                for record in records {
                    self.add(record);
                }
            }
            None => {
                let readers = [claude::read, codex::read, gemini::read, copilot::read, chat::read];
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
            self.calls.push(Call { tool: tool.into(), arguments, time: self.time.clone(), ..Call::default() });
            self.calls.len() - 1
        });
        if let Some(id) = id.as_str() {
            self.ids.insert(id.into(), index);
        }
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

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

fn escape_glob(path: &str) -> String {
    let mut escaped = String::new();
    for c in path.chars() {
        if "*?[]{},\\".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn parse_line(line: &str) -> Option<Value> {
    serde_json::from_str(line).or_else(|_| serde_json::from_str(&text::mend_surrogates(line))).ok()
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
    let folder = folder_of(log_path);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_never_panics_and_makes_no_success_of_a_failure() {
        let seeds = [
            r#"{"type":"assistant","message":{"content":[{"type":"tool_use","id":"a","name":"Bash","input":{}}]}}
{"type":"queue-operation","content":"<task-notification><tool-use-id>a</tool-use-id><status>failed</status>"}"#,
            r#"{"type":"response_item","payload":{"type":"custom_tool_call","name":"exec","input":"tools.f({cmd: \"é\"})"}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"CommandExecution","id":"b","status":"failed"}}}"#,
            r#"{"type":"gemini","toolCalls":[{"id":"a","name":"run_shell_command","status":"error","result":[{}]}]}"#,
            r#"{"type":"tool.execution_start","data":{"toolCallId":"a","toolName":"bash"}}
{"type":"tool.execution_complete","data":{"toolCallId":"a","success":false,"result":{"content":"<exit code 1>"}}}"#,
            r#"[{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]}]"#,
        ];
        let mut calls = 0;
        for text in fuzz::texts(&seeds, &["null", "[]", "\\ud83d", "<status>", "}\n{", "0"], 30_000) {
            let Ok(mut log) = Log::parse(&text) else { continue };
            log.merge(vec![Call::default()]);
            assert!(!log.calls.iter().any(Call::succeeded), "{text}");
            calls += log.calls.len() - 1;
        }
        assert!(calls > 5000, "{calls}");
    }
}
