//! The passage that a wrong quote most resembles.

use std::collections::{HashMap, VecDeque};

use donegate_probe::text;

use crate::source::Source;

/// Slides a window as long as the quote over each source, and keeps the one
/// that shares the most words with it.
pub fn passage<'a>(quote: &str, sources: &[&'a Source]) -> Option<(&'a Source, String)> {
    let mut index = HashMap::new();
    let mut wanted: Vec<i32> = Vec::new();
    for word in quote.split_whitespace() {
        let slot = *index.entry(bare(word)).or_insert(wanted.len());
        wanted.resize(wanted.len().max(slot + 1), 0);
        wanted[slot] += 1;
    }
    let width = quote.split_whitespace().count();

    let (mut best, mut best_score) = (None, 0);
    for &source in sources {
        let (mut missing, mut score) = (wanted.clone(), 0);
        let mut window: VecDeque<(&str, Option<usize>)> = VecDeque::new();
        for word in source.text.split([' ', '\t', '\0']) {
            if window.len() == width
                && let Some((_, Some(slot))) = window.pop_front()
            {
                missing[slot] += 1;
                score -= usize::from(missing[slot] > 0);
            }
            let slot = index.get(bare(word)).copied();
            window.push_back((word, slot));
            if let Some(slot) = slot {
                score += usize::from(missing[slot] > 0);
                missing[slot] -= 1;
            }
            // On a tie, prefer the window that starts as the quote does.
            let ranked = 2 * score + usize::from(window[0].1 == Some(0) && window.len() == width);
            if ranked > best_score {
                best_score = ranked;
                best = Some((source, window.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(" ")));
            }
        }
    }
    best.map(|(source, passage)| (source, text::excerpt(&passage, 300)))
}

fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| c.is_ascii_punctuation())
}
