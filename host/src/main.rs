//! The `donegate` binary.

fn main() -> std::process::ExitCode {
    donegate::compile_if_asked();
    donegate::cli::main()
}
