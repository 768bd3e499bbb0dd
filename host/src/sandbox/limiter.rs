//! One memory limit over all of a guest's memories and tables.

use wasmtime::ResourceLimiter;

/// The guest asked for more than its limit. It is a trap rather than a failed
/// `memory.grow`, which each language would turn into a crash of its own.
#[derive(Debug, thiserror::Error)]
#[error("out of memory")]
pub(super) struct OutOfMemory;

pub(super) struct Limiter {
    pub limit: u64,
    /// Nothing is ever given back, so this is the peak too.
    pub used: u64,
}

impl Limiter {
    fn grow(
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
            .used
            .saturating_add(desired.saturating_sub(current).saturating_mul(unit) as u64);
        if used > self.limit {
            return Err(OutOfMemory.into());
        }
        self.used = used;
        Ok(true)
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, 1)
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        Err(OutOfMemory.into())
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, size_of::<usize>())
    }
}
