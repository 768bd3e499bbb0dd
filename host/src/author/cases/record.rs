//! Saving a real run as a case, with its tape.

use std::path::{Path, PathBuf};

use toml::Table;
use toml_edit::{DocumentMut, Item};

use super::{FILE_NAME, FOLDER, read_toml};
use crate::{
    Error, Result,
    error::{SystemContext, require},
    record::{MAX_BUNDLE, Outcome, SavedTape},
    system::file,
    text::units::show_size,
};

/// A case that is about to be recorded. Making one finds every mistake before the probe runs.
pub(crate) struct Draft {
    name: String,
    folder: PathBuf,
    cases: DocumentMut,
}

impl Draft {
    pub fn new(project: &Path, name: &str) -> Result<Self> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if name.is_empty() || name.len() > 100 || !name.chars().all(is_plain) {
            return Err(Error::Usage(
                "a recorded case is named with 1 to 100 ASCII letters, digits, `-` and `_`".into(),
            ));
        }
        let folder = project.join(FOLDER);
        let path = folder.join(FILE_NAME);
        let text = if path.exists() {
            read_toml(&path)?
        } else {
            String::new()
        };
        let mut cases: DocumentMut = text
            .parse()
            .map_err(|error| Error::Usage(format!("{}: {error}", path.display())))?;
        let all = cases.entry("case").or_insert_with(|| {
            let mut table = toml_edit::Table::new();
            table.set_implicit(true);
            table.into()
        });
        let Some(all) = all.as_table_like() else {
            return Err(Error::Usage(format!(
                "{} has a `case` that is no table; write each as [case.NAME]",
                path.display()
            )));
        };
        if all.get(name).is_some_and(|case| case.get("tape").is_none()) {
            return Err(Error::Usage(format!(
                "{} has a case of that name that was not recorded; pick another name",
                path.display()
            )));
        }
        Ok(Self {
            name: name.into(),
            folder,
            cases,
        })
    }

    /// `keys` are those of the check that ran. A case that is recorded again keeps its `says`.
    pub fn save(mut self, mut keys: Table, outcome: &Outcome, tape: &SavedTape) -> Result<PathBuf> {
        let json = serde_json::to_string_pretty(tape).system_context("write the tape")? + "\n";
        require!(
            json.len() as u64 <= MAX_BUNDLE,
            "the tape is over the limit of {}; record a smaller run",
            show_size(MAX_BUNDLE)
        );
        let tape = format!("tapes/{}.json", self.name);
        let allow = keys.remove("allow");
        let limits = keys
            .remove("limits")
            .filter(|limits| limits.as_table() != Some(&Table::new()));
        let fields = [
            ("options", Some(keys.into())),
            ("allow", allow),
            ("limits", limits),
            ("tape", Some(tape.as_str().into())),
            ("status", Some(outcome.status.to_string().into())),
            (
                "reason",
                outcome.reason.map(|reason| reason.to_string().into()),
            ),
        ];
        let case = self.cases["case"][&self.name].or_insert(toml_edit::table());
        for (key, value) in fields {
            case[key] = match value {
                Some(value) => toml_edit::value(inline(&value)?),
                None => Item::None,
            };
        }
        file::save(&self.folder.join(tape), json)?;
        let path = self.folder.join(FILE_NAME);
        file::save(&path, self.cases.to_string())?;
        Ok(path)
    }
}

fn inline(value: &toml::Value) -> Result<toml_edit::Value> {
    value.to_string().parse().system_context("write the case")
}
