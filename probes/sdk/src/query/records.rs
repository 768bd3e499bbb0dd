//! Running a query on a long list one record at a time, so that the list need not be held.

use super::{
    Query, Segment, Selector,
    filter::{Operand, Test},
};

/// A query for a list of just one record, and the records that it is for.
pub struct RecordQuery {
    pub query: Query,
    /// Sorted. `None` for all of them.
    positions: Option<Vec<usize>>,
}

impl Query {
    /// Whether it is `$` alone.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// For a list of `count` records. `None` if it compares them with each other, or takes them
    /// out of their order.
    pub fn by_record(mut self, count: usize) -> Option<RecordQuery> {
        if reads_root(&self.0) {
            return None;
        }
        let Segment { descends, selectors } = self.0.first_mut()?;
        let positions = match &mut selectors[..] {
            [Selector::Name(_)] => None,
            _ if *descends => return None,
            [Selector::Members | Selector::Items | Selector::Filter(_)] => None,
            [index @ Selector::Index(_)] => Some(std::mem::replace(index, Selector::Index(0)).positions(count)),
            [slice @ Selector::Slice(_)] => Some(std::mem::replace(slice, Selector::Items).positions(count)),
            _ => return None,
        };
        let is_in_order = positions.as_ref().is_none_or(|positions| positions.is_sorted());
        is_in_order.then_some(RecordQuery { query: self, positions })
    }
}

impl RecordQuery {
    pub fn is_for(&self, position: usize) -> bool {
        self.positions.as_ref().is_none_or(|positions| positions.binary_search(&position).is_ok())
    }
}

/// Whether a filter in the path has a `$`.
fn reads_root(segments: &[Segment]) -> bool {
    let mut selectors = segments.iter().flat_map(|segment| &segment.selectors);
    selectors.any(|selector| matches!(selector, Selector::Filter(test) if test.reads_root()))
}

impl Test {
    fn reads_root(&self) -> bool {
        match self {
            Self::Any(tests) | Self::All(tests) => tests.iter().any(Self::reads_root),
            Self::Not(test) => test.reads_root(),
            Self::Exists(operand) => operand.reads_root(),
            Self::Equal(a, b) | Self::Less(a, b, _) => a.reads_root() || b.reads_root(),
            Self::Matches(text, pattern) => text.reads_root() || pattern.source.reads_root(),
        }
    }
}

impl Operand {
    fn reads_root(&self) -> bool {
        match self {
            Self::Literal(_) => false,
            Self::Path { from_root, segments } => *from_root || reads_root(segments),
            Self::Length(inner) | Self::Count(inner) | Self::Value(inner) => inner.reads_root(),
        }
    }
}
