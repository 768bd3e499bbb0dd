//! The `${name}` syntax.

const NAME_RULE: &str =
    "a variable's name has only ASCII letters, digits and `_-.`; write `$${` for a literal `${`";

/// A string of a contract, cut at its variables.
pub(super) struct Template<'a> {
    pub parts: Vec<Part<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part<'a> {
    Text(&'a str),
    /// A variable's name.
    Var(&'a str),
    /// The same, with `:number` after it.
    Number(&'a str),
}

impl<'a> Template<'a> {
    pub fn parse(mut text: &'a str) -> Result<Self, &'static str> {
        let mut parts = Vec::new();
        while let Some((before, after)) = text.split_once("${") {
            if before.ends_with('$') {
                parts.extend([Part::Text(before), Part::Text("{")]);
                text = after;
                continue;
            }
            let (name, rest) = after.split_once('}').ok_or(NAME_RULE)?;
            let number = name.strip_suffix(":number");
            check_name(number.unwrap_or(name))?;
            parts.extend([
                Part::Text(before),
                number.map_or(Part::Var(name), Part::Number),
            ]);
            text = rest;
        }
        parts.push(Part::Text(text));
        parts.retain(|part| *part != Part::Text(""));
        Ok(Self { parts })
    }

    pub fn variables(&self) -> impl Iterator<Item = &'a str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Var(name) | Part::Number(name) => Some(*name),
            Part::Text(_) => None,
        })
    }

    /// Its text, or else its first variable.
    pub fn literal(&self) -> Result<String, &'a str> {
        let texts = self.parts.iter().map(|part| match *part {
            Part::Text(text) => Ok(text),
            Part::Var(name) | Part::Number(name) => Err(name),
        });
        texts.collect()
    }
}

pub(super) fn check_name(name: &str) -> Result<(), &'static str> {
    if name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
    {
        return Err(NAME_RULE);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{Part::*, *};

    #[test]
    fn a_doubled_dollar_is_text() {
        let parts = Template::parse("${a}/$${b}$c${d.e}").unwrap().parts;
        assert_eq!(
            parts,
            [Var("a"), Text("/$"), Text("{"), Text("b}$c"), Var("d.e")]
        );
    }

    #[test]
    fn shell_syntax_is_no_variable() {
        for text in ["${}", "${a", "${a b}", "${a:-b}", "${#a}"] {
            assert_eq!(Template::parse(text).err(), Some(NAME_RULE), "{text}");
        }
    }
}
