//! `capture`, `expect` and `schema`, on a file that has parsed.

use donegate_probe::{Finding, Result, Typing, text};
use serde_json::Value;

use crate::{
    Options,
    csv::Table,
    format::{Format, Parsed},
    schema::Schema,
};

/// With the JSON Pointer of the value that fails.
pub type Located = (Finding, Option<String>);

pub struct Values<'a> {
    pub options: &'a Options,
    pub schema: Option<&'a Schema>,
    pub format: Format,
    pub text: &'a str,
}

impl Values<'_> {
    pub fn check(&self, parsed: Parsed<'_>) -> Result<Vec<Finding>> {
        let Parsed { documents, table, mut findings, typing } = parsed;
        findings.extend(match table {
            Some(table) => self.of_table(&table, &typing)?,
            None => self.of_documents(&documents, &typing)?,
        });
        Ok(findings)
    }

    fn of_table(&self, table: &Table<'_>, typing: &Typing) -> Result<Vec<Finding>> {
        let Options { capture, expect, .. } = self.options;
        let mut findings = Vec::new();
        if !capture.is_empty() {
            findings.extend(capture.take(&table.records().collect(), typing)?);
        }
        let mut found = Vec::new();
        if !expect.is_empty() {
            found.extend(expect.check_records(table.rows, table.records(), typing)?);
        }
        match self.schema {
            Some(schema) if schema.is_for_list => found.extend(schema.check(&table.records().collect(), typing)?),
            Some(schema) => found.extend(schema.check_records(table.records(), typing)?),
            None => {}
        }
        for located in found {
            let mut finding = self.place(located, 0);
            if !finding.passed
                && finding.observed == "nothing"
                && let Some(Value::Object(record)) = table.records().next()
            {
                finding.observed += &format!("; the columns are {:?}", Vec::from_iter(record.keys()));
            }
            findings.push(finding);
        }
        Ok(findings)
    }

    fn of_documents(&self, documents: &[Value], typing: &Typing) -> Result<Vec<Finding>> {
        let chosen = match self.options.document {
            Some(index) if index >= documents.len() => {
                let expected = format!("document {index}, counted from 0");
                return Ok(vec![Finding::fail("document", expected, text::count(documents.len(), "document"))]);
            }
            Some(index) => vec![index],
            None => Vec::from_iter((0..documents.len()).filter(|&index| !documents[index].is_null())),
        };
        if chosen.is_empty() {
            return self.of_document(&Value::Null, 0, typing);
        }
        let mut findings = Vec::new();
        for &index in &chosen {
            for mut finding in self.of_document(&documents[index], index, typing)? {
                if chosen.len() > 1 && !finding.passed {
                    finding.observed += &format!(" in document {index}; set `document` to check only one");
                }
                findings.push(finding);
            }
        }
        Ok(findings)
    }

    fn of_document(&self, document: &Value, index: usize, typing: &Typing) -> Result<Vec<Finding>> {
        let mut findings = self.options.capture.take(document, typing)?;
        let mut found = self.options.expect.check_as(document, typing)?;
        match (self.schema, document) {
            (Some(schema), Value::Array(records)) if self.format == Format::Jsonl && !schema.is_for_list => {
                found.extend(schema.check_records(records.iter(), typing)?);
            }
            (Some(schema), _) => found.extend(schema.check(document, typing)?),
            (None, _) => {}
        }
        findings.extend(found.into_iter().map(|located| self.place(located, index)));
        Ok(findings)
    }

    /// Points a finding at its line.
    fn place(&self, (finding, pointer): Located, document: usize) -> Finding {
        match pointer.and_then(|pointer| self.format.locate(self.text, self.options, document, &pointer)) {
            Some((line, column)) => finding.at("", line, column),
            None => finding,
        }
    }
}
