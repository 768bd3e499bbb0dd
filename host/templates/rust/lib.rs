use donegate_probe::{Finding, Result, files, options::Path};

/// A Markdown file starts with a heading.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-needs" = { "read": "${path}" }))]
struct Options {
    /// The file to read.
    path: Path,
}

fn check(options: Options) -> Result<Vec<Finding>> {
    let text = files::read_text(&options.path)?;
    let first = text.lines().next().unwrap_or_default();
    let heading = Finding::new("heading", first.starts_with("# "), "a line such as # Title", first);
    Ok(vec![heading.at(&options.path, 1, 1)])
}

donegate_probe::probe!(check);

#[cfg(test)]
mod tests {
    use donegate_probe::fake::Fake;

    #[test]
    fn a_first_line_without_a_hash_fails() {
        let host = Fake::new().file("a.md", "Just some text.\n# Title");
        let findings = host.check(super::check, r#"{ "path": "a.md" }"#).unwrap();
        assert_eq!((findings[0].passed, &*findings[0].observed), (false, "Just some text."));
    }
}
