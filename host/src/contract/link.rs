//! Joining a contract's checks by their `needs`, and by the values that one takes from another.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use super::{ParsedCheck, Part, check::Taken, keys::CheckKey};
use crate::{ContractError, text::suggest};

pub(super) fn link(checks: &mut [ParsedCheck], parts: &[Arc<Part>]) -> Result<(), ContractError> {
    let indices = index_by_name(checks)?;
    for check in checks.iter_mut() {
        let part = &parts[check.part];
        let needs = check.needed.iter().map(|need| find(&indices, part, need));
        check.needs = needs
            .collect::<Result<_, _>>()
            .map_err(|why| check.error_at(CheckKey::Needs, why))?;
    }
    for index in 0..checks.len() {
        let part = &parts[checks[index].part];
        checks[index].takes = takes(checks, &checks[index], |name| {
            index_of(&indices, part, name)
        })?;
    }
    refuse_cycle(checks)
}

/// Refuses a name that two results could share.
fn index_by_name(checks: &[ParsedCheck]) -> Result<HashMap<String, usize>, ContractError> {
    let mut indices = HashMap::new();
    for (index, check) in checks.iter().enumerate() {
        if let Some(first) = indices.insert(check.name.to_string(), index) {
            let message = format!(
                "{} has a check `{}` too; rename one",
                checks[first].file.path, check.name
            );
            return Err(check.error(message.into()));
        }
    }
    for check in checks {
        if let Some((other, _)) = check.name.split_once('[')
            && indices
                .get(other)
                .is_some_and(|&other| checks[other].each.is_some())
        {
            let message = format!("an item of `{other}` could have this name; rename the check");
            return Err(check.error(message.into()));
        }
    }
    Ok(indices)
}

fn refuse_cycle(checks: &[ParsedCheck]) -> Result<(), ContractError> {
    let Some(cycle) = find_cycle(checks) else {
        return Ok(());
    };
    let round = cycle.iter().chain(cycle.first());
    let names: Vec<&str> = round.map(|&index| &*checks[index].name).collect();
    let message = format!(
        "`needs` goes round in a cycle: {}; remove one of these",
        names.join(" → ")
    );
    Err(checks[cycle[0]].error_at(CheckKey::Needs, message))
}

/// A member sees only its own checks and its members', so that it also runs by itself.
/// A task sees the contract's too.
fn index_of(indices: &HashMap<String, usize>, part: &Part, name: &str) -> Option<usize> {
    match indices.get(&format!("{}{name}", part.prefix)) {
        None if part.task.is_some() => indices.get(name).copied(),
        own => own.copied(),
    }
}

fn find(indices: &HashMap<String, usize>, part: &Part, name: &str) -> Result<usize, String> {
    index_of(indices, part, name).ok_or_else(|| {
        let known = indices
            .keys()
            .filter_map(|known| known.strip_prefix(&part.prefix));
        format!("there is no check `{name}`; {}", suggest(name, known))
    })
}

/// Any other variable with a dot in its name is an ordinary one.
fn takes(
    checks: &[ParsedCheck],
    check: &ParsedCheck,
    index_of: impl Fn(&str) -> Option<usize>,
) -> Result<Vec<Taken>, ContractError> {
    let mut taken = Vec::new();
    for variable in BTreeSet::from_iter(check.variables()) {
        let Some((other, name)) = variable.rsplit_once('.') else {
            continue;
        };
        let Some(from) = index_of(other) else {
            continue;
        };
        let Some(captures) = checks[from].captures() else {
            continue;
        };
        if !captures.contains_key(name) {
            let hint = suggest(name, captures.keys().map(String::as_str));
            return Err(check.error(format!("`{other}` captures no `{name}`; {hint}").into()));
        }
        if !leads_to(checks, check, from) {
            let message =
                format!("`${{{variable}}}` has a value only after `{other}`; add that to `needs`");
            return Err(check.error_at(CheckKey::Needs, message));
        }
        if checks[from].when.is_some() && check.when.is_none() {
            let message = format!(
                "`${{{variable}}}` has no value when `{other}` is skipped; give both the same `when`"
            );
            return Err(check.error(message.into()));
        }
        taken.push(Taken {
            variable: variable.into(),
            from,
            name: name.into(),
        });
    }
    Ok(taken)
}

/// Whether a check needs another, by itself or through others.
fn leads_to(checks: &[ParsedCheck], check: &ParsedCheck, other: usize) -> bool {
    let mut pending = vec![check];
    let mut seen = BTreeSet::new();
    while let Some(check) = pending.pop() {
        if check.needs.contains(&other) {
            return true;
        }
        for &need in &check.needs {
            if seen.insert(need) {
                pending.push(&checks[need]);
            }
        }
    }
    false
}

/// The checks in one cycle of `needs`, if there is any.
fn find_cycle(checks: &[ParsedCheck]) -> Option<Vec<usize>> {
    let mut finished = vec![false; checks.len()];
    let mut on_path = vec![false; checks.len()];
    for start in 0..checks.len() {
        let mut path = vec![(start, checks[start].needs.iter())];
        while let Some((index, needs)) = path.last_mut() {
            on_path[*index] = true;
            match needs.find(|&&need| !finished[need]) {
                Some(&need) if on_path[need] => {
                    let indices = path.iter().map(|(index, _)| *index);
                    return Some(indices.skip_while(|&index| index != need).collect());
                }
                Some(&need) => path.push((need, checks[need].needs.iter())),
                None => {
                    finished[*index] = true;
                    on_path[*index] = false;
                    path.pop();
                }
            }
        }
    }
    None
}
