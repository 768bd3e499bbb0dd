//! One small check in the library, against the engines that it could be built on.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use donegate::{Check, Contract, Gate, Tick};
use ed25519_dalek::{Signer, SigningKey};
use wasmtime::{
    Config, Engine, Store,
    component::{Component, Linker},
};

use crate::measure::{Bench, Row, side_by_side};

mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "probe" });
}

/// With these options it parses them, returns one finding, and calls no import.
const GUEST: &[u8] = include_bytes!("../tests/guests/hazards.wasm");
const HAZARD: &str = "no-evidence";
const CHECKS: usize = 500;

pub fn small_check(bench: &Bench) -> Result<Vec<Row>> {
    bench.write("guest.wasm", GUEST)?;
    let checks = (0..CHECKS).map(|index| Check::new(index.to_string(), "./guest.wasm").with("hazard", HAZARD));
    let contract =
        checks.fold(Contract::builder("small", bench.path("")), |builder, check| builder.check(check)).build()?;
    // One at a time, as the peers run.
    let gate = Gate::builder().home(bench.path("state")).concurrency(1).open()?;
    let tick = || -> Result<Tick> {
        let tick = gate.tick(&contract).run_blocking()?;
        ensure!(
            tick.checks().iter().all(|check| check.reason() == Some(donegate::Reason::NoEvidence)),
            "{}",
            tick.feedback()
        );
        Ok(tick)
    };
    let signed = || each(|| tick().map(drop));
    let run_alone =
        || Ok(tick()?.checks().iter().map(|check| check.duration().as_secs_f64()).sum::<f64>() / CHECKS as f64);
    let extism = || {
        let output =
            bench.command(concat!("python3 '", env!("CARGO_MANIFEST_DIR"), "/../bench/extism_call.py'")).output()?;
        String::from_utf8(output.stdout)?.trim().parse().context("the Python package extism is missing")
    };
    Ok(vec![
        Row::time(
            "One small check, signed and recorded",
            "bare wasmtime and a signature",
            side_by_side(15, signed, bare()?)?,
            2.0,
        ),
        Row::time("A fresh instance and a small call", "Extism", side_by_side(7, run_alone, extism)?, 0.4),
    ])
}

fn each(all: impl FnOnce() -> Result<()>) -> Result<f64> {
    let started = Instant::now();
    all().map(|()| started.elapsed().as_secs_f64() / CHECKS as f64)
}

fn bare() -> Result<impl FnMut() -> Result<f64>> {
    let link = || {
        let engine = Engine::new(Config::new().consume_fuel(true))?;
        let (component, mut linker) = (Component::new(&engine, GUEST)?, Linker::new(&engine));
        linker.define_unknown_imports_as_traps(&component)?;
        bindings::ProbePre::<()>::new(linker.instantiate_pre(&component)?)
    };
    let (probe, key) = (link().map_err(anyhow::Error::msg)?, SigningKey::from_bytes(&[7; 32]));
    let options = format!(r#"{{"hazard":"{HAZARD}"}}"#);
    let once = move || -> wasmtime::Result<()> {
        let mut store = Store::new(probe.engine(), ());
        store.set_fuel(u64::MAX)?;
        let findings = probe.instantiate(&mut store)?.call_check(&mut store, &options)?;
        std::hint::black_box(key.sign(format!("{findings:?}").as_bytes()));
        Ok(())
    };
    Ok(move || each(|| (0..CHECKS).try_for_each(|_| once()).map_err(anyhow::Error::msg)))
}
