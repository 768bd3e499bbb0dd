//! The `svg-parse` probe.

mod draws;
mod hazards;
mod size;

use std::io::Read;

use donegate_probe::{
    Error, Finding, Matcher, Result, files,
    options::{Glob, Many},
};
use heap as _;
use roxmltree::{Document, Node};
use schemars::JsonSchema;
use serde::Deserialize;

const SVG: &str = "http://www.w3.org/2000/svg";
/// What an svgz may inflate to.
const MAX_INFLATED: u64 = 128 << 20;

/// A browser would show each file as an image.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Options {
    /// Files or globs. Each must match a file.
    path: Many<Glob>,
    /// How many files there must be.
    #[serde(default = "one")]
    min_files: usize,
    /// A matcher on the width in CSS pixels, from `width` or else the `viewBox`.
    width: Option<Matcher>,
    /// A matcher on the height in CSS pixels, from `height` or else the `viewBox`.
    height: Option<Matcher>,
    /// A matcher on width over height, to four decimal places.
    aspect_ratio: Option<Matcher>,
    /// Text that the image shows, or has as its title or description.
    #[serde(default)]
    contains_text: Many<String>,
    /// The image has a `<title>` that is not empty.
    #[serde(default)]
    require_title: bool,
    /// Something is drawn.
    #[serde(default = "yes")]
    draws: bool,
    /// No script, event handler or `javascript:` link.
    #[serde(default)]
    no_scripts: bool,
    /// Nothing is loaded from another file or URL.
    #[serde(default)]
    no_external: bool,
    /// The largest that the file may be on disk.
    max_bytes: Option<usize>,
}

fn one() -> usize {
    1
}

fn yes() -> bool {
    true
}

fn check(options: Options) -> Result<Vec<Finding>> {
    files::check_each(&options.path, options.min_files, |path| {
        let bytes = files::read(path)?;
        let size = bytes.len();
        let text = xml::decode(inflate(bytes)?).map_err(Error::Invalid)?;
        let mut findings = match xml::parse(&text)? {
            Ok(document) => check_image(&options, &document),
            Err(_) if is_html(&text) => vec![Finding::fail("root", "an SVG image", "an HTML page")],
            Err(malformed) => vec![malformed],
        };
        if let Some(max) = options.max_bytes {
            findings.push(Finding::new("max_bytes", size <= max, format!("at most {max} bytes"), size.to_string()));
        }
        Ok(findings)
    })
}

fn inflate(bytes: Vec<u8>) -> Result<Vec<u8>> {
    if !bytes.starts_with(&[0x1F, 0x8B]) {
        return Ok(bytes);
    }
    let mut inflated = Vec::new();
    flate2::read::GzDecoder::new(bytes.as_slice())
        .take(MAX_INFLATED + 1)
        .read_to_end(&mut inflated)
        .map_err(|error| Error::Invalid(format!("damaged gzip data: {error}")))?;
    if inflated.len() as u64 > MAX_INFLATED {
        Err(Error::TooLarge(format!("it inflates to over {} MiB", MAX_INFLATED >> 20)))
    } else {
        Ok(inflated)
    }
}

fn is_html(text: &str) -> bool {
    let start = donegate_probe::text::excerpt(text.trim_start(), 20).to_ascii_lowercase();
    start.starts_with("<!doctype html") || start.starts_with("<html")
}

fn check_image(options: &Options, document: &Document<'_>) -> Vec<Finding> {
    let root = document.root_element();
    let name = root.tag_name();
    if !root.has_tag_name((SVG, "svg")) {
        let observed = match name.name() {
            "svg" => format!("<svg> in {}; add xmlns=\"{SVG}\"", name.namespace().unwrap_or("no namespace")),
            "html" => "an HTML page".into(),
            other => format!("<{other}>"),
        };
        return vec![at(Finding::fail("root", "<svg> in the SVG namespace", observed), root)];
    }

    let mut findings = vec![Finding::pass("root", "<svg> in the SVG namespace")];
    if options.draws {
        findings.push(if draws::anything(document) {
            Finding::pass("draws", "something is drawn")
        } else {
            at(Finding::fail("draws", "a visible shape, text or image", "nothing is drawn"), root)
        });
    }
    findings.extend(size::check(options, root).map(|finding| at(finding, root)));
    if options.require_title {
        let title = root.children().find(|child| child.has_tag_name((SVG, "title"))).map(words).unwrap_or_default();
        let observed = if title.is_empty() { "none" } else { &title };
        findings.push(at(Finding::new("title", !title.is_empty(), "a <title> in the root", observed), root));
    }
    if !options.contains_text.is_empty() {
        findings.extend(check_text(root, &options.contains_text));
    }
    if options.no_scripts {
        findings.push(hazards::scripts(document));
    }
    if options.no_external {
        findings.push(hazards::external(document));
    }
    findings
}

fn check_text(root: Node<'_, '_>, wanted: &[String]) -> Vec<Finding> {
    let labels = draws::labels(root);
    // Editors split a label into spans in the middle of a word, and at line breaks.
    let readings =
        ["", " "].map(|gap| collapse(&labels.iter().map(|pieces| pieces.join(gap)).collect::<Vec<_>>().join(" ")));
    let check = |wanted: &String| {
        if readings.iter().any(|reading| reading.contains(&collapse(wanted))) {
            Finding::pass("contains_text", format!("{wanted:?}"))
        } else {
            Finding::fail(
                "contains_text",
                format!("{wanted:?}"),
                format!("{:?}", donegate_probe::text::excerpt(&readings[1], 120)),
            )
        }
    };
    wanted.iter().map(check).collect()
}

fn words(element: Node<'_, '_>) -> String {
    collapse(&element.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect::<String>())
}

fn collapse(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn at(finding: Finding, node: Node<'_, '_>) -> Finding {
    finding.at_offset("", node.document().input_text(), node.range().start)
}

donegate_probe::probe!(check);
