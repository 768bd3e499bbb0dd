//! Accepting connections, within bounds, until it is time to stop.

use std::{
    fs, io,
    os::unix::fs::{FileTypeExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use axum::Router;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, UnixListener},
    sync::Semaphore,
};
use tokio_io_timeout::TimeoutStream;

use super::{App, router::router};
use crate::{Result, error::SystemContext, system::task::interrupted};

/// Below the usual limit of 1,024 descriptors, with room left for the checks.
const MAX_CONNECTIONS: usize = 512;
/// Also ends a connection that has gone idle.
const HEADER_WAIT: Duration = Duration::from_secs(10);
/// Ends a connection whose client has stopped reading.
const WRITE_WAIT: Duration = Duration::from_secs(10);
/// At a shutdown, ticks get this long to finish, and then as long again to be recorded.
const DRAIN: Duration = Duration::from_secs(20);

pub(crate) enum Listener {
    Tcp(TcpListener),
    Unix(UnixListener, PathBuf),
}

impl Listener {
    pub async fn tcp(address: &str) -> Result<Self> {
        TcpListener::bind(address)
            .await
            .map(Self::Tcp)
            .system_context(format_args!("listen on {address}"))
    }

    /// Anyone who can reach the path may connect: its folder decides who that is.
    pub fn unix(path: &Path) -> Result<Self> {
        let listener =
            bind_unix(path).system_context(format_args!("listen on {}", path.display()))?;
        Ok(Self::Unix(listener, path.into()))
    }

    /// What `--server` takes.
    pub fn address(&self) -> Result<String> {
        Ok(match self {
            Self::Tcp(listener) => format!(
                "http://{}",
                listener
                    .local_addr()
                    .system_context("read the server's address")?
            ),
            Self::Unix(_, path) => format!("unix:{}", path.display()),
        })
    }

    /// `ready` is called once a signal would be caught.
    pub async fn serve(self, app: Arc<App>, ready: impl FnOnce()) {
        let connections = self.accept_until_stopped(router(app.clone()), ready).await;
        drain(&app, connections).await;
    }

    /// For routes that only read, and so leave nothing to wait for at the end.
    pub async fn serve_pages(self, pages: Router, ready: impl FnOnce()) {
        self.accept_until_stopped(pages, ready).await;
    }

    async fn accept_until_stopped(self, router: Router, ready: impl FnOnce()) -> GracefulShutdown {
        let stop = interrupted();
        ready();
        let connections = GracefulShutdown::new();
        match self {
            Self::Tcp(listener) => accept_until(stop, listener, &router, &connections).await,
            Self::Unix(listener, path) => {
                accept_until(stop, listener, &router, &connections).await;
                let _ = fs::remove_file(path);
            }
        }
        connections
    }
}

/// A socket that nobody listens on is left from a server that died.
fn bind_unix(path: &Path) -> io::Result<UnixListener> {
    let is_socket = path
        .symlink_metadata()
        .is_ok_and(|metadata| metadata.file_type().is_socket());
    if is_socket && std::os::unix::net::UnixStream::connect(path).is_err() {
        fs::remove_file(path)?;
    }
    let listener = UnixListener::bind(path)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o666))?;
    Ok(listener)
}

/// Waits for the ticks under way, and cancels them after [`DRAIN`] or at a second signal.
async fn drain(app: &App, connections: GracefulShutdown) {
    // A tick goes on after its client has left, so the places are waited for too.
    let mut drained = std::pin::pin!(async {
        tokio::join!(
            connections.shutdown(),
            app.places.acquire_many(app.capacity)
        )
    });
    tokio::select! {
        _ = &mut drained => return,
        _ = tokio::time::timeout(DRAIN, interrupted()) => app.cancel.cancel(),
    }
    let _ = tokio::time::timeout(DRAIN, drained).await;
}

async fn accept_until(
    stop: impl Future<Output = ()>,
    listener: impl axum::serve::Listener,
    router: &Router,
    connections: &GracefulShutdown,
) {
    tokio::select! {
        () = accept(listener, router, connections) => {}
        () = stop => {}
    }
}

async fn accept(
    mut listener: impl axum::serve::Listener,
    router: &Router,
    connections: &GracefulShutdown,
) {
    let open = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = open.clone().acquire_owned().await {
        let (stream, _) = listener.accept().await;
        let mut stream = TimeoutStream::new(stream);
        stream.set_write_timeout(Some(WRITE_WAIT));
        let mut http = hyper::server::conn::http1::Builder::new();
        let connection = http
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_WAIT)
            .max_buf_size(64 << 10);
        let connection = connections.watch(connection.serve_connection(
            TokioIo::new(Box::pin(stream)),
            TowerToHyperService::new(router.clone()),
        ));
        tokio::spawn(async move {
            if let Err(error) = connection.await {
                tracing::debug!(%error, "a connection ended badly");
            }
            drop(place);
        });
    }
}
