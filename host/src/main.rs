//! The `donegate` binary.

/// The built-ins of a package, from the start of a page.
#[cfg(precompiled)]
static PRECOMPILED: &Aligned<[u8]> = &Aligned(*include_bytes!(env!("DONEGATE_PRECOMPILED")));

#[cfg(precompiled)]
#[repr(align(4096))]
struct Aligned<T: ?Sized>(T);

fn main() -> std::process::ExitCode {
    donegate::compile_if_asked();
    #[cfg(precompiled)]
    // SAFETY: only `packages/build` sets these, and it has had this program write the file.
    unsafe {
        donegate::use_precompiled(&PRECOMPILED.0);
    }
    donegate::cli::main()
}
