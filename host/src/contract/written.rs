//! What a contract's files say, a key to a line, so that two versions can be compared whatever
//! their layout and comments.

use std::collections::BTreeMap;

use toml::{Table, Value};

use super::{Contract, ContractFile, fields};
use crate::{
    record::Digest,
    text::{self, secret::mask_passwords},
};

impl Contract {
    /// By each file's path from the contract's folder.
    pub(crate) fn written(&self) -> BTreeMap<String, Vec<String>> {
        let own = self.path().as_ref().file_name().unwrap_or_default();
        let others = self.0.files.iter();
        let others = others.map(|(name, file)| (name.clone(), file.lines()));
        let own = (own.to_string_lossy().into(), self.file().lines());
        others.chain([own]).collect()
    }
}

impl ContractFile {
    fn lines(&self) -> Vec<String> {
        // All but a publisher's key have been parsed before.
        let Ok(table) = self.text.parse() else {
            return vec![format!("sha256 = \"{}\"", self.digest)];
        };
        let mut lines = Vec::new();
        flatten("", table, &mut lines);
        if self.path.ends_with(".lock") {
            for line in &mut lines {
                shorten_signature(line);
            }
        }
        lines
    }
}

/// It would fill a screen, and say nothing to a reader.
fn shorten_signature(line: &mut String) {
    if let Some((key, signature)) = line.split_once(".signature = ") {
        *line = format!("{key}.signature = {}…", Digest::of(signature).short());
    }
}

fn flatten(above: &str, table: Table, lines: &mut Vec<String>) {
    for (key, value) in table {
        let is_bare = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        let key = if key.chars().all(is_bare) {
            format!("{above}{key}")
        } else {
            format!("{above}{key:?}")
        };
        match value {
            Value::Table(table) if !table.is_empty() => flatten(&format!("{key}."), table, lines),
            // As JSON, a script stays on one line.
            value => {
                let value = text::json(&fields::json(value).unwrap_or_default());
                lines.push(mask_passwords(&format!("{key} = {value}")));
            }
        }
    }
}
