//! WASI without sockets, environment or arguments. Its clocks are recorded, its random
//! numbers are seeded, and its files and HTTP go through the broker like our own.

mod clocks;
mod fetch;
mod files;

use std::sync::Arc;

use rand_chacha::{ChaCha12Rng, rand_core::SeedableRng};
use wasmtime::component::{Linker, ResourceTable};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use self::{clocks::Clocks, fetch::Fetch, files::Filesystem};
use super::{
    console::Console,
    run::{Guest, MAX_HANDLES},
};
use crate::capability::Broker;

const MAX_RANDOM: u64 = 1 << 20;

pub(super) fn link(mut linker: Linker<Guest>) -> wasmtime::Result<Linker<Guest>> {
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    linker.allow_shadowing(true);
    clocks::link(&mut linker)?;
    files::link(&mut linker)?;
    Ok(linker)
}

pub(super) struct Wasi {
    context: WasiCtx,
    http: WasiHttpCtx,
    fetch: Fetch,
    files: Filesystem,
    table: ResourceTable,
}

impl Wasi {
    fn new(broker: &Arc<Broker>, console: &Console, seed: [u8; 32], is_python: bool) -> Self {
        let short_seed = u128::from_be_bytes(std::array::from_fn(|index| seed[index]));
        let clocks = Clocks::new(broker);
        let context = WasiCtx::builder()
            .stdout(console.clone())
            .stderr(console.clone())
            .secure_random(ChaCha12Rng::from_seed(seed))
            .insecure_random(ChaCha12Rng::from_seed(seed.map(|byte| !byte)))
            .insecure_random_seed(short_seed)
            .max_random_size(MAX_RANDOM)
            .wall_clock(clocks.clone())
            .monotonic_clock(clocks)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        Self {
            context,
            http: WasiHttpCtx::new(),
            fetch: Fetch::new(broker.clone()),
            files: Filesystem::new(broker, is_python),
            table,
        }
    }
}

impl Guest {
    fn wasi(&mut self) -> &mut Wasi {
        self.wasi.get_or_insert_with(|| {
            Box::new(Wasi::new(
                &self.broker,
                &self.console,
                self.seed,
                self.is_python,
            ))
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
