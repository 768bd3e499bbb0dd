//! A body's values, for JSONPaths to select.

use donegate_probe::{Finding, Result, Typing, text};
use serde_json::Value;

pub struct Document {
    pub value: Value,
    pub typing: Typing,
    pub is_xml: bool,
}

impl Document {
    /// Or the finding that says why it is none. No JSON starts as XML does.
    pub fn parse(body: &str) -> Result<std::result::Result<Self, Finding>> {
        let parsed = if body.trim_start().starts_with('<') { xml(body)? } else { json(body) };
        Ok(parsed.map_err(|why| Finding::fail("body", "JSON or XML", format!("{:?}: {why}", text::excerpt(body, 80)))))
    }
}

fn json(body: &str) -> std::result::Result<Document, String> {
    let value = serde_json::from_str(body).or_else(|_| serde_json::from_str(&text::mend_surrogates(body)));
    Ok(Document { value: value.map_err(|error| error.to_string())?, typing: Typing::Exact, is_xml: false })
}

fn xml(body: &str) -> Result<std::result::Result<Document, String>> {
    Ok(match xml::parse(body)? {
        // An error page has none of the values that a check wants to be absent.
        Ok(page) if page.root_element().tag_name().name().eq_ignore_ascii_case("html") => Err("an HTML page".into()),
        Ok(document) => {
            let names = xml::Names::of(&document);
            Ok(Document { value: names.value(&document), typing: names.typing(), is_xml: true })
        }
        Err(malformed) => Err(malformed.observed),
    })
}
