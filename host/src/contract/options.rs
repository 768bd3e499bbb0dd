//! Walking options beside their schema: each string gets its variables in the
//! way that its `format` calls for, and each `x-grant` is collected.

use std::cell::Cell;

use serde_json::{Map, Number, Value};

use super::{
    OptionSchema,
    fields::Result,
    format::Format,
    grant::GrantKind,
    quote::{self, Place},
    scope::{Piece, Provenance, Scope, Var},
    shape::Shape,
    template::{Part, Template},
};
use crate::{record::Grants, text::clean};

pub(super) struct Filler<'a> {
    scope: Scope<'a>,
    /// What the options so far have granted.
    pub grants: Grants,
    /// What they would have granted, had they not started with an item or a captured value.
    pub withheld: Vec<GrantKind>,
    /// Some variable has been left as it is written.
    has_gaps: Cell<bool>,
}

impl<'a> Filler<'a> {
    pub fn new(scope: Scope<'a>) -> Self {
        Self {
            scope,
            grants: Grants::default(),
            withheld: Vec::new(),
            has_gaps: Cell::new(false),
        }
    }

    /// `siblings` are the other keys that are valid beside the options.
    pub fn checked(
        &mut self,
        schema: &OptionSchema,
        options: &Value,
        siblings: &[&str],
    ) -> Result<Value> {
        let filled = self.value(&Shape::root(&schema.json, options), options)?;
        schema.check(&filled, siblings, self.has_gaps.get())?;
        Ok(filled)
    }

    pub fn value(&mut self, shape: &Shape<'_>, value: &Value) -> Result<Value> {
        let format = shape.format();
        let filled = match value {
            Value::String(text) => self.scalar(text, shape)?,
            Value::Array(items) if format == Format::Argv && items.iter().all(Value::is_string) => {
                self.argv(items)?.into()
            }
            Value::Array(items) => self.list(shape, items)?.into(),
            Value::Object(table) => self.table(shape, table)?.into(),
            other => other.clone(),
        };
        if let Some(kind) = shape.grant() {
            self.grant(kind, format, value.as_str(), &filled);
        }
        Ok(filled)
    }

    /// A variable by itself is a number or a boolean where no string can be, or if it says so.
    fn scalar(&self, text: &str, shape: &Shape<'_>) -> Result<Value> {
        let (name, must_be_number) = match Template::parse(text)?.parts[..] {
            [Part::Number(name)] => (name, true),
            [Part::Var(name)] if shape.is_mistyped => (name, false),
            _ => return Ok(self.string(text, shape.format())?.into()),
        };
        let Some(value) = self.scope.get(name)?.value else {
            self.has_gaps.set(true);
            return Ok(text.into());
        };
        match (value.trim().parse::<Number>(), value.parse::<bool>()) {
            (Ok(number), _) => Ok(number.into()),
            _ if must_be_number => {
                let why = format!("must be a number here, and is {:?}", clean(value, 60));
                Err(quote::refuse(name, &why).into())
            }
            (_, Ok(flag)) => Ok(flag.into()),
            _ => Ok(self.string(text, shape.format())?.into()),
        }
    }

    pub fn string(&self, text: &str, format: Format) -> Result<String> {
        self.fill(text, format, None)
    }

    fn argv(&self, items: &[Value]) -> Result<Vec<String>> {
        let mut argv = Vec::new();
        for (index, item) in items.iter().filter_map(Value::as_str).enumerate() {
            let argument = self.fill(item, Format::Text, Some(&argv));
            argv.push(argument.map_err(|error| error.under(index))?);
        }
        Ok(argv)
    }

    fn list(&mut self, shape: &Shape<'_>, items: &[Value]) -> Result<Vec<Value>> {
        let mut filled = Vec::new();
        for (index, item) in items.iter().enumerate() {
            filled.push(
                self.value(&shape.item(item), item)
                    .map_err(|error| error.under(index))?,
            );
        }
        Ok(filled)
    }

    fn table(
        &mut self,
        shape: &Shape<'_>,
        table: &Map<String, Value>,
    ) -> Result<Map<String, Value>> {
        let mut filled = Map::new();
        for (key, value) in table {
            self.entry(shape, key, value, &mut filled)
                .map_err(|error| error.under(key))?;
        }
        // An option that is left out still grants what its default names.
        for (name, property) in shape.properties() {
            if !table.contains_key(name)
                && let Some(default) = property.get("default")
            {
                let shape = shape.property(name, default);
                if let Some(kind) = shape.grant() {
                    self.grant(kind, shape.format(), None, default);
                }
            }
        }
        Ok(filled)
    }

    fn entry(
        &mut self,
        table: &Shape<'_>,
        key: &str,
        value: &Value,
        filled: &mut Map<String, Value>,
    ) -> Result<()> {
        let format = table.keys().format();
        if format == Format::Text && Template::parse(key)?.variables().next().is_some() {
            return Err("a variable cannot stand in this key; use it in the value".into());
        }
        let name = self.string(key, format)?;
        let value = self.value(&table.property(key, value), value)?;
        if filled.insert(name, value).is_some() {
            return Err("with its variables filled in, this key repeats another".into());
        }
        Ok(())
    }

    fn fill(&self, text: &str, format: Format, argv: Option<&[String]>) -> Result<String> {
        let template = Template::parse(text)?;
        // No value would be safe, so say that before asking for one.
        if let (Some(why), Some(name)) = (format.refusal(), template.variables().next()) {
            return Err(quote::refuse(name, why).into());
        }
        let place = Place {
            format,
            root: &self.scope.part.root,
            argv,
            has_secrets: self
                .scope
                .check
                .is_some_and(|check| !check.secret_headers.is_empty()),
        };
        let pieces = self.scope.pieces(&template)?;
        let filled = quote::fill(&pieces, &place)?;
        if pieces
            .iter()
            .any(|piece| matches!(piece, Piece::Var(Var { value: None, .. })))
        {
            self.has_gaps.set(true);
            format.check_for_password(&filled)?;
        } else {
            format.check_syntax(&filled)?;
        }
        Ok(filled)
    }

    /// `template` is the string that was `filled`, if it is one.
    pub fn grant(
        &mut self,
        kind: GrantKind,
        format: Format,
        template: Option<&str>,
        filled: &Value,
    ) {
        let has_origins = self
            .scope
            .check
            .is_some_and(|check| check.allow.get("http").is_some());
        match template.and_then(|template| self.opener(template)) {
            Some(opener) if !kind.follows(opener, has_origins) => self.withheld.push(kind),
            _ => kind.add_to(&mut self.grants, filled, format, self.has_gaps.get()),
        }
    }

    /// Who chose the start of a string, if that is a variable.
    fn opener(&self, template: &str) -> Option<Provenance> {
        match Template::parse(template).ok()?.parts.first()? {
            Part::Var(name) => Some(self.scope.get(name).ok()?.provenance),
            Part::Text(_) | Part::Number(_) => None,
        }
    }
}
