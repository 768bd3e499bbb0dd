//! A schema's own file, and the files that it refers to. Nothing is fetched.

use donegate_probe::{Error, Result, files};
use jsonschema::{Retrieve, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use crate::json;

const IN_A_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
/// The folders that a reference may climb out of.
const MADE_UP: &str = "file:///0/1/2/3/4/5/6/7/";

pub fn read(path: &str) -> Result<Value> {
    let mut schema = parse(path)?;
    super::intent::spell_out(&mut schema);
    Ok(schema)
}

fn parse(path: &str) -> Result<Value> {
    let text = files::read_text(path)?;
    let invalid = |why: &dyn std::fmt::Display| Error::Invalid(format!("{path}: {why}"));
    if path.to_ascii_lowercase().ends_with("ml") {
        return yaml::parse(&text, false)
            .ok()
            .and_then(|mut documents| documents.pop())
            .ok_or_else(|| invalid(&"it is not YAML"));
    }
    serde_json::from_str(&json::strip_comments(&text).unwrap_or(text)).map_err(|error| invalid(&error))
}

/// Finds a reference from the first schema's folder, as it would be found from that one's URL.
pub struct Beside {
    folder: String,
    name: String,
    /// The URL that the first schema gives itself.
    id: Option<String>,
}

impl Beside {
    pub fn new(path: &str, schema: &Value) -> Self {
        let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
        Self { folder: folder.into(), name: name.into(), id: id_of(schema).map(Into::into) }
    }

    pub fn base_uri(&self) -> String {
        format!("{MADE_UP}{}", utf8_percent_encode(&self.name, IN_A_NAME))
    }

    fn find(&self, url: &str) -> Result<Value> {
        let at =
            |relative: &str| read(&format!("{}/{}", self.folder, percent_decode_str(relative).decode_utf8_lossy()));
        if let Some(relative) = relative(MADE_UP, url) {
            return at(&relative);
        }
        let name = url.rsplit('/').next().unwrap_or_default();
        let by_place = self.id.iter().filter_map(|id| at(&relative(id, url)?).ok());
        let by_id = [name.to_owned(), format!("{name}.json")].into_iter().filter_map(|name| at(&name).ok());
        let mut found = by_place.chain(by_id.filter(|schema| id_of(schema).is_some_and(|id| is_same(id, url))));
        found.next().ok_or_else(|| {
            Error::NotFound(format!("nothing is fetched, so save {url} beside it as {name}, with that `$id`"))
        })
    }
}

impl Retrieve for Beside {
    fn retrieve(&self, url: &Uri<String>) -> std::result::Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.find(url.as_str()).map_err(|error| error.message().to_owned())?)
    }
}

fn id_of(schema: &Value) -> Option<&str> {
    schema["$id"].as_str().or(schema["id"].as_str())
}

/// A site may serve its schemas under two names, such as `www` and `json`.
fn is_same(id: &str, url: &str) -> bool {
    let bare = |url: &str| {
        let (host, path) = url.split_once("://")?.1.split_once('/')?;
        Some((
            host.rsplit('.').take(2).collect::<String>(),
            path.trim_end_matches('#').trim_end_matches(".json").to_owned(),
        ))
    };
    bare(id).is_some() && bare(id) == bare(url)
}

/// The way from one URL's folder to another URL of the same origin.
fn relative(from: &str, to: &str) -> Option<String> {
    let (from, to): (Vec<&str>, Vec<&str>) = (from.split('/').collect(), to.split('/').collect());
    let folders = &from[..from.len() - 1];
    let shared = folders.iter().zip(&to).take_while(|(a, b)| a == b).count();
    (shared >= 3).then(|| "../".repeat(folders.len() - shared) + &to[shared..].join("/"))
}
