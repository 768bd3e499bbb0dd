//! Just enough WASI for a language's runtime to start: no folders, sockets,
//! environment or arguments. Its clocks are recorded, its random numbers are
//! seeded, and its HTTP goes through the broker like our own.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant, SystemTime},
};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use rand_chacha::{ChaCha12Rng, rand_core::SeedableRng};
use wasmtime::component::{Linker, ResourceTable};
use wasmtime_wasi::{
    HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView,
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamResult},
};
use wasmtime_wasi_http::{
    Error as HttpError, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks,
    WasiHttpView,
};

use super::run::{Guest, MAX_HANDLES};
use crate::{
    capability::{Broker, Clock},
    record::request::{Fault, HttpRequest, HttpResponse, Request},
    system::task::lock,
    text,
};

const MAX_CONSOLE: usize = 64 << 10;
const MAX_RANDOM: u64 = 1 << 20;
const MAX_REQUEST_BODY: usize = 8 << 20;

pub(super) fn link(mut linker: Linker<Guest>) -> wasmtime::Result<Linker<Guest>> {
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    Ok(linker)
}

pub(super) struct Wasi {
    context: WasiCtx,
    http: WasiHttpCtx,
    fetch: Fetch,
    table: ResourceTable,
}

impl Guest {
    fn wasi(&mut self) -> &mut Wasi {
        self.wasi.get_or_insert_with(|| {
            let mut context = WasiCtx::builder();
            context
                .stdout(self.console.clone())
                .stderr(self.console.clone())
                .secure_random(ChaCha12Rng::from_seed(self.seed))
                .insecure_random(ChaCha12Rng::from_seed(self.seed.map(|byte| !byte)))
                .insecure_random_seed(
                    self.seed[..16]
                        .iter()
                        .fold(0, |seed, &byte| seed << 8 | u128::from(byte)),
                )
                .max_random_size(MAX_RANDOM)
                .wall_clock(Clocks(self.broker.clone(), Instant::now()))
                .monotonic_clock(Clocks(self.broker.clone(), Instant::now()))
                .allow_tcp(false)
                .allow_udp(false)
                .allow_ip_name_lookup(false);
            let mut table = ResourceTable::new();
            table.set_max_capacity(MAX_HANDLES);
            let fetch = Fetch {
                broker: self.broker.clone(),
                turn: Arc::default(),
            };
            Box::new(Wasi {
                context: context.build(),
                http: WasiHttpCtx::new(),
                fetch,
                table,
            })
        })
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi();
        WasiCtxView {
            ctx: &mut wasi.context,
            table: &mut wasi.table,
        }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let wasi = self.wasi();
        WasiHttpCtxView {
            ctx: &mut wasi.http,
            table: &mut wasi.table,
            hooks: &mut wasi.fetch,
        }
    }
}

struct Clocks(Arc<Broker>, Instant);

impl HostWallClock for Clocks {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(self.0.clock(Clock::Wall, || {
            SystemTime::UNIX_EPOCH
                .elapsed()
                .unwrap_or_default()
                .as_nanos() as u64
        }))
    }
}

impl HostMonotonicClock for Clocks {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.0
            .clock(Clock::Monotonic, || self.1.elapsed().as_nanos() as u64)
    }
}

/// The start of what the guest printed. The rest is taken and dropped.
#[derive(Clone, Default)]
pub(super) struct Console(Arc<Mutex<Vec<u8>>>);

impl Console {
    pub fn push(&self, bytes: &[u8]) {
        let mut kept = lock(&self.0);
        let room = MAX_CONSOLE - kept.len();
        kept.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    pub fn text(&self) -> String {
        text::clean(&String::from_utf8_lossy(&lock(&self.0)), MAX_CONSOLE - 1)
    }
}

impl IsTerminal for Console {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Console {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 uses this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

impl OutputStream for Console {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.push(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_CONSOLE)
    }
}

#[async_trait::async_trait]
impl Pollable for Console {
    async fn ready(&mut self) {}
}

struct Fetch {
    broker: Arc<Broker>,
    /// One request at a time, so that together they hold no more than one may.
    turn: Arc<tokio::sync::Mutex<()>>,
}

type Pending<T> = Box<dyn Future<Output = Result<T, HttpError>> + Send>;

impl WasiHttpHooks for Fetch {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        let (broker, turn) = (self.broker.clone(), self.turn.clone());
        let (head, body) = request.into_parts();
        let sent = head
            .headers
            .iter()
            .filter(|(name, _)| !matches!(name.as_str(), "host" | "content-length"));
        let headers = sent
            .map(|(name, value)| {
                (
                    name.to_string(),
                    String::from_utf8_lossy(value.as_bytes()).into(),
                )
            })
            .collect();
        let mut request = HttpRequest {
            method: head.method.to_string(),
            url: head.uri.to_string(),
            headers,
            body: Vec::new(),
            keep_body: true,
            ca_file: None,
        };
        // The guest may never wait for its answer, and the denial must count all the same.
        if !broker.allows_url(&request.url) {
            let _ = futures_util::FutureExt::now_or_never(broker.call(Request::Http(request)));
            return Box::new(async { Err(HttpError::HttpRequestDenied) });
        }
        Box::new(async move {
            let _turn = turn.lock().await;
            request.body = Limited::new(body, MAX_REQUEST_BODY)
                .collect()
                .await
                .map_err(|_| HttpError::HttpRequestBodySize(None))?
                .to_bytes()
                .into();
            let internal = |error: &dyn ToString| HttpError::InternalError(Some(error.to_string()));
            let answer = broker
                .call(Request::Http(request))
                .await
                .map_err(|flood| internal(&flood))?
                .map_err(|fault| match fault {
                    Fault::Denied(_) => HttpError::HttpRequestDenied,
                    Fault::TooLarge(_) => HttpError::HttpResponseBodySize(None),
                    Fault::Unavailable(_) => HttpError::DestinationUnavailable,
                    other => internal(&other),
                })?;
            let HttpResponse {
                status,
                headers,
                body,
            } = serde_json::from_slice(&answer).map_err(|error| internal(&error))?;
            let response = headers.into_iter().fold(
                http::Response::builder().status(status),
                |response, (name, value)| response.header(name, value),
            );
            let response = response
                .body(
                    Full::from(body)
                        .map_err(|never| match never {})
                        .boxed_unsync(),
                )
                .map_err(|error| internal(&error))?;
            Ok((response, Box::new(async { Ok(()) }) as Pending<()>))
        })
    }
}
