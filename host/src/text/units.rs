//! Durations and sizes, as people write and read them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// Ten years: far from where adding to a clock could overflow.
const LONGEST: Duration = Duration::from_secs(3650 * 86_400);

/// Reads `500ms`, `1.5s`, `1h 30m` or `7d`.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    duration(text).ok_or_else(|| {
        format!(
            "{text:?} is no duration; write a number and a unit, \
             such as \"500ms\", \"30s\" or \"5m\""
        )
    })
}

fn duration(text: &str) -> Option<Duration> {
    let span: Span = text.trim().parse().ok()?;
    let signed = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Duration::try_from(signed)
        .ok()
        .filter(|duration| *duration <= LONGEST)
}

/// Reads `4096`, `64MiB` or `1.5 GB`.
pub(crate) fn parse_size(text: &str) -> Result<u64, String> {
    size(text).ok_or_else(|| format!("{text:?} is no size; write one such as \"64MiB\" or \"2GB\""))
}

fn size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale: u32 = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        "kib" => 1 << 10,
        "mib" => 1 << 20,
        "gib" => 1 << 30,
        _ => return None,
    };
    let number: f64 = number.trim().parse().ok()?;
    let bytes = (number * f64::from(scale)) as u64;
    (bytes > 0).then_some(bytes)
}

pub(crate) fn show_size(bytes: u64) -> String {
    for (scale, unit) in [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")] {
        if bytes >= scale {
            return format!("{} {unit}", to_tenths(bytes as f64 / scale as f64));
        }
    }
    format!("{bytes} B")
}

pub(crate) fn show_duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{}ms", duration.as_millis()),
        1..120 => format!("{}s", to_tenths(duration.as_secs_f64())),
        seconds @ 120..7200 => format!("{}m", seconds / 60),
        seconds @ 7200..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

fn to_tenths(number: f64) -> f64 {
    (number * 10.0).round() / 10.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_in_decimal_and_binary_units() {
        let cases = [
            ("4096", 4096),
            ("7 b", 7),
            ("2kb", 2_000),
            ("2KiB", 2_048),
            ("3MB", 3_000_000),
            ("64MiB", 67_108_864),
            (" 1.5 GB ", 1_500_000_000),
            ("0.5gib", 536_870_912),
        ];
        for (text, bytes) in cases {
            assert_eq!(parse_size(text), Ok(bytes), "{text}");
        }
    }

    #[test]
    fn a_size_that_is_unclear_or_nothing_is_refused() {
        for text in [
            "", "MiB", "0", "0.1", "-1MB", "64M", "1TB", "1e3", "1,5GB", "inf", "NaN",
        ] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_size_is_shown_in_its_largest_unit() {
        let shown = [0, 1023, 1024, 1536, 64 << 20, 2 << 30].map(show_size);
        assert_eq!(
            shown,
            ["0 B", "1023 B", "1 KiB", "1.5 KiB", "64 MiB", "2 GiB"]
        );
    }

    #[test]
    fn a_duration_needs_a_unit_of_fixed_length() {
        let cases = [
            ("500ms", 500),
            ("1.5s", 1500),
            ("1h 30m", 5_400_000),
            ("1d", 86_400_000),
        ];
        for (text, millis) in cases {
            assert_eq!(
                parse_duration(text),
                Ok(Duration::from_millis(millis)),
                "{text}"
            );
        }
        for text in ["", "30", "-5s", "1 month", "3651d"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_duration_is_shown_roughly() {
        let millis = [999, 1_250, 119_000, 120_000, 7_200_000, 172_800_000];
        let shown = millis.map(Duration::from_millis).map(show_duration);
        assert_eq!(shown, ["999ms", "1.3s", "119s", "2m", "2h", "2d"]);
    }
}
