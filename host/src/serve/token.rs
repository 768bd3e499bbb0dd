//! The bearer token, which the server and its clients share.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::{
    Error, Gate, Result,
    error::SystemContext,
    system::{file, random},
};

/// From the file, or else from `$DONEGATE_TOKEN`.
pub(crate) fn read_token(path: Option<&Path>) -> Result<Option<String>> {
    let text = match (path, env::var("DONEGATE_TOKEN")) {
        (Some(path), _) => file::read_text(path)?,
        (None, Ok(text)) if !text.is_empty() => text,
        (None, _) => return Ok(None),
    };
    let token = text.trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::Usage(
            "a token is one word of printable ASCII".into(),
        ));
    }
    Ok(Some(token.into()))
}

/// The file with the server's own token, which is made on first use.
pub(crate) fn own_token_file(gate: &Gate) -> Result<PathBuf> {
    let path = gate.state().keys().join("serve.token");
    let token = hex::encode(random::<32>()?);
    file::create_once(&path, |draft| fs::write(draft, token + "\n"))
        .system_context(format_args!("write {}", path.display()))?;
    Ok(path)
}
