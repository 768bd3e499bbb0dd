//! A statement for a server: whether it is a query, and where its values go. A contract writes
//! `?` and `:name` for any database, and each server knows only one way of its own.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::miscounted;
use crate::{
    record::request::{Fault, SqlValue},
    text::database::Engine,
};

const QUERY_WORDS: [&str; 4] = ["select", "with", "values", "table"];

/// Each matches a comment, text in which a mark means nothing, a word, or a mark.
static POSTGRES: LazyLock<Regex> = LazyLock::new(|| {
    tokens(
        r"--[^\n]*|/\*.*?\*/",
        r#"[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|\$\$.*?\$\$|::"#,
    )
});
/// MySQL runs what is in `/*! */`, and MariaDB what is in `/*M! */`.
static MYSQL: LazyLock<Regex> = LazyLock::new(|| {
    tokens(
        r"(?:--\s|#)[^\n]*|/\*(?:\*/|[^!M].*?\*/)",
        r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`"#,
    )
});

fn tokens(comment: &str, quoted: &str) -> Regex {
    let rest = r"(?<word>\w[\w$]*)|(?<mark>\?|\$[0-9]+|:[A-Za-z_]\w*)";
    Regex::new(&format!("(?s){comment}|{quoted}|{rest}")).expect("the regex is valid")
}

pub(super) struct Statement<'a> {
    text: &'a str,
    parameters: &'a [(Option<String>, SqlValue)],
    /// Each mark's place in the text, and the index of its parameter.
    slots: Vec<(Range<usize>, usize)>,
}

impl<'a> Statement<'a> {
    pub fn read(
        engine: Engine,
        text: &'a str,
        parameters: &'a [(Option<String>, SqlValue)],
    ) -> Result<Self, Fault> {
        let tokens = match engine {
            Engine::Postgres => &POSTGRES,
            Engine::MySql => &MYSQL,
        };
        let first = tokens
            .captures_iter(text)
            .find_map(|token| token.name("word"));
        if !first.is_some_and(|word| QUERY_WORDS.contains(&&*word.as_str().to_lowercase())) {
            let why = "the statement may do more than read; on a server, a check may run \
                       one query that starts with SELECT, WITH, VALUES or TABLE";
            return Err(Fault::Denied(why.into()));
        }
        let marks = tokens
            .captures_iter(text)
            .filter_map(|token| token.name("mark"));
        let mut marks: Vec<Range<usize>> = marks.map(|mark| mark.range()).collect();
        let style = style_of(engine, text, &marks, parameters);
        marks.retain(|at| text[at.start..].starts_with(style));

        let mut is_used = vec![false; parameters.len()];
        let mut slots = Vec::new();
        for (position, at) in marks.iter().enumerate() {
            let mark = &text[at.clone()];
            let index = index_of(mark, position, parameters).ok_or_else(|| match style {
                '?' => miscounted(parameters.len(), marks.len()),
                _ => Fault::Invalid(format!("`params` has no value for {mark}")),
            })?;
            is_used[index] = true;
            slots.push((at.clone(), index));
        }
        let used = is_used.iter().filter(|used| **used).count();
        if used < parameters.len() {
            return Err(miscounted(parameters.len(), used));
        }
        Ok(Self {
            text,
            parameters,
            slots,
        })
    }

    pub fn parameters(&self) -> impl Iterator<Item = &SqlValue> {
        self.parameters.iter().map(|(_, value)| value)
    }

    /// For a server whose marks have no numbers.
    pub fn values_at_marks(&self) -> impl Iterator<Item = &SqlValue> {
        self.slots
            .iter()
            .map(|(_, index)| &self.parameters[*index].1)
    }

    /// The text with a server's own mark for each parameter, which are counted from 0.
    pub fn with_marks(&self, mark: impl Fn(usize) -> String) -> String {
        let (mut text, mut copied) = (String::new(), 0);
        for (at, index) in &self.slots {
            text += &self.text[copied..at.start];
            text += &mark(*index);
            copied = at.end;
        }
        text + &self.text[copied..]
    }
}

/// What the marks that count start with. Only one style does, since `?` and `:` are operators of
/// PostgreSQL's too.
fn style_of(
    engine: Engine,
    text: &str,
    marks: &[Range<usize>],
    parameters: &[(Option<String>, SqlValue)],
) -> char {
    let is_numbered = marks.iter().any(|at| text[at.start..].starts_with('$'));
    if parameters.iter().any(|(name, _)| name.is_some()) {
        ':'
    } else if engine == Engine::Postgres && (is_numbered || parameters.is_empty()) {
        '$'
    } else {
        '?'
    }
}

fn index_of(
    mark: &str,
    position: usize,
    parameters: &[(Option<String>, SqlValue)],
) -> Option<usize> {
    let index = match mark.split_at(1) {
        (":", name) => parameters.iter().position(|(given, _)| {
            given
                .as_deref()
                .is_some_and(|given| given == name || given == mark)
        })?,
        ("$", number) => number.parse::<usize>().ok()?.checked_sub(1)?,
        _ => position,
    };
    (index < parameters.len()).then_some(index)
}

#[cfg(test)]
mod tests {
    use super::{Engine::*, *};

    /// With each value in its place. A name's value is its place in the list.
    fn filled(engine: Engine, text: &str, names: &[Option<&str>]) -> Result<String, String> {
        let values = (1..).map(SqlValue::Integer);
        let parameters: Vec<_> = names
            .iter()
            .map(|name| name.map(Into::into))
            .zip(values)
            .collect();
        let statement =
            Statement::read(engine, text, &parameters).map_err(|why| why.to_string())?;
        let values: Vec<_> = statement.parameters().collect();
        Ok(statement.with_marks(|index| format!("{:?}", values[index]).replace("Integer", "")))
    }

    #[test]
    fn a_mark_counts_only_outside_strings_and_comments() {
        for (engine, text, names, wanted) in [
            (
                Postgres,
                r"SELECT '?\', ? -- ?",
                &[None][..],
                r"SELECT '?\', (1) -- ?",
            ),
            (
                Postgres,
                r#"SELECT E'\'?', "?", ?"#,
                &[None],
                r#"SELECT E'\'?', "?", (1)"#,
            ),
            (
                Postgres,
                "SELECT a ? $2, $1, $2",
                &[None, None],
                "SELECT a ? (2), (1), (2)",
            ),
            (Postgres, "SELECT a ? 'b'", &[], "SELECT a ? 'b'"),
            (
                Postgres,
                "SELECT :a::int, x[1:2]",
                &[Some("a")],
                "SELECT (1)::int, x[1:2]",
            ),
            (
                MySql,
                r"SELECT '\'?', `?`, ? # ?",
                &[None],
                r"SELECT '\'?', `?`, (1) # ?",
            ),
            (
                MySql,
                "(SELECT :b, :a, :b)",
                &[Some("a"), Some("b")],
                "(SELECT (2), (1), (2))",
            ),
        ] {
            assert_eq!(filled(engine, text, names).as_deref(), Ok(wanted));
        }
    }

    #[test]
    fn a_value_too_many_or_too_few_and_anything_but_a_query_is_refused() {
        for (engine, text, names, why) in [
            (
                MySql,
                "SELECT ?, ?",
                &[None][..],
                "takes 2 values, and `params` has 1",
            ),
            (
                Postgres,
                "SELECT ?",
                &[None, None],
                "takes 1 value, and `params` has 2",
            ),
            (Postgres, "SELECT $0", &[None], "no value for $0"),
            (Postgres, "SELECT :b", &[Some("a")], "no value for :b"),
            (
                Postgres,
                "/* select */ COPY a TO '/x'",
                &[],
                "more than read",
            ),
            (
                MySql,
                "/*! SET STATEMENT a = 0 FOR */ SELECT 1",
                &[],
                "more than read",
            ),
            (MySql, "", &[], "more than read"),
        ] {
            let refusal = filled(engine, text, names).unwrap_err();
            assert!(refusal.contains(why), "{text}: {refusal}");
        }
    }
}
