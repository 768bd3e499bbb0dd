//! What narrows the grant of an origin.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Stands among the origins for every one that has a public address.
pub(crate) const PUBLIC: &str = "public";

/// An empty list allows all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct HttpRule {
    /// In upper case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub methods: Vec<String>,
    /// Patterns, as a URL would spell them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
}

impl HttpRule {
    /// A HEAD tells less than a GET does.
    pub fn allows_method(&self, method: &str) -> bool {
        let allows = |allowed: &String| allowed == method || allowed == "GET" && method == "HEAD";
        self.methods.is_empty() || self.methods.iter().any(allows)
    }
}

impl fmt::Display for HttpRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [&self.methods, &self.paths];
        let lists = lists.iter().filter(|list| !list.is_empty());
        let lists = Vec::from_iter(lists.map(|list| list.join(", ")));
        write!(f, "only {}", lists.join(" of "))
    }
}
