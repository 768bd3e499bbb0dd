//! The engine's settings. Compiled code depends on them, and so does its place in the cache.

use rustix::process::{Resource, getrlimit};
use wasmtime::{Config, Engine, WasmBacktraceDetails};

pub(super) fn new() -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        // Fuel cannot stop a guest on time: one `memory.fill` takes far longer than its cost.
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

    // By default each memory reserves 4 GiB, in place of bounds checks.
    if getrlimit(Resource::As).current.is_some() || cfg!(target_pointer_width = "32") {
        config.memory_reservation(16 << 20).memory_reservation_for_growth(48 << 20).memory_guard_size(64 << 10);
    }
    Engine::new(&config)
}
