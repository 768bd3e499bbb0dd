//! The differences that do not count.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Fold {
    #[default]
    None,
    Typography,
}

impl Fold {
    /// A line break is always a space, since both sides are wrapped at will.
    /// Unicode's compatibility forms are not used: they turn 10² into 102.
    pub fn apply(self, text: &str) -> String {
        let lines: Vec<&str> =
            text.split('\n').map(|line| line.trim_matches([' ', '\t', '\r'])).filter(|line| !line.is_empty()).collect();
        let text = lines.join(" ");
        if self == Self::None {
            return text;
        }
        let mut plain = String::with_capacity(text.len());
        for c in text.chars() {
            match c {
                '‘' | '’' | '‚' | '‛' | 'ʼ' => plain.push('\''),
                '“' | '”' | '„' | '‟' | '«' | '»' => plain.push('"'),
                '‐' | '‑' | '‒' | '–' | '—' | '−' => plain.push('-'),
                '…' => plain.push_str("..."),
                'ﬀ' => plain.push_str("ff"),
                'ﬁ' => plain.push_str("fi"),
                'ﬂ' => plain.push_str("fl"),
                '\u{AD}' | '\u{200B}' | '\u{2060}' | '\u{FEFF}' => {}
                c if c.is_whitespace() && plain.ends_with(' ') => {}
                c if c.is_whitespace() => plain.push(' '),
                c => plain.push(c),
            }
        }
        plain
    }
}
