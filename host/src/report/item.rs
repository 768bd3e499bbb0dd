//! Items, and their steps.

use serde_json::{Value, json};

use crate::{
    Item, ItemState, Tick,
    record::{ItemRecord, Step, StepKind},
    text,
};

pub(crate) fn list(items: &[Item]) -> String {
    let lines: String = items.iter().map(summary).collect();
    format!(
        "{lines}{}: {} open, {} resolved, {} closed; {}\n",
        text::count(items.len(), "item"),
        count(items, ItemState::Open),
        count(items, ItemState::Resolved),
        count(items, ItemState::Closed),
        text::count(refused(items), "refused attempt")
    )
}

pub(crate) fn list_json(items: &[Item]) -> Value {
    json!({
        "items": items.iter().map(summary_json).collect::<Value>(),
        "totals": {
            "open": count(items, ItemState::Open),
            "resolved": count(items, ItemState::Resolved),
            "closed": count(items, ItemState::Closed),
            "refused": refused(items),
        },
    })
}

pub(crate) fn show(item: &Item) -> String {
    summary(item) + &item.steps.iter().map(step).collect::<String>()
}

pub(crate) fn show_json(item: &Item) -> Value {
    let mut json = summary_json(item);
    json["steps"] = json!(item.steps);
    json
}

fn count(items: &[Item], state: ItemState) -> usize {
    items.iter().filter(|item| item.state() == state).count()
}

fn refused(items: &[Item]) -> usize {
    items.iter().map(Item::refused).sum()
}

/// The kind and the name of each check that closed the item.
fn evidence(item: &Item) -> impl Iterator<Item = (&'static str, &str)> {
    let checks = item.proof().into_iter().flat_map(Tick::checks);
    checks.filter_map(|check| Some((check.closure_kind()?, check.name())))
}

fn summary(item: &Item) -> String {
    let mut notes = Vec::new();
    if let Some(fixer) = item.fixer() {
        notes.push(format!("fixed by {fixer}"));
    }
    if let Some(verifier) = item.verifier() {
        notes.push(format!("verified by {verifier}"));
    }
    notes.extend(evidence(item).map(|(kind, check)| format!("{kind} {check}")));
    let mut line = format!("{:8}  {}  {}", item.state(), item.id(), item.title());
    if !notes.is_empty() {
        line += &format!("  ({})", notes.join(", "));
    }
    line + "\n"
}

fn summary_json(item: &Item) -> Value {
    let evidence = evidence(item).map(|(kind, check)| json!({ "kind": kind, "check": check }));
    json!({
        "id": item.id(),
        "title": item.title(),
        "state": item.state(),
        "contract": item.contract(),
        "fixer": item.signer_of(StepKind::Resolve),
        "root_cause": item.root_cause(),
        "verifier": item.signer_of(StepKind::Close),
        "tick": item.proof().map(Tick::id),
        "evidence": evidence.collect::<Value>(),
        "refused": item.refused(),
    })
}

fn step(ItemRecord { step, link, .. }: &ItemRecord) -> String {
    let what = match step {
        Step::Open { contract, .. } => format!("opened it, and pinned {}", contract.path),
        Step::Resolve {
            root_cause: Some(cause),
        } => format!("resolved it: {cause}"),
        Step::Resolve { root_cause: None } => "resolved it".into(),
        Step::Close { proof } => format!(
            "closed it with tick {}",
            proof.as_ref().map_or("", |tick| tick.short())
        ),
        Step::Refuse { attempt, why, .. } => {
            format!("tried to {attempt} it, and was refused: {why}")
        }
    };
    format!(
        "  {:.0}  {} (key {}) {}\n",
        link.time,
        link.signer.name,
        link.signer.key.short(),
        text::one_line(&what)
    )
}
