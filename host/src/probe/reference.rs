//! A probe's address in an OCI registry.

use std::{fmt, sync::LazyLock};

use regex::Regex;

use crate::record::Digest;

/// The grammar of the OCI distribution specification, less what no probe needs.
static GRAMMAR: LazyLock<Regex> = LazyLock::new(|| {
    let registry = r"(?:[a-zA-Z0-9][a-zA-Z0-9.-]*|\[[0-9a-fA-F:]+\])(?::[0-9]{1,5})?";
    let step = r"[a-z0-9]+(?:(?:\.|_|__|-+)[a-z0-9]+)*";
    let tag = r"[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}";
    let whole = format!(
        "^oci://({registry})/({step}(?:/{step})*)(?::({tag}))?(?:@sha256:([0-9a-f]{{64}}))?$"
    );
    Regex::new(&whole).expect("a valid regex")
});

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reference {
    text: String,
    /// A host, perhaps with a port.
    pub registry: String,
    pub repository: String,
    pub tag: String,
    /// Of a manifest. It counts before the tag.
    pub digest: Option<Digest>,
}

impl Reference {
    pub const SCHEME: &str = "oci://";

    pub fn parse(text: &str) -> Result<Self, String> {
        // The text is not repeated: it may have a password in it.
        let parts = GRAMMAR.captures(text).ok_or(
            "a probe in a registry is written as oci://registry.example/team/name:1.2, \
             with its path in lower case, and with no variable or password",
        )?;
        let part = |index| parts.get(index).map(|part| part.as_str());
        Ok(Self {
            text: text.into(),
            registry: parts[1].into(),
            repository: parts[2].into(),
            tag: part(3).unwrap_or("latest").into(),
            digest: part(4).and_then(|hex| hex.parse().ok()),
        })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The last step of its repository.
    pub fn name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_has_a_registry_a_repository_and_perhaps_a_tag_and_a_digest() {
        let digest = Digest::of("");
        let full =
            Reference::parse(&format!("oci://[::1]:5000/a/b-c:v1.2_x@sha256:{digest}")).unwrap();
        assert_eq!(
            (&*full.registry, &*full.repository, full.name()),
            ("[::1]:5000", "a/b-c", "b-c")
        );
        assert_eq!((&*full.tag, full.digest), ("v1.2_x", Some(digest)));
        let bare = Reference::parse("oci://localhost/a").unwrap();
        assert_eq!((&*bare.tag, bare.digest), ("latest", None));
    }

    #[test]
    fn nothing_in_a_reference_can_change_the_url_that_it_is_put_in() {
        for rest in [
            "r", "r/", "r/A", "r/../a", "r/a?b", "r/a#b", "r/a:", "r/a:1/2", "u:p@r/a", "r/a:${v}",
            "r/a\n",
        ] {
            assert!(
                Reference::parse(&format!("oci://{rest}")).is_err(),
                "{rest:?}"
            );
        }
    }
}
