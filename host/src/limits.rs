//! What one run of a probe may spend.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub fuel: u64,
    pub time_ms: u64,
    /// Bytes, over all memories and tables.
    pub memory: u64,
    /// Bytes of answers, over all requests.
    pub read: u64,
    /// For compiling a custom probe that is not in the cache.
    pub compile_ms: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // Ten times what `expect` on a 64 MB JSON file takes.
            fuel: 100_000_000_000,
            time_ms: 60_000,
            // Holds the tree of such a file. Pages count against the machine only once touched.
            memory: 2 << 30,
            read: 4 << 30,
            // A JavaScript component takes about 10 s on two cores.
            compile_ms: 120_000,
        }
    }
}

impl Limits {
    pub fn time(&self) -> Duration {
        Duration::from_millis(self.time_ms)
    }

    /// The larger of each limit.
    pub fn widest(self, other: Self) -> Self {
        Self {
            fuel: self.fuel.max(other.fuel),
            time_ms: self.time_ms.max(other.time_ms),
            memory: self.memory.max(other.memory),
            read: self.read.max(other.read),
            compile_ms: self.compile_ms.max(other.compile_ms),
        }
    }
}

/// The limits that a contract sets.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Overrides {
    pub fuel: Option<u64>,
    pub time: Option<Duration>,
    pub memory: Option<u64>,
    pub read: Option<u64>,
    pub compile: Option<Duration>,
}

impl Overrides {
    pub fn over(self, base: Limits) -> Limits {
        let millis = |time: Option<Duration>| {
            time.map(|time| u64::try_from(time.as_millis()).unwrap_or(u64::MAX).max(1))
        };
        Limits {
            fuel: self.fuel.unwrap_or(base.fuel),
            time_ms: millis(self.time).unwrap_or(base.time_ms),
            memory: self.memory.unwrap_or(base.memory),
            read: self.read.unwrap_or(base.read),
            compile_ms: millis(self.compile).unwrap_or(base.compile_ms),
        }
    }
}

/// Reads `500ms`, `1.5s`, `1h 30m` or `7d`.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    // Ten years: far from where adding to a clock could overflow.
    const LONGEST: Duration = Duration::from_secs(3650 * 86_400);
    let span = text.trim().parse::<jiff::Span>().ok();
    let duration = span.and_then(|span| {
        span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())
            .ok()
    });
    let duration = duration
        .and_then(|duration| Duration::try_from(duration).ok())
        .filter(|duration| *duration <= LONGEST);
    duration.ok_or_else(|| {
        format!("{text:?} is no duration; write a number and a unit, such as \"500ms\", \"30s\" or \"5m\"")
    })
}

/// Reads `4096`, `64MiB` or `1.5 GB`.
pub(crate) fn parse_size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let units = [
        ("", 1e0),
        ("b", 1e0),
        ("kb", 1e3),
        ("mb", 1e6),
        ("gb", 1e9),
        ("kib", 1024.0),
        ("mib", 1_048_576.0),
        ("gib", 1_073_741_824.0),
    ];
    let scale = units
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()))
        .map(|(_, scale)| scale);
    let bytes = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(scale)
        .map(|(number, scale)| (number * scale) as u64);
    bytes
        .filter(|&bytes| bytes > 0)
        .ok_or_else(|| format!("{text:?} is no size; write one such as \"64MiB\" or \"2GB\""))
}

pub(crate) fn show_size(bytes: u64) -> String {
    let unit = [(30, "GiB"), (20, "MiB"), (10, "KiB")]
        .into_iter()
        .find(|(shift, _)| bytes >> shift > 0);
    match unit {
        Some((shift, unit)) => format!(
            "{} {unit}",
            (bytes as f64 * 10.0 / (1_u64 << shift) as f64).round() / 10.0
        ),
        None => format!("{bytes} B"),
    }
}

pub(crate) fn show_duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{}ms", duration.as_millis()),
        1..120 => format!("{}s", (duration.as_secs_f64() * 10.0).round() / 10.0),
        seconds @ 120..7200 => format!("{}m", seconds / 60),
        seconds @ 7200..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}
