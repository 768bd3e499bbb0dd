//! One memory limit over all of a guest's memories and tables.

use std::sync::Arc;

use wasmtime::ResourceLimiterAsync;

use super::budget::Share;

/// The guest asked for more than its limit. It is a trap rather than a failed
/// `memory.grow`, which each language would turn into a crash of its own.
#[derive(Debug, thiserror::Error)]
#[error("out of memory")]
pub(super) struct OutOfMemory;

pub(super) struct Limiter {
    pub limit: u64,
    /// A guest gives nothing back, so what this holds is the peak too.
    pub share: Arc<Share>,
}

impl Limiter {
    async fn grow(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
        unit: usize,
    ) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        let used = self
            .share
            .bytes()
            .saturating_add(desired.saturating_sub(current).saturating_mul(unit) as u64);
        if used > self.limit {
            return Err(OutOfMemory.into());
        }
        self.share.grow_to(used).await;
        Ok(true)
    }
}

#[async_trait::async_trait]
impl ResourceLimiterAsync for Limiter {
    async fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, 1).await
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        Err(OutOfMemory.into())
    }

    async fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, size_of::<usize>())
            .await
    }
}
