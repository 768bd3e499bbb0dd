//! Walking a chain from its start, in flat memory.

use std::collections::HashSet;

use super::{HOME, Head, Ledger, Logged, Stored, Tables, sql::Query, tables::Chain};
use crate::{
    Error, Result, Tick,
    error::require,
    keys::Trust,
    record::{Contents, Digest, Evidence, Predicate, VerdictRecord, statement},
    text,
};

const PAGE: u32 = 200;
/// Evidence that comes again is mostly recent, so forgetting the rest costs little.
const EVIDENCE_REMEMBERED: usize = 10_000;

impl Ledger {
    /// Counts the entries of all chains, or names the first that is edited, removed or out of
    /// place. A chain cannot show that its own end was cut off; an `anchor` can.
    pub fn audit(&self, trust: &Trust, anchors: &[Tick]) -> Result<u64> {
        if !self.exists() && anchors.is_empty() {
            return Ok(0);
        }
        self.with_tables(|tables| {
            let (mut count, mut unverified) = (0, Unverified::default());
            for chain in tables.chains()? {
                let walked = audit_chain(tables, &chain, trust, &mut unverified);
                count += walked.map_err(|error| within(&prefix(&chain), error))?;
            }
            for anchor in anchors {
                check_anchor(tables, anchor)?;
            }
            tables.check_whole()?;
            unverified.into_result()?;
            Ok(count)
        })
    }
}

/// Entries that are added meanwhile are left for the next audit.
fn audit_chain(
    tables: &Tables<'_>,
    chain: &Chain,
    trust: &Trust,
    unverified: &mut Unverified,
) -> Result<u64> {
    let mut walk = Walk::default();
    loop {
        let page = walk.next_page(tables, chain.id, chain.head.sequence, trust)?;
        let Some(first) = page.first().map(|first| first.stored.entry.sequence) else {
            break;
        };
        for entry in &page {
            walk.new_evidence(tables, entry)?;
            if entry.stored.entry.has_unknown_key(trust) {
                unverified.add(chain, entry.stored.entry.sequence);
            }
        }
        tables.check_columns(chain.id, first..=walk.head.sequence)?;
    }
    require!(
        !tables.has_results_past_end(chain.id)?,
        "entry {} was removed: its results are still there",
        walk.head.sequence + 1
    );
    Ok(walk.head.sequence.unsigned_abs())
}

fn check_anchor(tables: &Tables<'_>, anchor: &Tick) -> Result<()> {
    let by_id = Query::new(tables.select_entries()).then("WHERE tick = ?");
    let stored = tables.rows(&by_id.bind(&**anchor.id()))?.pop();
    let verdict = anchor.statements.last().map(|verdict| &verdict.payload);
    if stored.is_some_and(|row| Some(&row.signed.payload) == verdict) {
        return Ok(());
    }
    let (sequence, end) = (anchor.record.link.sequence, tables.head(HOME)?.sequence);
    require!(
        sequence <= end,
        "the ledger ends at entry {end}, and the receipt is of entry {sequence}: \
         its tail was cut off"
    );
    Err(Error::Refused(format!(
        "entry {sequence} is not tick {}, as the receipt has it: \
         the ledger was rewritten, or is another one",
        anchor.id().short()
    )))
}

#[derive(Default)]
struct Unverified {
    count: usize,
    first: Option<String>,
}

impl Unverified {
    fn add(&mut self, chain: &Chain, sequence: i64) {
        self.count += 1;
        self.first
            .get_or_insert_with(|| format!("{}entry {sequence}", prefix(chain)));
    }

    fn into_result(self) -> Result<()> {
        match self.first {
            Some(first) => Err(Error::Refused(format!(
                "{first}: no trusted key signed it. All else holds, with {} unverified in all; \
                 `donegate key trust`, or --key, takes what `donegate key show` prints for a signer",
                self.count
            ))),
            None => Ok(()),
        }
    }
}

fn prefix(chain: &Chain) -> String {
    match chain.id {
        HOME => String::new(),
        _ => format!("chain `{}`: ", text::one_line(&chain.name)),
    }
}

/// Says where a refusal arose.
pub(super) fn within(prefix: &str, error: Error) -> Error {
    match error {
        Error::Refused(why) => Error::Refused(format!("{prefix}{why}")),
        other => other,
    }
}

/// An entry that follows the one before it. If its key is trusted, its signatures hold too.
pub(super) struct Walked {
    pub stored: Stored,
    /// For a tick or an event.
    pub logged: Option<Logged>,
}

#[derive(Default)]
pub(super) struct Walk {
    /// The last entry so far.
    pub head: Head,
    seen_evidence: HashSet<Digest>,
}

impl Walk {
    /// Empty once it has come to `end`.
    pub fn next_page(
        &mut self,
        tables: &Tables<'_>,
        chain: i64,
        end: i64,
        trust: &Trust,
    ) -> Result<Vec<Walked>> {
        let mut page = Vec::new();
        for stored in self.rows(tables, chain, end)? {
            let is_logged = stored.entry.is_tick_or_event();
            let open = || is_logged.then(|| stored.logged(trust)).transpose();
            let logged = self.step(&stored, trust, open)?;
            page.push(Walked { stored, logged });
        }
        Ok(page)
    }

    /// Like [`next_page`](Self::next_page), by digests alone. False once it has come to `end`.
    #[cfg(feature = "cli")]
    pub fn skim_page(&mut self, tables: &Tables<'_>, chain: i64, end: i64) -> Result<bool> {
        let page = self.rows(tables, chain, end)?;
        for stored in &page {
            let is_tick = stored.entry.kind == VerdictRecord::TYPE;
            let listed = || is_tick.then(|| stored.claimed_verdict()).transpose();
            self.step(stored, &Trust::new([]), listed)?;
        }
        Ok(!page.is_empty())
    }

    fn rows(&self, tables: &Tables<'_>, chain: i64, end: i64) -> Result<Vec<Stored>> {
        // A row may have been given a number below 1.
        let after = match self.head.sequence {
            0 => i64::MIN,
            sequence => sequence,
        };
        let mut page = tables.entries_after(chain, after, PAGE)?;
        page.retain(|stored| stored.entry.sequence <= end);
        Ok(page)
    }

    /// The evidence and manifests of a tick, but for those that the walk has just come by.
    pub fn new_evidence(&mut self, tables: &Tables<'_>, entry: &Walked) -> Result<Contents> {
        let mut contents = Contents::new();
        let Some((record, checks)) = entry.logged.as_ref().and_then(Logged::verdict_and_checks)
        else {
            return Ok(contents);
        };
        if self.seen_evidence.len() > EVIDENCE_REMEMBERED {
            self.seen_evidence.clear();
        }
        let at_entry = |error| within(&format!("entry {}: ", record.link.sequence), error);
        for digest in record.evidence(checks) {
            if self.seen_evidence.insert(digest) {
                let json = tables.content(digest).map_err(at_entry)?;
                let manifests = Evidence::parse(&json).and_then(|read| tables.manifests(&read));
                contents.extend(manifests.map_err(at_entry)?);
                contents.insert(digest, json.into());
            }
        }
        Ok(contents)
    }

    fn step<T>(
        &mut self,
        stored: &Stored,
        trust: &Trust,
        open: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let next = self.head.sequence + 1;
        require!(
            stored.entry.sequence <= next,
            "entry {next} was removed: the next one is {}",
            stored.entry.sequence
        );
        let opened = self.check(stored, trust).and_then(|()| open());
        let opened = opened.map_err(|error| within(&format!("entry {next}: "), error))?;
        self.head = stored.entry.as_head();
        Ok(opened)
    }

    fn check(&self, stored: &Stored, trust: &Trust) -> Result<()> {
        let Stored { entry, results } = stored;
        let (kind, link) = if entry.has_unknown_key(trust) {
            statement::read_link(&entry.signed.payload)?
        } else {
            trust.open_link(&entry.signed)?
        };
        require!(
            link.sequence == self.head.sequence + 1 && entry.sequence == link.sequence,
            "it was signed as entry {}: rows were removed or reordered",
            link.sequence
        );
        require!(
            link.previous == self.head.digest.parse().ok(),
            "it does not follow the entry before it: one of them was replaced"
        );
        let mut rows = results.iter().chain([entry]);
        require!(
            kind == entry.kind && rows.all(|row| row.digest == row.signed.digest().to_string()),
            "a statement or its digest was edited"
        );
        require!(
            kind == VerdictRecord::TYPE || results.is_empty(),
            "it is no tick, and yet has results"
        );
        Ok(())
    }
}
