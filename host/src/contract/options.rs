//! Walking options beside their schema: each string gets its variables in the
//! way that its `format` calls for, and each `x-grant` is collected.

use std::path::Path;

use serde_json::{Map, Value};

use super::{
    fields::Result,
    format::Format,
    quote::{self, Place},
    shape::Shape,
    template::Template,
    vars::Scope,
};
use crate::record::Grants;

pub(super) struct Filler<'a> {
    pub scope: Scope<'a>,
    pub root: &'a Path,
    pub has_secrets: bool,
    /// What the options so far have granted.
    pub grants: Grants,
}

impl Filler<'_> {
    pub fn value(&mut self, shape: &Shape<'_>, value: &Value) -> Result<Value> {
        let format = shape.format();
        let filled = match value {
            Value::String(text) => self.string(text, format)?.into(),
            Value::Array(items) if format == Format::Argv && items.iter().all(Value::is_string) => {
                self.argv(items)?.into()
            }
            Value::Array(items) => self.list(shape, items)?.into(),
            Value::Object(table) => self.table(shape, table)?.into(),
            other => other.clone(),
        };
        self.grant(shape, &filled);
        Ok(filled)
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
        for (name, property) in shape
            .properties()
            .filter(|(name, _)| !table.contains_key(*name))
        {
            if let Some(default) = property.get("default") {
                self.grant(&shape.property(name, default), default);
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
        if filled
            .insert(name, self.value(&table.property(key, value), value)?)
            .is_some()
        {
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
        if self.scope.vars.preview && !template.variables().all(|name| self.scope.is_set(name)) {
            return Ok(text.into());
        }
        let place = Place {
            format,
            root: self.root,
            argv,
            has_secrets: self.has_secrets,
        };
        let filled = quote::fill(&self.scope.pieces(&template)?, &place)?;
        format.check_syntax(&filled)?;
        Ok(filled)
    }

    fn grant(&mut self, shape: &Shape<'_>, value: &Value) {
        if let Some(kind) = shape.grant() {
            kind.add_to(
                &mut self.grants,
                value,
                shape.format(),
                self.scope.vars.preview,
            );
        }
    }
}
