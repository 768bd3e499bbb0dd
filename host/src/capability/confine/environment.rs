//! The variables of our environment that a confined command does not get.

use std::env;

use crate::text::secret::{is_secret_name, is_secret_value};

/// Git takes numbered pairs of these, and refuses to start if one is missing.
const GIT_SETTINGS: [&str; 3] = ["GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"];

/// Named like a secret. Corepack checks a mirror's packages with these.
const PUBLIC_KEYS: &str = "COREPACK_INTEGRITY_KEYS";

/// Those that look like secrets, and are not `named`.
pub(super) fn secrets(named: &[String]) -> Vec<String> {
    let variables = env::vars_os().filter_map(|(name, value)| {
        Some((name.into_string().ok()?, value.to_string_lossy().into()))
    });
    secrets_among(variables.collect(), named)
}

fn secrets_among(variables: Vec<(String, String)>, named: &[String]) -> Vec<String> {
    let (mut git, mut others): (Vec<_>, Vec<_>) = variables
        .into_iter()
        .partition(|(name, _)| GIT_SETTINGS.iter().any(|start| name.starts_with(start)));
    others.retain(|(name, value)| {
        name != PUBLIC_KEYS && is_secret_name(name) || is_secret_value(value)
    });
    let is_secret = |text: &str| is_secret_value(text) || text.to_lowercase().contains("header");
    if git.iter().any(|(_, value)| is_secret(value)) {
        others.append(&mut git);
    }
    let names = others.into_iter().map(|(name, _)| name);
    names.filter(|name| !named.contains(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::secrets_among;

    fn withheld(variables: &[(&str, &str)], named: &[&str]) -> Vec<String> {
        let variables = variables
            .iter()
            .map(|&(name, value)| (name.into(), value.into()));
        secrets_among(
            variables.collect(),
            &Vec::from_iter(named.iter().map(|&name| name.into())),
        )
    }

    #[test]
    fn a_secret_is_known_by_its_name_or_its_value_unless_it_is_named() {
        let variables = [
            ("PATH", "/bin"),
            ("COREPACK_INTEGRITY_KEYS", "0"),
            ("NPM_TOKEN", "a"),
            ("GH_TOKEN", "b"),
            ("CACHE", "redis://:pw@host"),
            ("GATE", "-----BEGIN PRIVATE KEY-----\nabc"),
        ];
        assert_eq!(
            withheld(&variables, &["NPM_TOKEN"]),
            ["GH_TOKEN", "CACHE", "GATE"]
        );
    }

    #[test]
    fn the_settings_of_git_stay_or_go_together() {
        let setting = |key| {
            [
                ("GIT_CONFIG_COUNT", "1"),
                ("GIT_CONFIG_KEY_0", key),
                ("GIT_CONFIG_VALUE_0", "x"),
            ]
        };
        assert!(withheld(&setting("safe.directory"), &[]).is_empty());
        assert_eq!(withheld(&setting("http.extraHeader"), &[]).len(), 3);
    }
}
