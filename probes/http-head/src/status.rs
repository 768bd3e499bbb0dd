//! The status codes that pass.

use std::{borrow::Cow, fmt, ops::RangeInclusive};

use donegate_probe::{Error, Finding, Result, options::Many};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(try_from = "Many<Written>")]
pub struct Statuses(Vec<RangeInclusive<u16>>);

#[derive(Deserialize)]
#[serde(untagged)]
enum Written {
    Code(u16),
    Text(String),
    Bounds { min: u16, max: u16 },
}

impl Default for Statuses {
    fn default() -> Self {
        Self(vec![200..=299])
    }
}

impl TryFrom<Many<Written>> for Statuses {
    type Error = std::num::ParseIntError;

    fn try_from(written: Many<Written>) -> std::result::Result<Self, Self::Error> {
        let range = |written: &Written| match written {
            Written::Code(code) => Ok(*code..=*code),
            Written::Bounds { min, max } => Ok(*min..=*max),
            Written::Text(text) => {
                let (low, high) = text.split_once('-').unwrap_or((text, text));
                Ok(low.replace(['x', 'X'], "0").parse()?..=high.replace(['x', 'X'], "9").parse()?)
            }
        };
        written.iter().map(range).collect::<std::result::Result<_, _>>().map(Self)
    }
}

impl Statuses {
    pub fn accepts(&self, status: u16) -> bool {
        self.0.iter().any(|range| range.contains(&status))
    }

    pub fn accepts_success(&self) -> bool {
        (200..300).any(|status| self.accepts(status))
    }

    pub fn only_success(&self) -> bool {
        self.0.iter().all(|range| *range.start() >= 200 && *range.end() < 300)
    }

    /// A server that turns us away has not said whether the page is there.
    pub fn check(&self, status: u16, url: &str) -> Result<Finding> {
        let advice = match status {
            _ if self.accepts(status) => return Ok(Finding::new("status", true, self.to_string(), status.to_string())),
            401 | 403 => "send what it asks for in `secret_headers` or `headers`",
            407 => "give the proxy's credentials in its URL",
            429 => "ask less often, or add `retry`",
            _ => return Ok(Finding::fail("status", self.to_string(), status.to_string()).in_file(url)),
        };
        Err(Error::Unavailable(format!("{url} answered {status}; {advice}")))
    }
}

impl fmt::Display for Statuses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.0.iter().map(|range| match (*range.start(), *range.end()) {
            (low, high) if low == high => low.to_string(),
            (low, high) if low % 100 == 0 && high == low + 99 => format!("{}xx", low / 100),
            (low, high) => format!("{low}-{high}"),
        });
        f.write_str(&shown.collect::<Vec<_>>().join(" or "))
    }
}

impl JsonSchema for Statuses {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Statuses".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let code = json_schema!({ "type": "integer", "minimum": 100, "maximum": 999 });
        let range = json_schema!({ "type": "string", "pattern": "^[1-9]([xX]{2}|[0-9]{2}(-[1-9][0-9]{2})?)$" });
        json_schema!({
            "anyOf": [code, range, {
                "type": "array", "items": { "anyOf": [code, range] }, "minItems": 1,
            }, {
                "type": "object", "properties": { "min": code, "max": code }, "required": ["min", "max"], "additionalProperties": false,
            }],
        })
    }
}
