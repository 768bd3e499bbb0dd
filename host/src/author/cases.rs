//! A probe project's `tests/cases.toml`.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;
use toml::{Spanned, Table, toml};

use crate::{Error, Reason, Result, Status, record::Outcome, system::file, text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    case: BTreeMap<Spanned<String>, Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Case {
    #[serde(default)]
    options: Table,
    allow: Option<Table>,
    limits: Option<Table>,
    status: Status,
    reason: Option<Reason>,
    /// Text that the message, or a finding with the same outcome as the check, has.
    says: Option<String>,
}

/// The cases with their names, in the order of the file.
pub(crate) fn read(path: &Path) -> Result<Vec<(String, Case)>> {
    let file: File = toml::from_str(&file::read_text(path)?)
        .map_err(|error| Error::Usage(format!("{}: {error}", path.display())))?;
    let mut cases: Vec<_> = file.case.into_iter().collect();
    if cases.is_empty() {
        return Err(Error::Usage(format!(
            "{} has no case; add a [case.NAME] table",
            path.display()
        )));
    }
    cases.sort_by_key(|(name, _)| name.span().start);
    Ok(cases
        .into_iter()
        .map(|(name, case)| (text::one_line(name.get_ref()), case))
        .collect())
}

impl Case {
    /// The keys of the check to run.
    pub fn keys(&self) -> Table {
        let mut keys = self.options.clone();
        keys.insert(
            "allow".into(),
            self.allow
                .clone()
                .unwrap_or_else(|| toml! { read = ["**"] })
                .into(),
        );
        if let Some(limits) = &self.limits {
            keys.insert("limits".into(), limits.clone().into());
        }
        keys
    }

    /// How an outcome is not the expected one, if it is not.
    pub fn mismatch(&self, outcome: &Outcome) -> Option<String> {
        if outcome.status != self.status
            || self
                .reason
                .is_some_and(|reason| outcome.reason != Some(reason))
        {
            let reason = self
                .reason
                .map(|reason| format!(" ({reason})"))
                .unwrap_or_default();
            return Some(format!(
                "expected {}{reason}, got {}",
                self.status, outcome.status
            ));
        }
        let findings = outcome
            .findings
            .iter()
            .filter(|finding| finding.passed == (self.status == Status::Pass));
        let mut said = findings
            .flat_map(|finding| [&finding.name, &finding.expected, &finding.observed])
            .chain(&outcome.message);
        self.says
            .as_ref()
            .filter(|wanted| !said.any(|text| text.contains(*wanted)))
            .map(|wanted| format!("nothing says {wanted:?}"))
    }
}
