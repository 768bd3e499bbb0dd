//! How the values that one JSONPath selects fare against its matcher.

use serde_json::Value;

use super::Located;
use crate::{Finding, Matcher, Typing, query::Selection, text, value::steps_to};

pub struct Tally<'a> {
    path: &'a str,
    matcher: &'a Matcher,
    typing: &'a Typing,
    values: usize,
    misses: usize,
    /// The finding for the first value that matches.
    first: Option<Finding>,
    /// These two have the steps to their value.
    first_miss: Option<(Finding, Vec<Value>)>,
    doubt: Option<(String, Vec<Value>)>,
}

impl<'a> Tally<'a> {
    pub fn new(path: &'a str, matcher: &'a Matcher, typing: &'a Typing) -> Self {
        Self { path, matcher, typing, values: 0, misses: 0, first: None, first_miss: None, doubt: None }
    }

    /// With a `position`, the document is a list of just the record that lies there.
    pub fn add(&mut self, selection: Selection<'_>, document: &Value, position: Option<usize>) {
        let steps = |value| {
            let mut steps = steps_to(document, value).unwrap_or_default();
            if let (Some(first), Some(position)) = (steps.first_mut(), position) {
                *first = position.into();
            }
            steps
        };
        if let (None, Some(doubt)) = (&self.doubt, selection.doubt) {
            self.doubt = Some((doubt.why, steps(doubt.at)));
        }
        let check = |value| self.matcher.check_as(self.path, value, self.typing);
        for value in selection.values {
            self.values += 1;
            if self.matcher.matches_as(value, self.typing) {
                self.first.get_or_insert_with(|| check(value));
            } else {
                self.misses += 1;
                self.first_miss.get_or_insert_with(|| (check(value), steps(value)));
            }
        }
    }

    pub fn finish(self) -> Located {
        let Self { path, matcher, values, misses, .. } = self;
        if let Some((why, steps)) = self.doubt {
            let observed = format!("{why}, at {}", normalised(&steps));
            return (Finding::fail(path, matcher.to_string(), observed), Some(pointer(&steps)));
        }
        if let Some((mut finding, steps)) = self.first_miss {
            if values > 1 {
                finding.observed += &format!(" at {} ({misses} of {values} values differ)", normalised(&steps));
            }
            return (finding, Some(pointer(&steps)));
        }
        let finding = match self.first {
            None => matcher.check_optional(path, None),
            Some(only) if values == 1 => only,
            Some(_) => {
                Finding::new(path, true, matcher.to_string(), format!("{} that match", text::count(values, "value")))
            }
        };
        (finding, None)
    }
}

fn normalised(steps: &[Value]) -> String {
    let step = |step: &Value| step.as_str().map_or_else(|| format!("[{step}]"), |key| format!("['{key}']"));
    format!("${}", steps.iter().map(step).collect::<String>())
}

fn pointer(steps: &[Value]) -> String {
    let step =
        |step: &Value| step.as_str().map_or_else(|| step.to_string(), |key| key.replace('~', "~0").replace('/', "~1"));
    steps.iter().map(|each| format!("/{}", step(each))).collect()
}
