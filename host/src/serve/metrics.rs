//! What `/metrics` counts.

use std::time::Duration;

use prometheus::{Histogram, IntCounterVec, IntGauge, Registry, TextEncoder, histogram_opts, opts};

use crate::{Tick, Verdict};

/// In seconds.
const BUCKETS: [f64; 8] = [0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 600.0];

pub(super) struct Metrics {
    registry: Registry,
    ticks: IntCounterVec,
    in_flight: IntGauge,
    duration: Histogram,
    responses: IntCounterVec,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let metrics = Self {
            registry: Registry::new(),
            ticks: IntCounterVec::new(
                opts!("donegate_ticks_total", "Ticks recorded."),
                &["contract", "verdict"],
            )?,
            in_flight: IntGauge::new("donegate_ticks_in_flight", "Ticks waiting or running.")?,
            duration: Histogram::with_opts(histogram_opts!(
                "donegate_tick_duration_seconds",
                "From a tick's start to its record.",
                BUCKETS.into()
            ))?,
            responses: IntCounterVec::new(
                opts!(
                    "donegate_responses_total",
                    "Responses, of which 503 is overload."
                ),
                &["code"],
            )?,
        };
        metrics.registry.register(Box::new(metrics.ticks.clone()))?;
        metrics
            .registry
            .register(Box::new(metrics.in_flight.clone()))?;
        metrics
            .registry
            .register(Box::new(metrics.duration.clone()))?;
        metrics
            .registry
            .register(Box::new(metrics.responses.clone()))?;
        Ok(metrics)
    }

    pub fn tick(&self, tick: &Tick, took: Duration) {
        // The other verdicts show as 0, so that a rate over them is not absent.
        for verdict in [Verdict::Done, Verdict::NotDone, Verdict::Blocked] {
            let counter = self
                .ticks
                .with_label_values(&[tick.contract(), &verdict.to_string()]);
            counter.inc_by(u64::from(verdict == tick.verdict()));
        }
        self.duration.observe(took.as_secs_f64());
    }

    pub fn response(&self, status: http::StatusCode) {
        self.responses.with_label_values(&[status.as_str()]).inc();
    }

    pub fn render(&self, in_flight: i64) -> prometheus::Result<String> {
        self.in_flight.set(in_flight);
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}
