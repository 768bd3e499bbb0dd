//! Looking for many texts in one pass.

use std::collections::{BTreeSet, HashSet};

use aho_corasick::AhoCorasick;
use donegate_probe::{Error, Result};

pub struct Finder<'a> {
    wanted: Vec<&'a str>,
    automaton: AhoCorasick,
}

impl<'a> Finder<'a> {
    pub fn new(wanted: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let wanted = Vec::from_iter(BTreeSet::from_iter(wanted.into_iter().filter(|text| !text.is_empty())));
        let automaton = AhoCorasick::new(&wanted).map_err(|error| Error::TooLarge(error.to_string()))?;
        Ok(Self { wanted, automaton })
    }

    /// Those of the wanted texts that occur in this one.
    pub fn found_in(&self, text: &str) -> HashSet<&'a str> {
        let mut seen = HashSet::new();
        let patterns = self.automaton.find_overlapping_iter(text).map(|found| found.pattern());
        patterns.filter(|&pattern| seen.insert(pattern)).map(|pattern| self.wanted[pattern]).collect()
    }
}
