//! Damaged texts for the tests of our own parsers, the same on every run.

use fastrand::Rng;

const AWKWARD: [&str; 14] =
    ["\"", "'", "\\", "\n", "\r", "\0", "\t", "é", "😀", "\u{FEFF}", "{", "[", "-1", "99999999999999999999"];

/// Copies of the seeds with parts cut, repeated or added. `tokens` are the format's own words.
pub fn texts(seeds: &[&str], tokens: &[&str], count: usize) -> impl Iterator<Item = String> {
    let mut rng = Rng::with_seed(1);
    (0..count).map(move |_| {
        let mut text = seeds[rng.usize(..seeds.len())].to_owned();
        for _ in 0..rng.usize(..4) {
            let start = text.floor_char_boundary(rng.usize(..=text.len()));
            let end = text.floor_char_boundary(start + rng.usize(..12));
            match rng.u8(..8) {
                0 | 1 => text.replace_range(start..end, ""),
                2 => text.insert_str(start, &String::from(&text[start..end])),
                3 => text.insert_str(start, AWKWARD[rng.usize(..AWKWARD.len())]),
                4 => text.truncate(start),
                5 => text.replace_range(start..end, tokens[rng.usize(..tokens.len())]),
                _ => text.insert_str(start, tokens[rng.usize(..tokens.len())]),
            }
        }
        text
    })
}
