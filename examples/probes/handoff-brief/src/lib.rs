//! Checks the brief that one agent hands to the next.

use std::ops::Range;

use donegate_probe::{Error, Finding, Result, files, options::Path};
use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

const SECTIONS: [&str; 5] = ["Goal", "Background", "Deliverable", "Constraints", "Files"];

/// A Markdown brief has its five sections, is short, and names files that exist.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Options {
    /// The brief.
    path: Path,
    /// The most characters in its goal. Default: 200.
    max_goal: Option<usize>,
    /// The most characters in all. Default: 4000.
    max_length: Option<usize>,
}

fn check(options: Options) -> Result<Vec<Finding>> {
    let brief = files::read_text(&options.path)?;
    let headings = headings(&brief);
    let section = |name| section(&brief, &headings, name);
    let within = |name, text: &str, max| {
        let length = text.trim().chars().count();
        Finding::new(name, length <= max, format!("at most {max} characters"), length.to_string())
    };

    let mut findings = Vec::from(SECTIONS.map(|name| match section(name).trim() {
        "" => Finding::fail(name, "a section with text", "missing or empty"),
        _ => Finding::pass(name, "present"),
    }));
    findings.push(within("goal length", section("Goal"), options.max_goal.unwrap_or(200)));
    findings.push(within("length", &brief, options.max_length.unwrap_or(4000)));

    let constraints = section("Constraints").to_lowercase().replace('’', "'");
    let forbids = ["don't", "do not"].iter().any(|words| constraints.contains(words));
    findings.push(Finding::new(
        "a don't",
        forbids,
        "a constraint that says \"don't\"",
        if forbids { "one" } else { "none" },
    ));

    for file in named_files(section("Files")) {
        findings.push(match files::stat(&file) {
            Err(Error::NotFound(_)) => Finding::fail("file", format!("{file} exists"), "no such file"),
            other => other.map(|_| Finding::pass("file", format!("{file} exists")))?,
        });
    }
    Ok(findings.into_iter().map(|finding| finding.in_file(&options.path)).collect())
}

fn headings(brief: &str) -> Vec<(HeadingLevel, Range<usize>)> {
    let events = Parser::new(brief).into_offset_iter();
    events
        .filter_map(
            |(event, range)| if let Event::End(TagEnd::Heading(level)) = event { Some((level, range)) } else { None },
        )
        .collect()
}

/// The text under a heading, with its subsections.
fn section<'a>(brief: &'a str, headings: &[(HeadingLevel, Range<usize>)], name: &str) -> &'a str {
    let is_named = |range: &Range<usize>| {
        brief[range.clone()].trim_matches(|c: char| !c.is_alphanumeric()).eq_ignore_ascii_case(name)
    };
    let mut rest = headings.iter().skip_while(|(_, range)| !is_named(range));
    let Some((level, heading)) = rest.next() else { return "" };
    &brief[heading.end..rest.find(|(next, _)| next <= level).map_or(brief.len(), |(_, range)| range.start)]
}

/// The code span, link or word that starts each list item.
fn named_files(section: &str) -> Vec<String> {
    let (mut files, mut wanted) = (Vec::new(), false);
    for event in Parser::new(section) {
        let file = match event {
            Event::Start(Tag::Item) => {
                wanted = true;
                continue;
            }
            Event::Code(file) | Event::Start(Tag::Link { dest_url: file, .. }) => file.into_string(),
            Event::Text(text) => text.split_whitespace().next().unwrap_or_default().trim_end_matches([':', ',']).into(),
            _ => continue,
        };
        files.extend(std::mem::take(&mut wanted).then_some(file));
    }
    files
}

donegate_probe::probe!(check);
