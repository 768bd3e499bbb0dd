//! What a check may do, in the lines that a person reads before running or approving it.

use std::fmt;

use super::PlannedCheck;
use crate::{Capability, contract::Needs, text};

pub(crate) struct Term {
    pub text: String,
    /// What deserves a second look.
    pub caution: Option<String>,
}

impl PlannedCheck {
    /// Its probe, and whether it counts.
    pub fn heading(&self) -> String {
        let mut heading = self.parsed.probe.to_string();
        if !self.probe_id.builtin {
            heading += &format!(", sha256 {}", self.probe_id.sha256);
        }
        if !self.parsed.required {
            heading += ", optional";
        }
        text::one_line(&heading)
    }

    pub fn terms(&self) -> Vec<Term> {
        let mut terms = Vec::new();
        if let Some(when) = &self.parsed.when {
            let text = format!("when  a change to {}", when.changed.join(", "));
            terms.push(Term::new(&text, None));
        }
        for glob in &self.unmatched {
            let caution = format!("git sees no file at {glob}; is that a slip?");
            terms.push(Term::new("    ", Some(caution)));
        }
        if let Some((items, _)) = &self.items {
            terms.push(Term::new(&format!("each  of {items}"), None));
        }
        let probe = self.probe.as_ref().ok();
        let needs = match probe.and_then(|probe| probe.schema.needs(&self.resolved.options)) {
            Some(Err(why)) => {
                terms.push(Term::new("needs unknown", Some(why)));
                None
            }
            Some(Ok(needs)) => Some(needs),
            None => None,
        };
        let granted = self.resolved.grants.describe();
        for (kind, need) in needs.iter().flatten() {
            let caution = (!has(&granted, *kind)).then(|| "not granted".into());
            terms.push(Term::new(&format!("needs {kind} {need}"), caution));
        }
        for (_, kind, grant) in self.grants() {
            let mut cautions = Vec::new();
            if kind == Capability::Run && self.resolved.grants.confine.is_none() {
                cautions.push("outside the sandbox");
            }
            if has(&granted, kind) && needs.as_ref().is_some_and(|needs| !has(needs, kind)) {
                cautions.push("the probe does not ask for this");
            }
            let caution = (!cautions.is_empty()).then(|| cautions.join("; "));
            terms.push(Term::new(&format!("{kind:4}  {grant}"), caution));
        }
        terms
    }
}

fn has(grants: &Needs, wanted: Capability) -> bool {
    grants.iter().any(|(kind, _)| *kind == wanted)
}

impl Term {
    fn new(text: &str, caution: Option<String>) -> Self {
        Self {
            text: text::whole_line(text),
            caution: caution.as_deref().map(text::whole_line),
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.caution {
            Some(caution) => write!(f, "{}  ({caution})", self.text),
            None => f.write_str(&self.text),
        }
    }
}
