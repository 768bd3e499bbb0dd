//! `key`: this machine's own keys, and those that it trusts.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use super::{
    Exit,
    args::{Identity, TextOrJson, read_key},
    output,
};
use crate::{
    Gate, PublicKey,
    gate::{KnownKey, Role},
    record,
    text::one_line,
};

/// Show and rotate your signing key, and choose whose entries count
#[derive(Subcommand)]
#[command(after_help = "Example:\n  donegate key trust lead.pem")]
pub(super) enum Key {
    /// Print the public key, as SPKI PEM
    #[command(after_help = "Example:\n  donegate key show > gate.pem")]
    Show(Identity),
    /// Have the entries and receipts that a key signed count on this machine, approvals too
    #[command(after_help = "Example:\n  donegate key trust lead.pem")]
    Trust {
        /// A file with what `key show` prints on the signer's machine
        #[arg(value_name = "PEM", allow_hyphen_values = true)]
        key: PathBuf,
        /// What `key list` calls it [default: the file's name]
        #[arg(long)]
        name: Option<String>,
        /// Only for `log`, `stats`, the pages and `ledger verify`: it can approve nothing here
        #[arg(long)]
        reports_only: bool,
    },
    /// List the keys that this machine knows
    #[command(after_help = "Example:\n  donegate key list")]
    List(TextOrJson),
    /// Stop trusting a key; nothing that it ever signed counts any more
    #[command(after_help = "Example:\n  donegate key revoke lead")]
    Revoke {
        /// Its name, the start of its id, or its file
        key: String,
    },
    /// Replace a signing key with a new one; what the old one signed still counts
    #[command(after_help = "Example:\n  donegate key rotate && donegate key show > gate.pem")]
    Rotate(Identity),
}

impl Key {
    pub fn run(self) -> Result<Exit> {
        match self {
            Self::Show(identity) => output::print(identity.gate().open()?.public_key()?.to_pem()),
            Self::Trust {
                key,
                name,
                reports_only,
            } => {
                let role = if reports_only {
                    Role::Reporting
                } else {
                    Role::Trusted
                };
                let public = read_key(&key)?;
                let name = name.unwrap_or_else(|| default_name(&key, &public));
                output::print(line(&Gate::open()?.keyring().add(&public, &name, role)?));
            }
            Self::List(format) => {
                let keys = Gate::open()?.keyring().known()?.0;
                format.print(|| list(&keys), || Vec::from_iter(keys.iter().map(as_json)));
            }
            Self::Revoke { mut key } => {
                let keyring = Gate::open()?.keyring();
                if Path::new(&key).is_file() {
                    key = read_key(Path::new(&key))?.id().to_string();
                }
                output::print(line(&keyring.revoke(&keyring.find(&key)?)?));
            }
            Self::Rotate(identity) => {
                output::print(line(&identity.gate().open()?.rotate_key()?));
                output::note("`donegate key show` prints the new key, for all who trust the old");
            }
        }
        Ok(Exit::Done)
    }
}

fn default_name(argument: &Path, public: &PublicKey) -> String {
    let stem = argument.file_stem().unwrap_or_default().to_string_lossy();
    if argument.is_file() && record::Identity::parse(&stem).is_ok() {
        stem.into()
    } else {
        public.id().short()
    }
}

fn list(keys: &[KnownKey]) -> String {
    if keys.is_empty() {
        return "no keys\n".into();
    }
    keys.iter().map(line).collect()
}

fn line(key: &KnownKey) -> String {
    let (id, name) = (key.public.id().short(), one_line(&key.name));
    format!("{id}  {:9}  {name}\n", key.role)
}

fn as_json(key: &KnownKey) -> Value {
    json!({
        "id": key.public.id(),
        "name": key.name,
        "role": key.role,
        "pem": key.public.to_pem(),
    })
}
