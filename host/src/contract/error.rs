//! Errors that point into a contract.

use std::ops::Range;

use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{Criterion, Source};

use crate::{ContractError, error::Diagnostic};

/// A mistake at some keys below the table that is being read.
#[derive(Debug)]
pub(super) struct Misfit {
    pub keys: Vec<String>,
    pub message: String,
}

impl Misfit {
    pub fn under(mut self, key: impl ToString) -> Self {
        self.keys.insert(0, key.to_string());
        self
    }
}

impl From<String> for Misfit {
    fn from(message: String) -> Self {
        Self {
            keys: Vec::new(),
            message,
        }
    }
}

impl ContractError {
    pub(crate) fn in_file(path: &str, message: String) -> Self {
        Self(Box::new(Diagnostic {
            path: path.into(),
            text: String::new(),
            span: None,
            message,
        }))
    }
}

impl Source {
    pub(super) fn error_in(&self, span: Option<Range<usize>>, message: &str) -> ContractError {
        let message = crate::text::clean(message, 4000);
        ContractError(Box::new(Diagnostic {
            path: self.path.to_string(),
            text: self.text.clone(),
            span,
            message,
        }))
    }

    /// Points at the last of these keys that is in the file. It parses the text
    /// again, so that a contract without mistakes keeps no spans.
    pub fn error_at(&self, keys: &[impl AsRef<str>], message: &str) -> ContractError {
        let root = Spanned::new(
            0..0,
            DeValue::Table(
                DeTable::parse(&self.text)
                    .map(Spanned::into_inner)
                    .unwrap_or_default(),
            ),
        );
        let (mut value, mut span) = (&root, None);
        for key in keys.iter().map(AsRef::as_ref) {
            let found = match value.get_ref() {
                DeValue::Table(table) => table
                    .get_key_value(key)
                    .map(|(key, value)| (key.span(), value)),
                DeValue::Array(items) => key
                    .parse()
                    .ok()
                    .and_then(|index: usize| items.get(index))
                    .map(|item| (item.span(), item)),
                _ => None,
            };
            let Some(found) = found else { break };
            (span, value) = (Some(found.0), found.1);
        }
        self.error_in(span, message)
    }

    pub fn error_in_check(&self, check: &Criterion, key: &str, message: &str) -> ContractError {
        self.error_at(&["check", &check.name, key], message)
    }
}
