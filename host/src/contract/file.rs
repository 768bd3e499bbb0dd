//! A contract's file: finding it, reading it, and pointing at a place in it.

use std::{
    fs, io,
    ops::Range,
    path::{Path, PathBuf},
};

use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{fields::KeyError, keys::TopKey};
use crate::{
    ContractError, ContractPath, Error, Result,
    error::Diagnostic,
    record::Digest,
    system::{WorkTree, file},
    text::{self, secret::mask_passwords, units::show_size},
};

pub(crate) const FILE_NAME: &str = "done.toml";
/// Room for some 100,000 checks.
pub(super) const MAX_SIZE: u64 = 16 << 20;

#[derive(Debug)]
pub(crate) struct ContractFile {
    pub path: ContractPath,
    pub bytes: Vec<u8>,
    pub(super) text: String,
    pub(super) digest: Digest,
    /// The top contract's folder, for a file that was read from the disk.
    pub(super) root: Option<PathBuf>,
}

impl ContractFile {
    pub fn new(path: ContractPath, bytes: Vec<u8>) -> Result<Self> {
        let text = if bytes.len() as u64 > MAX_SIZE {
            Err(format!("it is over the limit of {}", show_size(MAX_SIZE)))
        } else {
            text::decode(&bytes)
        };
        match text {
            Ok(text) => Ok(Self {
                digest: Digest::of(&bytes),
                path,
                bytes,
                root: None,
                // The parser would leave each CR in a string of several lines, such as a script.
                text: text.replace("\r\n", "\n"),
            }),
            Err(message) => {
                let path = path.to_string();
                let diagnostic = Diagnostic {
                    path,
                    text: String::new(),
                    span: None,
                    message,
                };
                Err(ContractError(Box::new(diagnostic)).into())
            }
        }
    }

    pub(super) fn read(path: ContractPath) -> Result<Self> {
        let bytes = read_regular(path.as_ref()).map_err(|error| {
            let advice = match error.kind() {
                io::ErrorKind::FileTooLarge => "split the contract",
                _ => "`donegate init` writes a contract",
            };
            Error::Usage(format!("cannot read {path}: {error}; {advice}"))
        })?;
        let root = path.as_ref().parent().map(Into::into);
        Ok(Self {
            root,
            ..Self::new(path, bytes)?
        })
    }

    pub fn error_at(&self, key: TopKey, message: String) -> ContractError {
        self.point_at(KeyError::from(message).under(key))
    }

    /// Points at the last of the error's keys that is in the file. It parses the
    /// text again, so that a contract without mistakes keeps no spans.
    pub(super) fn point_at(&self, error: KeyError) -> ContractError {
        let table = DeTable::parse(&self.text)
            .map(Spanned::into_inner)
            .unwrap_or_default();
        let mut value = &DeValue::Table(table);
        let mut span = None;
        for key in &error.keys {
            let Some((place, inner)) = descend(value, key) else {
                break;
            };
            span = Some(place);
            value = inner;
        }
        self.error_in(span, &error.message)
    }

    pub(super) fn error_in(&self, span: Option<Range<usize>>, message: &str) -> ContractError {
        let (text, span) = if self.may_be_quoted() {
            (mask_passwords(&self.text), span)
        } else {
            let before = span.and_then(|span| self.text.get(..span.start));
            let breaks = before.map(|before| before.matches('\n').count());
            ("\n".repeat(breaks.unwrap_or(0)), breaks.map(|end| end..end))
        };
        ContractError(Box::new(Diagnostic {
            path: self.path.to_string(),
            text,
            span,
            message: mask_passwords(&text::clean(message, 4000)),
        }))
    }

    /// A change can include any file, or put a link to it in a contract's place: the key, too. So
    /// of any but the project's TOML files, an error gives only the line's number.
    fn may_be_quoted(&self) -> bool {
        self.root.as_ref().is_none_or(|root| {
            let top = WorkTree::project_of(root);
            let real = self.path.as_ref().canonicalize();
            real.is_ok_and(|real| {
                real.starts_with(top) && real.extension() == Some("toml".as_ref())
            })
        })
    }
}

/// Where a key or an index stands, and its value.
fn descend<'a, 'i>(value: &'a DeValue<'i>, key: &str) -> Option<(Range<usize>, &'a DeValue<'i>)> {
    match value {
        DeValue::Table(table) => {
            let (key, value) = table.get_key_value(key)?;
            Some((key.span(), value.get_ref()))
        }
        DeValue::Array(items) => {
            let item = items.get(key.parse::<usize>().ok()?)?;
            Some((item.span(), item.get_ref()))
        }
        _ => None,
    }
}

/// Reading a FIFO would wait for ever.
pub(super) fn read_regular(path: &Path) -> io::Result<Vec<u8>> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    file::read_within(path, MAX_SIZE)
}

pub(super) fn locate(path: &Path) -> Result<ContractPath> {
    let file = if path.is_dir() {
        path.join(FILE_NAME)
    } else {
        path.into()
    };
    let folder = file
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
        .canonicalize()
        .map_err(|error| Error::Usage(format!("cannot read {}: {error}", file.display())))?;
    let path = folder
        .join(file.file_name().unwrap_or_default())
        .into_os_string();
    path.into_string()
        .map(ContractPath::new)
        .map_err(|path| Error::Usage(format!("the path {path:?} is not UTF-8; rename the folder")))
}

impl ContractPath {
    /// The same path in another work tree.
    pub(crate) fn moved(&self, from: &WorkTree, to: &WorkTree) -> Option<Self> {
        let path = from.counterpart(self.as_ref(), to)?;
        Some(Self::new(path.into_os_string().into_string().ok()?))
    }
}
