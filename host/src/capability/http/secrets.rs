//! A check's secret headers, and keeping their values out of what a server sends back.

use std::collections::BTreeMap;

use regex::bytes::{Regex, RegexBuilder};

use crate::record::request::Fault;

/// The last word of a value is a secret by itself from this length on, as after `Bearer`.
const MIN_TOKEN: usize = 6;

pub(super) struct Secrets {
    headers: Vec<(String, String)>,
    /// Matches each secret as a server may echo it: plainly, in a URL or in JSON.
    echo: Option<Regex>,
}

impl Secrets {
    /// `variables` go from header name to environment variable.
    pub fn from_env(variables: &BTreeMap<String, String>) -> Result<Self, Fault> {
        let mut headers = Vec::new();
        for (header, variable) in variables {
            let value = std::env::var(variable).unwrap_or_default();
            if value.trim().is_empty() {
                return Err(Fault::Unavailable(format!(
                    "`secret_headers` needs ${variable}, which is not set; export it"
                )));
            }
            headers.push((header.clone(), value.trim().into()));
        }
        Ok(Self::new(headers))
    }

    fn new(headers: Vec<(String, String)>) -> Self {
        let mut patterns: Vec<String> = Vec::new();
        for (_, value) in &headers {
            let token = value
                .rsplit(' ')
                .next()
                .filter(|token| token.len() >= MIN_TOKEN);
            for secret in [value.as_str()].into_iter().chain(token) {
                patterns.push(secret.chars().map(spellings).collect());
            }
        }
        let echo = (!patterns.is_empty()).then(|| {
            RegexBuilder::new(&patterns.join("|"))
                .size_limit(usize::MAX)
                .build()
                .expect("escaped text is a valid regex")
        });
        Self { headers, echo }
    }

    pub fn headers(&self) -> &[(String, String)] {
        &self.headers
    }

    pub fn scrub(&self, bytes: Vec<u8>) -> Vec<u8> {
        match &self.echo {
            Some(echo) => echo.replace_all(&bytes, b"REDACTED").into_owned(),
            None => bytes,
        }
    }

    pub fn scrub_text(&self, bytes: &[u8]) -> String {
        String::from_utf8_lossy(&self.scrub(bytes.into())).into_owned()
    }
}

/// A pattern for one character of a secret.
fn spellings(c: char) -> String {
    let plain = regex::escape(&c.to_string());
    match c {
        ' ' => r"(?: |\+|%20)".into(),
        _ if c.is_ascii_alphanumeric() || !c.is_ascii() => plain,
        _ => format!(r"(?:\\?{plain}|(?i:%{0:02x}|\\u{0:04x}))", c as u8),
    }
}

#[cfg(test)]
mod tests {
    use super::Secrets;

    fn secrets(values: &[&str]) -> Secrets {
        Secrets::new(
            values
                .iter()
                .map(|&value| ("header".into(), value.into()))
                .collect(),
        )
    }

    #[test]
    fn a_secret_is_found_in_each_spelling() {
        let secrets = secrets(&["Bearer ab/cd+ef=", "second"]);
        for echo in [
            "Bearer ab/cd+ef=",
            "ab/cd+ef=",
            "Bearer%20ab%2Fcd%2bef%3D",
            "Bearer+ab%2fcd%2Bef%3d",
            r"ab\/cd\u002Bef\u003d",
            "second",
        ] {
            assert_eq!(
                secrets.scrub_text(format!("<{echo}>").as_bytes()),
                "<REDACTED>",
                "{echo}"
            );
        }
    }

    #[test]
    fn other_text_is_left_alone() {
        for (secret, text) in [
            ("a.b*c(d", "aXbbc(d"),
            ("Basic ok", "it is ok"),
            ("Token", "token"),
        ] {
            assert_eq!(secrets(&[secret]).scrub_text(text.as_bytes()), text);
        }
        assert_eq!(secrets(&[]).scrub_text(b"anything"), "anything");
    }

    #[test]
    fn a_body_need_not_be_text() {
        let scrubbed = secrets(&["pässword"]).scrub(b"\xFFp\xC3\xA4ssword\0p\xC3\xA4ssword".into());
        assert_eq!(scrubbed, b"\xFFREDACTED\0REDACTED");
    }
}
