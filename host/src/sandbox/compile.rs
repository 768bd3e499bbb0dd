//! Compiling. It cannot be cancelled, so a stranger's component is compiled in
//! a child process that can be killed.

use std::{
    borrow::Cow,
    fmt::Display,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    process::{Output, Stdio},
    sync::OnceLock,
    time::Duration,
};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::AsyncWriteExt;
use wasmtime::Engine;

use super::{LoadError, engine};
use crate::{Reason, system::task::blocking, text::units::show_duration};

const MAX_COMPILER_MEMORY: u64 = 4 << 30;
const ARGUMENT: &str = "--donegate-compile-probe";
/// The child's exit code for bytes that do not compile.
const REFUSED: i32 = 65;

/// This program, once it is known to answer [`ARGUMENT`].
static COMPILER: OnceLock<PathBuf> = OnceLock::new();

/// Lets donegate compile custom probes in a child process of this program, which
/// it kills at `limits.compile`. Call it first thing in `main`.
///
/// In that child it compiles and exits. Otherwise it returns at once.
///
/// Without it, custom probes compile on a thread. The check is still blocked on
/// time, but a hostile component can keep that thread, and its memory, for long.
pub fn compile_if_asked() {
    if std::env::args_os()
        .nth(1)
        .is_some_and(|argument| argument == ARGUMENT)
    {
        if let Err(error) = compile_stdin() {
            eprint!("{error:#}");
            std::process::exit(REFUSED);
        }
        std::process::exit(0);
    }
    if let Some(program) = this_program() {
        COMPILER.get_or_init(|| program);
    }
}

fn this_program() -> Option<PathBuf> {
    // This name still works after an upgrade has replaced the file.
    let link = PathBuf::from("/proc/self/exe");
    if link.exists() {
        Some(link)
    } else {
        std::env::current_exe().ok()
    }
}

/// The child's side: a length and a component come in, and native code goes out.
fn compile_stdin() -> wasmtime::Result<()> {
    let limit = getrlimit(Resource::Data);
    let memory = limit.current.unwrap_or(u64::MAX).min(MAX_COMPILER_MEMORY);
    setrlimit(
        Resource::Data,
        Rlimit {
            current: Some(memory),
            ..limit
        },
    )?;
    let mut length = [0; 8];
    io::stdin().read_exact(&mut length)?;
    let mut bytes = Vec::new();
    io::stdin()
        .take(u64::from_le_bytes(length))
        .read_to_end(&mut bytes)?;
    // The parent holds our input open for as long as it wants the result.
    std::thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        std::process::exit(1);
    });
    io::stdout().write_all(&engine::new(None)?.precompile_component(&bytes)?)?;
    Ok(io::stdout().flush()?)
}

/// Native code for one of our own components, which alone go without a deadline.
pub(super) async fn compile_builtin(bytes: Cow<'static, [u8]>) -> Result<Vec<u8>, LoadError> {
    let engine = engine::for_builtins().map_err(cannot_start)?;
    on_thread(engine, bytes).await
}

/// Native code for this engine.
pub(super) async fn compile(
    engine: &Engine,
    bytes: Cow<'static, [u8]>,
    deadline: Duration,
) -> Result<Vec<u8>, LoadError> {
    let compiled = match COMPILER.get() {
        Some(program) => tokio::time::timeout(deadline, in_child(program, &bytes)).await,
        None => tokio::time::timeout(deadline, on_thread(engine.clone(), bytes)).await,
    };
    compiled.unwrap_or_else(|_| {
        let message = format!(
            "the probe did not compile within {}; if you trust it, raise `limits.compile`",
            show_duration(deadline)
        );
        Err(LoadError::blocked(Reason::Time, &message))
    })
}

async fn on_thread(engine: Engine, bytes: Cow<'static, [u8]>) -> Result<Vec<u8>, LoadError> {
    let compiled = blocking(move || engine.precompile_component(&bytes)).await;
    compiled.map_err(|error| refused(&format!("{error:#}")))
}

async fn in_child(program: &Path, bytes: &[u8]) -> Result<Vec<u8>, LoadError> {
    let output = run_child(program, bytes).await.map_err(cannot_start)?;
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(REFUSED) => Err(refused(&String::from_utf8_lossy(&output.stderr))),
        _ => {
            let message = format!(
                "the compiler died ({}), most likely out of memory; make the probe smaller",
                output.status
            );
            Err(LoadError::blocked(Reason::Memory, &message))
        }
    }
}

async fn run_child(program: &Path, bytes: &[u8]) -> io::Result<Output> {
    let mut child = tokio::process::Command::new(program)
        .arg(ARGUMENT)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let mut input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    input.write_u64_le(bytes.len() as u64).await?;
    input.write_all(bytes).await?;
    child.wait_with_output().await
}

fn cannot_start(error: impl Display) -> LoadError {
    let message = format!("cannot start the compiler: {error}");
    LoadError::blocked(Reason::Unavailable, &message)
}

fn refused(why: &str) -> LoadError {
    LoadError::Unusable(format!(
        "it does not compile: {why}; build it again with `donegate probe build`"
    ))
}
