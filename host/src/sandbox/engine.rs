//! The engine's settings. Compiled code depends on them, and so does its place in the cache.

use rustix::process::{Resource, getrlimit};
use wasmtime::{Config, Enabled, Engine, OptLevel, PoolingAllocationConfig, WasmBacktraceDetails};

use super::precompiled;

/// For probes that are describing themselves, and runs that were given up on.
const SPARE_RUNS: u32 = 16;

/// `pooled` is how many probes may run at once, if their instances are to come from a pool.
pub(super) fn new(pooled: Option<u32>) -> wasmtime::Result<Engine> {
    let config = for_this_process();
    let Some(runs) = pooled.filter(|_| !lacks_address_space()) else {
        return Engine::new(&config);
    };
    // A pool reserves a terabyte or so of address space, which small ARM machines lack.
    Engine::new(config.clone().allocation_strategy(pool(runs + SPARE_RUNS)))
        .or_else(|_| Engine::new(&config))
}

/// Compiles a built-in while a tick waits. LLVM has optimised it, so Cranelift's own pass would
/// add a third to the wait and little to its speed. Fuel is counted the same.
pub(super) fn for_builtins() -> wasmtime::Result<Engine> {
    Engine::new(for_this_process().cranelift_opt_level(OptLevel::None))
}

/// Compiles for the oldest processor of a target, and not for the features of this one.
#[cfg(feature = "cli")]
pub(super) fn baseline(target: &str) -> wasmtime::Result<Engine> {
    Engine::new(settings().target(target)?)
}

fn for_this_process() -> Config {
    let mut config = settings();
    config.with_custom_code_memory(precompiled::publisher());
    // By default each memory reserves 4 GiB, in place of bounds checks.
    if lacks_address_space() {
        config
            .memory_reservation(16 << 20)
            .memory_reservation_for_growth(48 << 20)
            .memory_guard_size(64 << 10);
    }
    config
}

fn lacks_address_space() -> bool {
    getrlimit(Resource::As).current.is_some() || cfg!(target_pointer_width = "32")
}

fn settings() -> Config {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        // Fuel cannot stop a guest on time: a call to the host takes far longer than its cost.
        .epoch_interruption(true)
        // Fits the 512 levels of nesting that the built-ins accept, with room to spare.
        .max_wasm_stack(1 << 20)
        // Host calls run on what the guest leaves of this.
        .async_stack_size(3 << 20)
        .relaxed_simd_deterministic(true)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        // These tables serve debuggers, and would add half to every load.
        .generate_address_map(false)
        .native_unwind_info(false);
    config
}

/// Reusing an instance's mappings halves the cost of a small check. Every run
/// has a full share, so that no guest can starve another of slots.
fn pool(runs: u32) -> PoolingAllocationConfig {
    // Componentize-py links the most: about 30 modules, with one memory and a few tables.
    const MEMORIES: u32 = 8;
    const TABLES: u32 = 16;
    const MODULES: u32 = 1000;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(runs)
        .total_stacks(runs)
        .max_component_instance_size(64 << 20);
    pool.max_core_instances_per_component(MODULES)
        .total_core_instances(runs * MODULES)
        .max_core_instance_size(16 << 20);
    pool.max_memories_per_module(MEMORIES)
        .max_memories_per_component(MEMORIES)
        .total_memories(runs * MEMORIES);
    pool.max_tables_per_module(TABLES)
        .max_tables_per_component(TABLES)
        .total_tables(runs * TABLES)
        .table_elements(1 << 20);
    pool.max_unused_warm_slots(runs);
    // Where the kernel can say which pages are dirty, resetting just those beats
    // faulting them in again.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Yes)
            .linear_memory_keep_resident(4 << 20)
            .table_keep_resident(64 << 10);
    }
    pool
}
