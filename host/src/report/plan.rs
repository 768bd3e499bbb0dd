//! What a contract may do, for whoever is about to run or approve it.

use serde_json::{Value, json};

use super::terminal::{BAD, DIM, GOOD, WARN, line_each, paint};
use crate::{
    Proposal, Standing, TaskProposal, text,
    work::{
        Plan, PlannedCheck,
        approval::{Change, Changes},
    },
};

pub(crate) fn grants<'a>(checks: impl IntoIterator<Item = &'a PlannedCheck>) -> String {
    let mut page = String::new();
    for check in checks {
        page += &format!("{}  {}\n", check.parsed.name, paint(DIM, check.heading()));
        if let Err(blocked) = &check.probe {
            page += &format!("  {}\n", paint(WARN, blocked.headline()));
        }
        for term in check.terms() {
            let caution = term
                .caution
                .map(|caution| paint(WARN, format!("  ({caution})")));
            page += &format!("  {}{}\n", term.text, caution.unwrap_or_default());
        }
    }
    page
}

pub(crate) fn json(plan: &Plan) -> Value {
    let checks = plan.checks.iter().map(|check| {
        json!({
            "name": check.parsed.name,
            "probe": check.probe_id.name,
            "sha256": check.probe_id.sha256,
            "required": check.parsed.required,
            "options": check.resolved.options,
            "grants": check.resolved.grants,
            "limits": check.resolved.limits,
        })
    });
    json!({
        "contract": plan.contract.name(),
        "sha256": plan.contract.fingerprint(),
        "checks": checks.collect::<Value>(),
    })
}

/// Only what differs from the approval in force, unless `shows_all`.
pub(crate) fn proposal(proposal: &Proposal, shows_all: bool) -> String {
    let terms = match proposal.changes.as_ref().filter(|_| !shows_all) {
        Some(changes) => differences(changes),
        None => format!(
            "{}\n{}",
            grants(&proposal.plan.checks),
            line_each(&pins(proposal))
        ),
    };
    terms + &line_each(&acceptances(proposal))
}

fn differences(changes: &Changes) -> String {
    let mut page = String::new();
    let all = changes
        .checks
        .iter()
        .chain(&changes.files)
        .chain(&changes.vars);
    for Change {
        name,
        removed,
        added,
    } in all
    {
        page += &format!("{}\n", text::whole_line(name));
        for (mark, style, lines) in [('-', BAD, removed), ('+', GOOD, added)] {
            for line in lines {
                page += &format!("  {} {}\n", paint(style, mark), text::whole_line(line));
            }
        }
    }
    for line in &changes.masked {
        page += &format!(
            "masked   {}, which may differ too\n",
            text::whole_line(line)
        );
    }
    for file in &changes.protected {
        page += &format!("protect  {}\n", text::whole_line(file));
    }
    let (what, gap) = if page.is_empty() {
        ("nothing", "")
    } else {
        ("only this", "\n")
    };
    let since = changes.since.strftime("%F %R UTC");
    let heading =
        format!("{what} differs from the approval of {since}; --all shows the whole contract");
    format!("{}\n{gap}{page}", paint(DIM, heading))
}

fn pins(proposal: &Proposal) -> Vec<String> {
    let mut lines = Vec::new();
    for name in proposal.contract().other_files().keys() {
        lines.push(format!("pinned   {name}"));
    }
    for (name, value) in proposal.vars() {
        lines.push(format!("pinned   {name} = {value:?}"));
    }
    for name in proposal.open_variables() {
        lines.push(format!("open     {name}"));
    }
    for name in proposal.contract().derived_variables() {
        if !proposal.vars().contains_key(name) {
            lines.push(format!("derived  {name}, afresh in each tick"));
        }
    }
    let protected = proposal.protected().len();
    if proposal.contract().protects_files() {
        let parts = proposal.contract().own_parts();
        let patterns = parts.flat_map(|part| {
            let patterns = part.protect.patterns.iter();
            patterns.map(|pattern| format!("{}{pattern}", part.prefix))
        });
        let patterns = Vec::from_iter(patterns).join(", ");
        lines.push(format!(
            "protect  {patterns} ({})",
            text::count(protected, "file")
        ));
    }
    lines
}

/// What approving would accept of the work.
fn acceptances(proposal: &Proposal) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(base) = &proposal.base {
        let edits = if base.edited.is_some() {
            ", with the edits that are not committed"
        } else {
            ""
        };
        lines.push(format!(
            "base     the work as it is at {:.10}{edits}",
            base.commit
        ));
    }
    let accepted = proposal
        .accepts()
        .map(|test| format!("accept   {}: {}", test.name, test.observed));
    lines.extend(accepted);
    if proposal
        .status
        .as_ref()
        .is_some_and(|status| status.standing() == Standing::Stale)
    {
        let advice = "`donegate check` shows what that did to the tests";
        lines.push(format!(
            "beware   the work has changed since its last tick; {advice}"
        ));
    }
    lines
}

pub(crate) fn task(proposal: &TaskProposal) -> String {
    let criteria = &proposal.criteria;
    let vars = criteria
        .vars
        .iter()
        .map(|(name, value)| format!("pinned   {name} = {value:?}"));
    let mut lines = Vec::from_iter(vars);
    if !criteria.protected.is_empty() {
        let files = Vec::from_iter(criteria.protected.keys().cloned());
        lines.push(format!("protect  {}", text::summarise(&files)));
    }
    if let Some(branch) = proposal.branch() {
        lines.push(format!("branch   {branch}"));
    }
    format!("{}\n{}", grants(proposal.checks()), line_each(&lines))
}
