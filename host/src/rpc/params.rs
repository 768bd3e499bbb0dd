//! What each method takes. A field that we do not know is an error, never a demand that is dropped.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::Value;

use crate::{
    Check, Confinement, Contract, ContractPath, Error, Gate, Result, gate::expected::read_record,
    receipt::MAX_RECEIPT,
};

pub(super) type Vars = BTreeMap<String, String>;

/// Where a contract comes from.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Source {
    /// A file, or its folder.
    Path(PathBuf),
    /// The nearest done.toml, from this folder upwards.
    Nearest(PathBuf),
    Inline(Inline),
}

/// A contract that was built in code.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Inline {
    name: String,
    root: PathBuf,
    #[serde(default)]
    vars: Vars,
    checks: toml::Table,
}

impl Source {
    pub fn load(&self) -> Result<Contract> {
        match self {
            Self::Path(path) => Contract::load(path),
            Self::Nearest(folder) => Contract::find(folder),
            Self::Inline(inline) => inline.build(),
        }
    }

    /// Where its approval is looked up. The file may be gone.
    pub fn locate(&self, gate: &Gate) -> Result<ContractPath> {
        match self {
            Self::Path(path) => Contract::locate(path),
            Self::Nearest(folder) => gate.governing_one(folder),
            Self::Inline(_) => Err(Error::Usage(
                "a contract that is built in code has no approval; write it to a file".into(),
            )),
        }
    }

    /// The one that a server's tick must be of, if there is one here, and where the work is.
    pub fn for_server(&self) -> Result<(Option<Contract>, PathBuf)> {
        let path = match self {
            Self::Path(path) => path.clone(),
            Self::Nearest(folder) => match Contract::nearest_whole(folder) {
                Some(path) => path,
                None => return Ok((None, folder.clone())),
            },
            Self::Inline(_) => {
                let why = "a server runs only its own contracts, and none that is built in code";
                return Err(Error::Usage(why.into()));
            }
        };
        let contract = Contract::load(path)?;
        let root = contract.root().into();
        Ok((Some(contract), root))
    }
}

impl Inline {
    fn build(&self) -> Result<Contract> {
        let mut builder = Contract::builder(&self.name, &self.root);
        for (name, default) in &self.vars {
            builder = builder.var(name, default);
        }
        for (name, table) in self.checks.clone() {
            builder = builder.check(Check::of_table(name, table));
        }
        builder.build()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tick {
    pub contract: Source,
    #[serde(default)]
    pub vars: Vars,
    #[serde(default)]
    pub only: Vec<String>,
    #[serde(default)]
    pub tags: Vec<String>,
    pub nonce: Option<String>,
    #[serde(default)]
    pub approved: bool,
}

/// For `status` and `approve`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Filled {
    pub contract: Source,
    #[serde(default)]
    pub vars: Vars,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Verify {
    pub receipt: Receipt,
    /// Each is a PEM, or the path of one.
    pub keys: Option<Vec<PathBuf>>,
    pub contract: Option<Source>,
    #[serde(default)]
    pub vars: Vars,
    pub nonce: Option<String>,
    pub max_age_ms: Option<u64>,
    pub commit: Option<String>,
    #[serde(default)]
    pub subjects: Vec<PathBuf>,
    pub confined: Option<Confinement>,
    #[serde(default)]
    pub approved: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Receipt {
    Text(String),
    Path(PathBuf),
}

impl Receipt {
    pub fn read(self) -> Result<String> {
        match self {
            Self::Text(text) if Path::new(&text).is_file() => Err(Error::Usage(format!(
                "a string is a receipt's own text; pass {text} as a Path in Python, or as a URL in Node"
            ))),
            Self::Text(text) => Ok(text),
            Self::Path(path) => read_record(&path, MAX_RECEIPT),
        }
    }
}

/// For `begin` and `stop`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Turn {
    pub contract: Source,
    #[serde(default)]
    pub vars: Vars,
    pub conversation: String,
    pub harness: Option<String>,
    pub budget: Option<u32>,
    #[serde(default)]
    pub skip_unchanged: bool,
    /// For `begin`: the turn was only paused.
    #[serde(default)]
    pub resume: bool,
    pub answer: Option<String>,
    pub log: Option<String>,
    /// What a harness would have sent the hook.
    #[serde(default)]
    pub payload: Value,
}

#[derive(Deserialize)]
pub(super) struct Cancel {
    pub id: Value,
}
