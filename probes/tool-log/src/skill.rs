//! The rules in a SKILL.md's front matter.

use donegate_probe::{
    Error, Result, files,
    text::{self, FrontMatter},
};
use serde::Deserialize;
use serde_json::Value;

use crate::rules::{Ban, Requirement, Rules};

/// A key or a rule type that we don't know is an error: skipping it would pass
/// a skill on rules that nobody checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contract {
    version: Option<u32>,
    #[serde(default, rename = "risk_level")]
    _risk_level: Value,
    #[serde(default)]
    required_tools: Vec<Requirement>,
    #[serde(default)]
    forbidden: Vec<Forbidden>,
    #[serde(default)]
    output_rules: Vec<OutputRule>,
    #[serde(default)]
    post_checks: Vec<PostCheck>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Forbidden {
    AnswerWithoutTool {},
    ToolCall { tool: String },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum OutputRule {
    UrlsMustBeFetched {},
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum PostCheck {
    ToolCallExists(Requirement),
}

pub fn add_rules(path: &str, rules: &mut Rules) -> Result<()> {
    let contract = parse(&files::read_text(path)?).map_err(|why| Error::Invalid(format!("{path}: {why}")))?;
    rules.require.extend(contract.required_tools);
    rules.require.extend(contract.post_checks.into_iter().map(|PostCheck::ToolCallExists(requirement)| requirement));
    rules.urls_must_be_fetched |= !contract.output_rules.is_empty();
    for rule in contract.forbidden {
        match rule {
            Forbidden::AnswerWithoutTool {} => rules.answer_needs_tool = true,
            Forbidden::ToolCall { tool } => rules.forbid.push(Ban::Tool(tool)),
        }
    }
    Ok(())
}

fn parse(text: &str) -> std::result::Result<Contract, String> {
    let Ok(FrontMatter::Yaml(table)) = text::front_matter(text) else {
        return Err("it has no YAML front matter between `---` lines".into());
    };
    let table = yaml::parse(table, false).map_err(|error| match error {
        yaml::Error::Syntax { message, line, .. } => format!("line {}: {message}", line + 1),
        yaml::Error::TooLarge(why) => why,
    })?;
    let contract = table.first().and_then(|table| table.get("contract")).ok_or("its front matter has no `contract`")?;
    let contract = Contract::deserialize(contract).map_err(|error| format!("in `contract`: {error}"))?;
    match contract.version {
        None | Some(1) => Ok(contract),
        Some(version) => Err(format!("its contract has version {version}, and only 1 is known")),
    }
}
