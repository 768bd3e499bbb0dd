//! From a core module to a component.

use std::path::Path;

use anyhow::Result;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";

/// A component stays as it is. A module gets the world in `wit`, if it lacks one, and the WASI
/// adapter, if it needs that.
pub(super) fn from(mut wasm: Vec<u8>, wit: Option<&Path>) -> Result<Vec<u8>> {
    if !wasm.starts_with(CORE_MODULE) {
        return Ok(wasm);
    }
    if let Some(wit) = wit {
        let mut resolve = wit_parser::Resolve::new();
        let (package, _) = resolve.push_dir(wit)?;
        let world = resolve.select_world(&[package], Some("probe"))?;
        embed_component_metadata(&mut wasm, &resolve, world, StringEncoding::UTF8)?;
    }
    let encoder = ComponentEncoder::default().validate(true).module(&wasm)?;
    encoder
        .adapter(
            WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME,
            WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
        )?
        .encode()
}
