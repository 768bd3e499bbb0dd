//! The `donegate` binary.

fn main() -> std::process::ExitCode {
    donegate::compile_if_asked();
    #[cfg(precompiled)]
    // SAFETY: only `packages/build` sets these, and it has had this program write the file.
    unsafe {
        donegate::use_precompiled(include_bytes!(env!("DONEGATE_PRECOMPILED")));
    }
    donegate::cli::main()
}
