//! Counters, in the text format of Prometheus.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use crate::{Tick, Verdict, system::task::lock};

const BUCKETS: [f64; 8] = [0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 600.0];

#[derive(Default)]
pub(super) struct Metrics(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    ticks: BTreeMap<(String, String), u64>,
    responses: BTreeMap<u16, u64>,
    within: [u64; BUCKETS.len()],
    seconds: f64,
}

impl Metrics {
    pub fn tick(&self, tick: &Tick, took: Duration) {
        let mut counts = lock(&self.0);
        for verdict in [Verdict::Done, Verdict::NotDone, Verdict::Blocked] {
            *counts
                .ticks
                .entry((tick.contract().into(), verdict.to_string()))
                .or_default() += u64::from(verdict == tick.verdict());
        }
        counts.seconds += took.as_secs_f64();
        for (count, bound) in counts.within.iter_mut().zip(BUCKETS) {
            *count += u64::from(took.as_secs_f64() <= bound);
        }
    }

    pub fn response(&self, status: u16) {
        *lock(&self.0).responses.entry(status).or_default() += 1;
    }

    pub fn render(&self, in_flight: usize) -> String {
        let counts = lock(&self.0);
        let family = |name: &str, kind: &str, help: &str, samples: Vec<String>| {
            let samples: String = samples
                .iter()
                .map(|sample| format!("donegate_{name}{sample}\n"))
                .collect();
            format!("# HELP donegate_{name} {help}\n# TYPE donegate_{name} {kind}\n{samples}")
        };
        let label = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"");
        let ticks = counts.ticks.iter().map(|((contract, verdict), count)| {
            format!(
                "{{contract=\"{}\",verdict=\"{verdict}\"}} {count}",
                label(contract)
            )
        });
        let responses = counts
            .responses
            .iter()
            .map(|(code, count)| format!("{{code=\"{code}\"}} {count}"));
        let total: u64 = counts.ticks.values().sum();
        let buckets = BUCKETS
            .iter()
            .zip(counts.within)
            .map(|(bound, count)| format!("_bucket{{le=\"{bound}\"}} {count}"));
        let sums = [
            format!("_bucket{{le=\"+Inf\"}} {total}"),
            format!("_sum {}", counts.seconds),
            format!("_count {total}"),
        ];
        [
            family("ticks_total", "counter", "Ticks recorded.", ticks.collect()),
            family(
                "ticks_in_flight",
                "gauge",
                "Ticks waiting or running.",
                vec![format!(" {in_flight}")],
            ),
            family(
                "tick_duration_seconds",
                "histogram",
                "From a tick's start to its record.",
                buckets.chain(sums).collect(),
            ),
            family(
                "responses_total",
                "counter",
                "Responses, of which 503 is overload.",
                responses.collect(),
            ),
        ]
        .concat()
    }
}
