//! What both stores understand: a statement with its values, and a session to run it in.

use std::{ops::RangeInclusive, vec};

use crate::{
    Result,
    record::{Digest, Signed},
};

/// A connection to a store. All SQL that is not here, or in a store's own folder, runs on both.
pub(super) trait Session {
    fn dialect(&self) -> &'static Dialect;

    fn query(&self, query: &Query) -> Result<Vec<Fields>>;

    /// `into` is a table with its columns, and `on_conflict` may be empty.
    fn insert(&self, into: &str, rows: Vec<Vec<Value>>, on_conflict: &str) -> Result<()>;

    fn append(&self, chain: i64, entries: &[NewEntry<'_>]) -> Result<()>;

    /// Evidence that an earlier tick had too is kept once.
    fn keep_evidence(&self, evidence: &[(Digest, &[u8])]) -> Result<()>;

    /// As it is stored, so perhaps not what has that digest.
    fn evidence(&self, digest: Digest) -> Result<Option<Vec<u8>>>;

    /// Makes room for what release 0.1.0 could not read. Within a write, it happens whole and once.
    fn upgrade(&self) -> Result<()>;

    /// False if its format is from before this kind of entry, and so has no index to find one by.
    fn may_hold(&self, kind: &str) -> Result<bool>;

    fn has_index(&self) -> Result<bool>;

    /// On a store that [takes no write](Self::is_read_only), it lasts as long as the session.
    fn make_index(&self) -> Result<()>;

    fn is_read_only(&self) -> bool;

    /// Compares the columns that are worked out from these entries with their statements.
    fn check_columns(&self, chain: i64, sequences: RangeInclusive<i64>) -> Result<()>;

    /// Whatever the store can check only as a whole.
    fn check_whole(&self) -> Result<()>;
}

/// How a store spells what the other has under another name.
pub(super) struct Dialect {
    /// Many machines write to it.
    pub is_shared: bool,
    /// A table with the `id` and `name` of each chain.
    pub chains: &'static str,
    /// A row's chain.
    pub chain: &'static str,
    /// These two are the [`Place`](crate::record::Place) of an approval.
    pub repository: &'static str,
    pub folder: &'static str,
}

pub(super) struct NewEntry<'a> {
    pub sequence: i64,
    pub signed: &'a Signed,
    pub results: Vec<&'a Signed>,
}

/// SQL with a `?` for each value. `IN ?` takes a list.
#[derive(Clone, Default)]
#[must_use]
pub(super) struct Query {
    pub text: String,
    pub values: Vec<Value>,
}

impl Query {
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            values: Vec::new(),
        }
    }

    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    pub fn then(mut self, text: &str) -> Self {
        self.text = format!("{} {text}", self.text);
        self
    }

    pub fn join(mut self, next: &Self) -> Self {
        self.values.extend_from_slice(&next.values);
        self.then(&next.text)
    }

    pub fn and(self, condition: &str, value: impl Into<Value>) -> Self {
        self.then("AND").then(condition).bind(value)
    }

    /// Without a value the condition is left out, since no index is used for one behind an `OR`.
    pub fn and_if(self, condition: &str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.and(condition, value),
            None => self,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Null,
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
    Ints(Vec<i64>),
    Texts(Vec<String>),
}

macro_rules! value_from {
    ($($source:ty => $variant:ident,)*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from! {
    i64 => Int,
    u32 => Int,
    &str => Text,
    &String => Text,
    String => Text,
    Digest => Text,
    &[u8] => Bytes,
    Vec<i64> => Ints,
    Vec<String> => Texts,
}

/// The values of one row, to be taken in order. One that was given another type is a matter for
/// a signature or a digest, and no error here.
pub(super) struct Fields(vec::IntoIter<Value>);

impl Fields {
    pub fn new(values: Vec<Value>) -> Self {
        Self(values.into_iter())
    }

    pub fn int(&mut self) -> i64 {
        match self.0.next() {
            Some(Value::Int(number)) => number,
            _ => 0,
        }
    }

    pub fn bytes(&mut self) -> Vec<u8> {
        match self.0.next() {
            Some(Value::Bytes(bytes)) => bytes,
            Some(Value::Text(text)) => text.into_bytes(),
            _ => Vec::new(),
        }
    }

    pub fn text(&mut self) -> String {
        String::from_utf8(self.bytes())
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
    }
}
