//! Threads, tasks and locks.

use std::{
    io,
    panic::resume_unwind,
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
};

use rayon::prelude::*;
use tokio::{runtime, task::JoinError};

use crate::{Result, error::SystemContext};

/// Runs one of this crate's async calls to its end, for a caller without a runtime.
///
/// ```no_run
/// # use donegate::{Contract, Gate};
/// # fn main() -> donegate::Result<()> {
/// let (gate, contract) = (Gate::open()?, Contract::load("done.toml")?);
/// let tick = donegate::block_on(gate.tick(&contract).run())?;
/// # Ok(()) }
/// ```
///
/// # Errors
/// The call's own, and [`Error::System`](crate::Error::System) when no thread or runtime starts.
pub fn block_on<T: Send>(call: impl Future<Output = Result<T>> + Send) -> Result<T> {
    // On a thread, since a runtime cannot be started from within another.
    on_thread(thread::Builder::new(), || on_own_runtime(call)?).system_context("start a thread")?
}

/// Runs work on a new thread, waits for it, and passes its panic on.
pub(crate) fn on_thread<T: Send>(
    thread: thread::Builder,
    work: impl FnOnce() -> T + Send,
) -> io::Result<T> {
    thread::scope(|scope| {
        let thread = thread.spawn_scoped(scope, work)?;
        Ok(thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

/// Runs a future on this thread, with a runtime that starts no other until one is needed.
pub(crate) fn on_own_runtime<T>(work: impl Future<Output = T>) -> Result<T> {
    let runtime = runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .system_context("start a runtime")?;
    let result = runtime.block_on(work);
    // A compile or a read that was given up on must not be waited for.
    runtime.shutdown_background();
    Ok(result)
}

/// Starts blocking work on a thread, at once, and gives its result when awaited.
pub(crate) fn blocking<T, F>(work: F) -> impl Future<Output = T>
where
    T: Send + 'static,
    F: FnOnce() -> T + Send + 'static,
{
    let thread = tokio::task::spawn_blocking(work);
    async { joined(thread.await).await }
}

/// Runs work that both blocks and awaits on a thread of its own, so that it
/// holds up none of the caller's tasks.
pub(crate) async fn off_runtime<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> T {
    let runtime = runtime::Handle::current();
    blocking(move || runtime.block_on(work)).await
}

/// In order, and on every core once there are `in_parallel_from` items.
pub(crate) fn map_each<T: Send, U: Send>(
    items: Vec<T>,
    in_parallel_from: usize,
    work: impl Fn(T) -> U + Send + Sync,
) -> Vec<U> {
    if items.len() < in_parallel_from {
        items.into_iter().map(work).collect()
    } else {
        items.into_par_iter().map(work).collect()
    }
}

/// Passes a task's panic on. A task is cancelled only as its runtime shuts down,
/// and then its caller is about to be dropped too.
pub(crate) async fn joined<T>(result: std::result::Result<T, JoinError>) -> T {
    match result.map_err(JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => resume_unwind(panic),
        Err(Err(_)) => std::future::pending().await,
    }
}

/// No lock here guards a rule that a panic could leave half kept.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Listens from now on for Ctrl-C, SIGTERM and SIGHUP, and ends at the first.
#[cfg(feature = "cli")]
pub(crate) fn interrupted() -> impl Future<Output = ()> {
    use tokio::signal::unix::{SignalKind, signal};

    let kinds = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
    ];
    let signals = kinds.map(signal);
    async {
        let [Ok(mut interrupt), Ok(mut terminate), Ok(mut hangup)] = signals else {
            return std::future::pending().await;
        };
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}
