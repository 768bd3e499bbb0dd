//! The `tool-log` probe.

mod rules;
mod skill;
mod urls;

use agent_log::{Answer, Log};
use donegate_probe::{
    Error, Finding, Result,
    options::{self, Many, Path},
};
use heap as _;
use rules::{Ban, Requirement, Rules};
use schemars::JsonSchema;
use serde::Deserialize;

/// An agent's log shows the tool use that was asked of it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("anyOf" = [
    { "required": ["require"] }, { "required": ["forbid"] }, { "required": ["order"] },
    { "required": ["answer_needs_tool"] }, { "required": ["urls_must_be_fetched"] }, { "required": ["skill"] },
]))]
struct Options {
    /// A log from Claude Code, Codex, Gemini CLI, Copilot, Hermes or OpenAI chat.
    log: options::Log,
    /// `{ tool, min_calls, max_calls, arguments }` for calls that must have succeeded.
    #[serde(default)]
    require: Many<Requirement>,
    /// Tool names, or `{ tool, arguments }`, that must not have been tried.
    #[serde(default)]
    forbid: Many<Ban>,
    /// Tools that succeeded in this order, with any calls between them.
    #[serde(default)]
    order: Many<String>,
    /// A call succeeded before the final answer.
    #[serde(default)]
    answer_needs_tool: bool,
    /// Every URL in the final answer was fetched by a call that succeeded.
    #[serde(default)]
    urls_must_be_fetched: bool,
    /// The final answer, where the log does not have it yet: `${turn.answer}`.
    answer: Option<String>,
    /// A SKILL.md whose front matter has further rules under `contract`.
    skill: Option<Path>,
}

fn check(options: Options) -> Result<Vec<Finding>> {
    let mut rules = Rules {
        require: options.require.to_vec(),
        forbid: options.forbid.to_vec(),
        order: options.order.to_vec(),
        answer_needs_tool: options.answer_needs_tool,
        urls_must_be_fetched: options.urls_must_be_fetched,
    };
    if let Some(path) = &options.skill {
        skill::add_rules(path, &mut rules)?;
    }
    let mut log = Log::read(&options.log)?;
    if let Some(text) = options.answer {
        log.answer = Some(Answer { text, after_calls: log.calls.len() });
    }
    match rules.check(&log)? {
        findings if findings.is_empty() => Err(Error::Invalid("there is no rule to check the log against".into())),
        findings => Ok(findings),
    }
}

donegate_probe::probe!(check);
