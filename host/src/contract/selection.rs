//! `each` and `when`: which checks one table stands for.

use toml::Value;

use super::{
    fields::{Fields, KeyError, Result, boolean, mistyped, string, strings},
    format::Format,
    grant::GrantKind,
    keys::{EachKey, WhenKey},
    options::Filler,
    template::Template,
};

#[derive(Clone, Debug)]
pub(crate) struct Each {
    pub items: Items,
    pub allow_empty: bool,
}

/// Where the items come from.
#[derive(Clone, Debug)]
pub(crate) enum Items {
    List(Vec<String>),
    Lines(String),
    Glob(Vec<String>),
    Dirs(Vec<String>),
    Changed(Vec<String>),
    Sitemap(String),
}

#[derive(Debug)]
pub(crate) struct When {
    pub changed: Vec<String>,
    pub or_unchanged: bool,
}

impl Items {
    /// Its strings that may have variables in them.
    pub(super) fn templates(&self) -> &[String] {
        match self {
            Self::List(_) => &[],
            Self::Lines(one) | Self::Sitemap(one) => std::slice::from_ref(one),
            Self::Glob(globs) | Self::Dirs(globs) | Self::Changed(globs) => globs,
        }
    }
}

impl std::fmt::Display for Items {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::List(items) => write!(f, "the list [{}]", items.join(", ")),
            Self::Lines(path) => write!(f, "the lines of {path}"),
            Self::Glob(globs) => write!(f, "the files at {}", globs.join(", ")),
            Self::Dirs(globs) => write!(f, "the folders at {}", globs.join(", ")),
            Self::Changed(globs) => write!(f, "the changed files at {}", globs.join(", ")),
            Self::Sitemap(place) => write!(f, "the pages in {place}"),
        }
    }
}

pub(super) fn each(value: Value) -> Result<Each> {
    let mut fields = match value {
        Value::Array(items) => {
            let items = items.into_iter().map(item).collect::<Result<_>>()?;
            return Ok(Each {
                items: Items::List(items),
                allow_empty: false,
            });
        }
        Value::Table(table) => Fields(table),
        other => {
            return Err(mistyped(
                r#"a list, or a table such as { glob = "*.md" }"#,
                &other,
            ));
        }
    };
    fields.only::<EachKey>()?;
    let sources = [
        fields.take(EachKey::Lines, string)?.map(Items::Lines),
        fields.take(EachKey::Glob, globs)?.map(Items::Glob),
        fields.take(EachKey::Dirs, globs)?.map(Items::Dirs),
        fields.take(EachKey::Changed, globs)?.map(Items::Changed),
        fields.take(EachKey::Sitemap, string)?.map(Items::Sitemap),
    ];
    let mut sources = sources.into_iter().flatten();
    let (Some(items), None) = (sources.next(), sources.next()) else {
        return Err("`each` takes one of `lines`, `glob`, `dirs`, `changed` and `sitemap`".into());
    };
    let allow_empty = fields
        .take(EachKey::AllowEmpty, boolean)?
        .unwrap_or_default();
    if allow_empty {
        for template in items.templates() {
            literal(template, SWITCHES_OFF).map_err(|error| error.under(EachKey::AllowEmpty))?;
        }
    }
    Ok(Each { items, allow_empty })
}

pub(super) fn when(value: Value) -> Result<When> {
    const EXAMPLE: &str = r#"a table such as { changed = ["src/**"] }"#;
    let Value::Table(table) = value else {
        return Err(mistyped(EXAMPLE, &value));
    };
    let mut fields = Fields(table);
    fields.only::<WhenKey>()?;
    let changed = fields.take(WhenKey::Changed, literal_globs)?;
    Ok(When {
        changed: changed.ok_or_else(|| format!("`when` is {EXAMPLE}"))?,
        or_unchanged: fields
            .take(WhenKey::OrUnchanged, boolean)?
            .unwrap_or_default(),
    })
}

const SWITCHES_OFF: &str = "could switch the check off; write its value in the contract itself";

fn item(value: Value) -> Result<String> {
    match value {
        Value::Integer(number) => Ok(number.to_string()),
        other => literal(
            &string(other)?,
            "cannot stand in an item; put it beside `${item}`",
        ),
    }
}

fn globs(value: Value) -> Result<Vec<String>> {
    let globs = strings(value)?;
    if globs.iter().all(|glob| glob.starts_with('!')) {
        return Err(r#"this could match nothing; add what to match, such as "**""#.into());
    }
    Ok(globs)
}

fn literal_globs(value: Value) -> Result<Vec<String>> {
    let mut literals = Vec::new();
    for glob in globs(value)? {
        Format::Glob.check_syntax(&glob)?;
        literals.push(literal(&glob, SWITCHES_OFF)?);
    }
    Ok(literals)
}

/// The text of a template that may have no variable.
fn literal(template: &str, why: &str) -> Result<String> {
    Template::parse(template)?
        .literal()
        .map_err(|name| KeyError::from(format!("the variable `{name}` {why}")))
}

/// Fills in its variables, and grants what it takes to list the items.
pub(super) fn fill_items(filler: &mut Filler<'_>, items: &Items) -> Result<Items> {
    Ok(match items {
        Items::List(_) => items.clone(),
        Items::Lines(path) => Items::Lines(readable(filler, path, Format::Path)?),
        Items::Glob(globs) => Items::Glob(readable_globs(filler, globs)?),
        Items::Dirs(globs) => Items::Dirs(readable_globs(filler, globs)?),
        Items::Changed(globs) => {
            filler.grants.git.push(".".into());
            let globs = globs.iter().map(|glob| fill_glob(filler, glob));
            Items::Changed(globs.collect::<Result<_>>()?)
        }
        Items::Sitemap(place) if is_url(filler, place)? => {
            Items::Sitemap(sitemap_url(filler, place)?)
        }
        Items::Sitemap(path) => Items::Sitemap(readable(filler, path, Format::Path)?),
    })
}

/// One that starts with a pending value is taken for a URL.
pub(super) fn is_url(filler: &Filler<'_>, sitemap: &str) -> Result<bool> {
    let text = filler.string(sitemap, Format::Text)?;
    Ok(text.contains("://") || text.starts_with("${"))
}

/// Its origin comes after the check's others, so that it does not take their secret headers.
pub(super) fn sitemap_url(filler: &mut Filler<'_>, template: &str) -> Result<String> {
    let url = filler.string(template, Format::Url)?;
    let earlier = std::mem::take(&mut filler.grants.http);
    filler.grant(
        GrantKind::Http,
        Format::Url,
        Some(template),
        &url.as_str().into(),
    );
    filler
        .grants
        .http
        .retain(|origin| !earlier.contains(origin));
    filler.grants.http.splice(0..0, earlier);
    Ok(url)
}

fn readable(filler: &mut Filler<'_>, template: &str, format: Format) -> Result<String> {
    let path = filler.string(template, format)?;
    filler.grant(
        GrantKind::Read,
        format,
        Some(template),
        &path.as_str().into(),
    );
    Ok(path)
}

fn readable_globs(filler: &mut Filler<'_>, globs: &[String]) -> Result<Vec<String>> {
    let mut filled = Vec::new();
    for glob in globs {
        filled.push(if glob.starts_with('!') {
            fill_glob(filler, glob)?
        } else {
            readable(filler, glob, Format::Glob)?
        });
    }
    Ok(filled)
}

/// A variable in an exclusion could leave out the one item that fails.
fn fill_glob(filler: &Filler<'_>, glob: &str) -> Result<String> {
    if glob.starts_with('!') {
        literal(glob, SWITCHES_OFF)?;
    }
    filler.string(glob, Format::Glob)
}
