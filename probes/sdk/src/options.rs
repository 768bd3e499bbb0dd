//! Option types that tell the host what a string is.
//!
//! The host uses that to keep a variable's value as text: in a [`Glob`] it
//! escapes `*`, in a [`Url`] it percent-encodes, and in [`Sql`] it refuses.
//! The types also mark the grants that a built-in probe draws from its options.
//! A custom probe has only its `allow`.

use std::{borrow::Cow, fmt, ops::Deref};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::Value;

use crate::{Typing, query::Query};

macro_rules! text_option {
    ($($(#[$doc:meta])* $name:ident { $($schema:tt)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, serde::Serialize)]
        pub struct $name(String);

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "minLength": 1, $($schema)* })
            }
        }
    )*};
}

text_option! {
    /// One file.
    Path { "format": "path", "x-grant": "read" }
    /// A file or a glob.
    Glob { "format": "glob", "x-grant": "read" }
    /// A file, a glob, or a folder with everything in it.
    Tree { "format": "glob", "x-grant": "read-tree" }
    /// A glob that selects files and grants nothing.
    Selector { "format": "glob" }
    /// A JSON Schema file, with the files that it may refer to.
    SchemaFile { "format": "path", "x-grant": "read-schema" }
    /// An agent's log, with side files beside it.
    Log { "format": "path", "x-grant": "read-log" }
    /// An HTTP or HTTPS URL.
    Url { "format": "url", "x-grant": "http" }
    /// A URL or a path in which `*` stands for any text.
    UrlGlob { "format": "url-glob", "x-grant": "http-also" }
    /// A folder in a git work tree.
    Repository { "format": "path", "x-grant": "git" }
    /// The name of a git remote, branch or tag, or a revision.
    GitName { "format": "git-name" }
    /// A SQLite file, or a server's URL.
    Database { "format": "database", "x-grant": "sql" }
    /// The name of an environment variable that holds a database server's URL.
    DatabaseEnv { "format": "env-name", "x-grant": "sql-env" }
    /// SQL text. Values reach it as parameters.
    Sql { "format": "sql" }
    /// A regular expression, in the syntax of the `regex` crate.
    Pattern { "format": "regex" }
    /// The value of an HTTP header.
    HeaderValue { "format": "header" }
    /// The body of an HTTP request, as it is sent.
    Body { "format": "body" }
    /// A JSONPath query (RFC 9535).
    JsonPath { "format": "jsonpath" }
    /// An XPath 1.0 expression.
    XPath { "format": "xpath" }
}

impl Pattern {
    /// Compiles the expression, with `^` and `$` matching at each line.
    ///
    /// # Errors
    /// `Invalid` when it is malformed.
    pub fn compile(&self) -> crate::Result<regex::Regex> {
        regex::RegexBuilder::new(self)
            .multi_line(true)
            .build()
            .map_err(|error| crate::Error::Invalid(error.to_string()))
    }
}

impl JsonPath {
    /// The values that the query selects.
    ///
    /// # Errors
    /// `Invalid` when the query is malformed.
    pub fn select<'a>(&self, document: &'a Value) -> crate::Result<Vec<&'a Value>> {
        Ok(Query::parse(self)?.select(document, &Typing::Exact).values)
    }

    /// The same, for where selecting nothing would pass.
    ///
    /// # Errors
    /// Also `Invalid` when a step or a filter cannot apply to a value.
    pub fn select_surely<'a>(&self, document: &'a Value) -> crate::Result<Vec<&'a Value>> {
        let selection = Query::parse(self)?.select(document, &Typing::Exact);
        match selection.doubt {
            Some(doubt) => Err(crate::Error::Invalid(format!("{self} meets {}", doubt.why))),
            None => Ok(selection.values),
        }
    }
}

/// One value or a list of them.
///
/// ```
/// use donegate_probe::options::Many;
///
/// let one: Many<String> = serde_json::from_str(r#""a""#).unwrap();
/// assert_eq!(*one, ["a"]);
/// ```
#[derive(Clone, Debug)]
pub struct Many<T>(Vec<T>);

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for Many<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: ToString> Many<T> {
    /// The values as plain strings, as host calls take them.
    pub fn to_strings(&self) -> Vec<String> {
        self.0.iter().map(T::to_string).collect()
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = match Value::deserialize(deserializer)? {
            Value::Array(values) => values,
            value => vec![value],
        };
        let values: Result<_, _> = values.into_iter().map(serde_json::from_value).collect();
        values.map(Self).map_err(serde::de::Error::custom)
    }
}

impl<T: JsonSchema> JsonSchema for Many<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Many{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [one, { "type": "array", "items": one, "minItems": 1 }] })
    }
}
