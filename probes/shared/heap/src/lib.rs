//! An allocator that starts on the heap that `cargo xtask probes` links in.
//!
//! That of Rust 1.96 starts by growing the memory. The host must then change its protection, and
//! change it back for the next instance, which is a good part of a small check's cost.

#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;
