//! What a contract may do, for whoever is about to run or approve it.

use serde_json::{Value, json};

use super::terminal::{DIM, WARN, line_each, paint};
use crate::{
    Capability, Proposal, Standing, TaskProposal, text,
    work::{Plan, PlannedCheck},
};

pub(crate) fn grants<'a>(checks: impl IntoIterator<Item = &'a PlannedCheck>) -> String {
    let mut page = String::new();
    for check in checks {
        let mut notes = check.parsed.probe.to_string();
        if !check.probe_id.builtin {
            notes += &format!(", sha256 {}", check.probe_id.sha256);
        }
        if !check.parsed.required {
            notes += ", optional";
        }
        page += &format!(
            "{}  {}\n",
            check.parsed.name,
            paint(DIM, text::one_line(&notes))
        );
        if let Err(blocked) = &check.probe {
            page += &format!("  {}\n", paint(WARN, blocked.headline()));
        }
        if let Some(when) = &check.parsed.when {
            page += &format!("  when  a change to {}\n", whole(&when.changed.join(", ")));
        }
        for glob in &check.unmatched {
            let warning = format!("git sees no file at {}; is that a slip?", whole(glob));
            page += &format!("        {}\n", paint(WARN, warning));
        }
        if let Some((items, _)) = &check.items {
            page += &format!("  each  of {}\n", whole(&items.to_string()));
        }
        for (_, kind, grant) in check.grants() {
            page += &format!("  {kind:4}  {}", whole(&grant));
            if kind == Capability::Run && check.resolved.grants.confine.is_none() {
                page += &paint(WARN, "  (outside the sandbox)");
            }
            page += "\n";
        }
    }
    page
}

/// On one line, and never cut short: the end of a command may be the part that matters.
fn whole(text: &str) -> String {
    text::clean(text, usize::MAX).replace('\n', " ")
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

pub(crate) fn proposal(proposal: &Proposal) -> String {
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
    format!("{}\n{}", grants(&proposal.plan.checks), line_each(&lines))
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
    lines.extend(proposal.branch().map(|branch| format!("branch   {branch}")));
    format!("{}\n{}", grants(proposal.checks()), line_each(&lines))
}
