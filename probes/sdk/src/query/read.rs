//! From a query's text to its segments. Whether the text is valid is for the library to say.

use serde_json::Value;

use super::{
    Segment, Selector,
    filter::{Operand, Pattern, Test},
};

/// The library's time doubles with each filter within another.
pub const MAX_NESTING: usize = 10;

pub enum Problem {
    Malformed,
    TooDeep,
}

type Read<T> = Result<T, Problem>;

pub(super) fn query(text: &str) -> Read<Vec<Segment>> {
    let mut reader = Reader { rest: text, depth: 0 };
    reader.expect("$")?;
    reader.segments()
}

struct Reader<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn segments(&mut self) -> Read<Vec<Segment>> {
        let mut segments = Vec::new();
        loop {
            let descends = self.eat("..");
            let selectors = if self.eat("[") {
                self.within("]", |reader| reader.list(",", Self::selector))?
            } else if !descends && !self.eat(".") {
                return Ok(segments);
            } else if self.eat("*") {
                vec![Selector::Members]
            } else {
                vec![Selector::Name(self.take(|c| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii()).into())]
            };
            segments.push(Segment { descends, selectors });
        }
    }

    fn selector(&mut self) -> Read<Selector> {
        if self.eat("*") {
            return Ok(Selector::Items);
        } else if self.eat("?") {
            return self.any().map(Selector::Filter);
        } else if let Some(name) = self.string()? {
            return Ok(Selector::Name(name));
        }
        let bounds = self.list(":", |reader| Ok(reader.take(|c| c == '-' || c.is_ascii_digit()).parse().ok()))?;
        match bounds[..] {
            [Some(index)] => Ok(Selector::Index(index)),
            [start, end] => Ok(Selector::Slice([start, end, None])),
            [start, end, step] => Ok(Selector::Slice([start, end, step])),
            _ => Err(Problem::Malformed),
        }
    }

    fn any(&mut self) -> Read<Test> {
        self.list("||", |reader| reader.list("&&", Self::test).map(Test::All)).map(Test::Any)
    }

    fn test(&mut self) -> Read<Test> {
        let is_negated = self.eat("!");
        let test = if self.eat("(") {
            self.within(")", Self::any)?
        } else if self.eat("match") {
            self.matches(true)?
        } else if self.eat("search") {
            self.matches(false)?
        } else {
            self.comparison()?
        };
        Ok(if is_negated { Test::Not(test.into()) } else { test })
    }

    fn matches(&mut self, is_whole: bool) -> Read<Test> {
        self.expect("(")?;
        self.within(")", |reader| {
            let text = reader.operand()?;
            reader.expect(",")?;
            Ok(Test::Matches(text, Pattern { source: reader.operand()?, is_whole, last: None.into() }))
        })
    }

    fn comparison(&mut self) -> Read<Test> {
        let left = self.operand()?;
        let Some(sign) = ["==", "!=", "<=", ">=", "<", ">"].into_iter().find(|sign| self.eat(sign)) else {
            return Ok(Test::Exists(left));
        };
        let right = self.operand()?;
        Ok(match sign {
            "==" => Test::Equal(left, right),
            "!=" => Test::Not(Test::Equal(left, right).into()),
            "<" | "<=" => Test::Less(left, right, sign == "<="),
            _ => Test::Less(right, left, sign == ">="),
        })
    }

    fn operand(&mut self) -> Read<Operand> {
        let from_root = self.eat("$");
        if from_root || self.eat("@") {
            return Ok(Operand::Path { from_root, segments: self.segments()? });
        } else if let Some(text) = self.string()? {
            return Ok(Operand::Literal(text.into()));
        }
        let function = match self.take(|c| c.is_ascii_alphanumeric() || "+-.".contains(c)) {
            "length" => Operand::Length,
            "count" => Operand::Count,
            "value" => Operand::Value,
            literal => return literal.parse::<Value>().map(Operand::Literal).map_err(|_| Problem::Malformed),
        };
        self.expect("(")?;
        Ok(function(self.within(")", Self::operand)?.into()))
    }

    /// Its escapes are those of JSON, and `\'`.
    fn string(&mut self) -> Read<Option<String>> {
        let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) else {
            return Ok(None);
        };
        let (mut json, mut chars) = (String::from('"'), self.rest.chars());
        while !chars.as_str().starts_with(quote) {
            match chars.next().ok_or(Problem::Malformed)? {
                '\\' => match chars.next().ok_or(Problem::Malformed)? {
                    '\'' => json.push('\''),
                    escaped => json.extend(['\\', escaped]),
                },
                '"' => json += "\\\"",
                c => json.push(c),
            }
        }
        self.rest = &chars.as_str()[1..];
        serde_json::from_str(&(json + "\"")).map_err(|_| Problem::Malformed)
    }

    /// After an opening bracket: what is in it, and its closing one.
    fn within<T>(&mut self, close: &str, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(Problem::TooDeep);
        }
        let inner = read(self)?;
        self.depth -= 1;
        self.expect(close).map(|()| inner)
    }

    fn list<T>(&mut self, separator: &str, read: impl Fn(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let mut items = vec![read(self)?];
        while self.eat(separator) {
            items.push(read(self)?);
        }
        Ok(items)
    }

    fn take(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_ascii_start();
        let taken;
        (taken, self.rest) = text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()));
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_ascii_start().strip_prefix(token);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn expect(&mut self, token: &str) -> Read<()> {
        self.eat(token).then_some(()).ok_or(Problem::Malformed)
    }
}
