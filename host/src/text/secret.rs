//! Telling what looks like a secret, so that it stays out of records and messages.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

/// Anywhere in a variable's name.
const MARKS: [&str; 14] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "PGPASS",
    "DBPASS",
    "APIKEY",
    "ACCESSKEY",
    "PRIVATEKEY",
    "SSHKEY",
    "DATABASE_URL",
    "CONNECTION_STRING",
];
/// As a whole word of it, since `AUTHOR` and `PATH` are harmless.
const WORDS: [&str; 16] = [
    "AUTH",
    "AUTHORIZATION",
    "BEARER",
    "COOKIE",
    "CREDS",
    "DSN",
    "JWT",
    "KEY",
    "KEYS",
    "PASS",
    "PAT",
    "PRIVATE",
    "PW",
    "PWD",
    "SESSION",
    "WEBHOOK",
];

/// A database's password is often typed with a `/` in it, which would end any other URL's host.
static PASSWORDS: LazyLock<Regex> = LazyLock::new(|| {
    let ways = [
        r#"(?:postgres|mysql|mariadb|amqp|mongodb|redis)(?-u:[\w+])*://[^\s:/"]*:([^\s"]+)@"#,
        r#"://[^\s:/@"']*:([^\s/"']+)@"#,
        // A token in a user's place.
        r"https?://((?-u:[\w-]){20,})@",
        r#"(?i-u:\b(?:password|pwd))=([^\s&;"']+)"#,
    ];
    Regex::new(&ways.join("|")).expect("the regex is valid")
});

pub(crate) fn is_secret_name(variable: &str) -> bool {
    let name = variable.to_ascii_uppercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    name != "PWD"
        && (MARKS.iter().any(|mark| name.contains(mark)) || words.any(|word| WORDS.contains(&word)))
}

/// A key, a token of a well-known service, or a password in a URL.
pub(crate) fn is_secret_value(value: &str) -> bool {
    const STARTS: [&str; 10] = [
        "ghp_",
        "gho_",
        "ghs_",
        "github_pat_",
        "glpat-",
        "pypi-",
        "sk-",
        "sk_live_",
        "xox",
        "Bearer ",
    ];
    let is_token = value.len() >= 20 && STARTS.iter().any(|start| value.starts_with(start));
    is_token || value.contains("PRIVATE KEY-----") || has_password(value)
}

fn passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    // Most texts have neither, and need not wait for the regex to compile.
    let suspect = text.contains(['@', '=']).then_some(text);
    suspect
        .into_iter()
        .flat_map(|text| PASSWORDS.captures_iter(text))
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range()))
}

/// Whether a URL or a connection string in the text has one.
pub(crate) fn has_password(text: &str) -> bool {
    passwords(text).next().is_some()
}

/// Whether [`mask_passwords`] may have hidden a part of it.
#[cfg(feature = "cli")]
pub(crate) fn is_masked(text: &str) -> bool {
    has_password(text) || text.contains("***@")
}

/// Byte for byte, so that a span still fits.
pub(crate) fn mask_passwords(text: &str) -> String {
    let mut masked = text.to_owned();
    for password in passwords(text) {
        masked.replace_range(password.clone(), &"*".repeat(password.len()));
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_secret_by_its_words() {
        for name in [
            "GH_TOKEN",
            "PGPASSWORD",
            "aws_access_key_id",
            "MYSQL_PWD",
            "KEY2",
            "PGPASS",
            "SSHKEY",
        ] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in [
            "PATH",
            "PWD",
            "GIT_AUTHOR_NAME",
            "KEYBOARD",
            "PASSES",
            "SITE_URL",
        ] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn a_password_is_masked_wherever_a_url_has_it() {
        for (text, masked) in [
            ("'mysql://u:a/b@é@h/d'", "'mysql://u:******@h/d'"),
            (
                "postgres://h/d?password=abc&x=1",
                "postgres://h/d?password=***&x=1",
            ),
            ("postgres://me@srv:it's@h/d", "postgres://me@srv:****@h/d"),
            (
                "postgresql+psycopg://u:a/b@h",
                "postgresql+psycopg://u:***@h",
            ),
            ("Server=h;Password=abc;", "Server=h;Password=***;"),
            (
                "https://0123456789_123456789@h",
                "https://********************@h",
            ),
            ("https://u:ab@h", "https://u:**@h"),
            ("https://h:8443/@scope", "https://h:8443/@scope"),
            ("postgres://u@h:5432/d", "postgres://u@h:5432/d"),
        ] {
            assert_eq!(mask_passwords(text), masked);
        }
    }
}
