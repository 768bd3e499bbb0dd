//! What a quote may come from.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use agent_log::{Call, Log};
use donegate_probe::{Error, Result, files, text};

use crate::{Options, finder::Finder};

/// Tools whose result gives the agent's own words back.
const ECHOING_TOOLS: [&str; 15] = [
    "create",
    "write",
    "edit",
    "multiedit",
    "notebookedit",
    "todowrite",
    "task",
    "agent",
    "write_file",
    "replace",
    "patch",
    "apply_patch",
    "todo",
    "write_todos",
    "delegate_task",
];

pub struct Source {
    /// For messages.
    pub name: String,
    /// The path, or the arguments of the call.
    places: Vec<String>,
    pub text: String,
}

impl Source {
    /// Whether a citation means this source.
    pub fn is(&self, citation: &str) -> bool {
        let citation =
            citation.split('#').next().unwrap_or_default().trim().trim_start_matches("./").trim_end_matches('/');
        self.places.iter().any(|place| mentions(place, citation))
    }
}

/// Whether `name` stands in the text as a whole path, URL or last part of a path.
fn mentions(text: &str, name: &str) -> bool {
    let continues = |c: char| c.is_alphanumeric() || "._-?".contains(c);
    !name.is_empty()
        && text.match_indices(name).any(|(start, _)| {
            let after = &text[start + name.len()..];
            !text[..start].ends_with(continues) && !after.strip_prefix('/').unwrap_or(after).starts_with(continues)
        })
}

/// `documents` has the text of each document under check, by its path.
pub fn gather(options: &Options, documents: &BTreeMap<String, String>) -> Result<Vec<Source>> {
    let originals = Originals::new(documents)?;
    let mut sources = from_files(options, documents, &originals)?;
    if let Some(path) = &options.log {
        sources.extend(from_log(options, path, documents, &originals)?);
    }
    Ok(sources)
}

fn from_files(
    options: &Options,
    documents: &BTreeMap<String, String>,
    originals: &Originals<'_>,
) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for pattern in options.sources.iter() {
        let paths = files::glob(pattern)?;
        if paths.is_empty() {
            return Err(Error::NotFound(format!("no source file matches {pattern}")));
        }
        for path in paths.into_iter().filter(|path| !documents.contains_key(path)) {
            let bytes = files::read(&path)?;
            if let Some(pointer) = text::lfs_pointer(&bytes) {
                return Err(Error::Invalid(format!("{path} is {pointer}")));
            }
            let text = text::decode(bytes.clone()).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
            if !originals.has_copy_in(&text) {
                sources.push(Source { name: path.clone(), places: vec![path], text: options.fold.apply(&text) });
            }
        }
    }
    Ok(sources)
}

fn from_log(
    options: &Options,
    path: &str,
    documents: &BTreeMap<String, String>,
    originals: &Originals<'_>,
) -> Result<Vec<Source>> {
    let log = Log::read(path)?;
    let mut sources = Vec::new();
    let mut own_files: BTreeSet<&str> = documents.keys().map(|path| file_name(path)).collect();
    for (index, call) in log.calls.iter().enumerate() {
        let places = call.argument_strings();
        if ECHOING_TOOLS.contains(&call.tool.to_ascii_lowercase().as_str()) {
            own_files.extend(written_file(call));
            continue;
        }
        let is_local = |place: &&&str| !place.starts_with("http://") && !place.starts_with("https://");
        let reads_back = places.iter().filter(is_local).any(|place| own_files.iter().any(|name| mentions(place, name)));
        let Some(result) = call.result.as_ref().filter(|_| call.succeeded() && !reads_back) else { continue };
        let whole = agent_log::side_file(path, result)?;
        let result = whole.as_ref().unwrap_or(result);
        if !originals.has_copy_in(result) {
            sources.push(Source {
                name: format!("the result of call {} ({})", index + 1, call.tool),
                places: places.into_iter().map(Into::into).collect(),
                text: options.fold.apply(&brought_in(call, result, &own_files)),
            });
        }
    }
    Ok(sources)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The file that a call wrote whole. One that it only edited is still a source.
fn written_file(call: &Call) -> Option<&str> {
    let path = call.arguments["file_path"].as_str().or(call.arguments["path"].as_str())?;
    (call.tool == "create" || call.tool.to_ascii_lowercase().starts_with("write")).then(|| file_name(path))
}

/// The documents' lines. A read-back by another name, such as `cat *.md`, has all those of one.
struct Originals<'a> {
    finder: Finder<'a>,
    /// Each document's lines, under the longest of them.
    documents: HashMap<&'a str, Vec<Vec<&'a str>>>,
}

impl<'a> Originals<'a> {
    fn new(texts: &'a BTreeMap<String, String>) -> Result<Self> {
        let lines = |text: &'a String| text.lines().map(str::trim).filter(|line| !line.is_empty());
        let mut documents: HashMap<_, Vec<_>> = HashMap::new();
        for text in texts.values() {
            let longest = lines(text).max_by_key(|line| line.len()).unwrap_or_default();
            documents.entry(longest).or_default().push(lines(text).collect());
        }
        Ok(Self { finder: Finder::new(texts.values().flat_map(lines))?, documents })
    }

    fn has_copy_in(&self, text: &str) -> bool {
        let found = self.finder.found_in(text);
        let mut likely = found.iter().filter_map(|line| self.documents.get(line)).flatten();
        likely.any(|lines| lines.iter().all(|line| found.contains(line)))
    }
}

/// A result less what the agent put there: a search's query, and grep's hits in its own files.
fn brought_in(call: &Call, result: &str, own_files: &BTreeSet<&str>) -> String {
    let query = call.arguments["query"]
        .as_str()
        .filter(|query| result.lines().next().is_some_and(|line| line.contains(&format!("\"{query}\""))));
    let result = query.map_or_else(|| result.into(), |query| result.replacen(query, "\0", 1));
    let is_own = |line: &str| line.split_once(':').is_some_and(|(path, _)| own_files.contains(file_name(path)));
    let is_numbered = matches!(call.tool.as_str(), "Read" | "read_file");
    let lines = result.lines().map(|line| {
        if is_own(line) {
            "\0"
        } else if is_numbered {
            without_number(line)
        } else {
            line
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// File readers put a number before each line, which would break a quote that spans two.
fn without_number(line: &str) -> &str {
    let rest = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix(['\t', '→', '|']).filter(|_| rest.len() < line.trim_start().len()).unwrap_or(line)
}
