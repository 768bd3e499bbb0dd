//! Building findings, and reading errors.

use crate::{Finding, Location};

impl Finding {
    /// Reports one comparison.
    ///
    /// ```
    /// use donegate_probe::Finding;
    ///
    /// let words = 120;
    /// let finding = Finding::new("length", words <= 100, "at most 100 words", words.to_string());
    /// assert!(!finding.passed);
    /// ```
    pub fn new(
        name: impl Into<String>,
        passed: bool,
        expected: impl Into<String>,
        observed: impl Into<String>,
    ) -> Self {
        Self { name: name.into(), passed, expected: expected.into(), observed: observed.into(), location: None }
    }

    /// Reports something that holds.
    pub fn pass(name: impl Into<String>, observed: impl Into<String>) -> Self {
        let observed = observed.into();
        Self::new(name, true, observed.clone(), observed)
    }

    /// Reports something that is wrong.
    pub fn fail(name: impl Into<String>, expected: impl Into<String>, observed: impl Into<String>) -> Self {
        Self::new(name, false, expected, observed)
    }

    /// Names the file that this is about, and keeps any line and column.
    #[must_use]
    pub fn in_file(mut self, path: &str) -> Self {
        let (line, column) = self.location.map_or((None, None), |place| (place.line, place.column));
        self.location = Some(Location { path: path.into(), line, column });
        self
    }

    /// Points at a line and column, counted from 1.
    #[must_use]
    pub fn at(mut self, path: &str, line: usize, column: usize) -> Self {
        let counted = |n: usize| u32::try_from(n).ok().filter(|&n| n > 0);
        self.location = Some(Location { path: path.into(), line: counted(line), column: counted(column) });
        self
    }

    /// Points at a byte offset in a file's text.
    ///
    /// ```
    /// # use donegate_probe::Finding;
    /// let finding = Finding::fail("filler", "none", "very").at_offset("a.md", "One\né very", 7);
    /// let place = finding.location.unwrap();
    /// assert_eq!((place.line, place.column), (Some(2), Some(3)));
    /// ```
    #[must_use]
    pub fn at_offset(self, path: &str, text: &str, offset: usize) -> Self {
        let (line, column) = crate::text::position(text, offset);
        self.at(path, line, column)
    }
}

impl crate::Error {
    /// The sentence for the user.
    pub fn message(&self) -> &str {
        let (Self::Denied(why)
        | Self::NotFound(why)
        | Self::Invalid(why)
        | Self::Unavailable(why)
        | Self::TooLarge(why)) = self;
        why
    }
}
