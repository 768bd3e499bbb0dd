//! What the gate asks of the ledger in order to decide. Whatever comes out of here has a trusted
//! signature, or a digest, that was checked, and none of it rests on the index.

use std::path::Path;

use super::{HOME, Ledger, Logged, Row, Tables, sql::Query};
use crate::{
    ContractPath, Error, Event, Result, Tick, Verdict,
    keys::{KnownKeys, Role, Trust},
    record::{
        ApprovalRecord, Contents, Digest, Evidence, ItemRecord, Predicate, StepKind, VerdictRecord,
        task::TaskRecord,
    },
    system::host_name,
    text,
};

/// One step of an item, as it stands in the chain.
pub(crate) struct ItemEntry {
    pub record: ItemRecord,
    pub digest: Digest,
}

/// The last few entries of one kind about a contract on this machine, the newest first.
#[derive(Clone, Copy)]
pub(crate) struct Recent<'a> {
    pub path: &'a ContractPath,
    /// No later entry counts.
    pub until: Option<i64>,
    pub limit: u32,
}

impl<'a> Recent<'a> {
    pub fn new(path: &'a ContractPath, limit: u32) -> Self {
        Self {
            path,
            until: None,
            limit,
        }
    }
}

/// The tables, with the keys that count in them.
pub(super) struct Reader<'a> {
    pub tables: &'a Tables<'a>,
    pub trust: Trust,
    known: KnownKeys,
}

impl Ledger {
    pub fn ticks(&self, recent: Recent<'_>, verdict: Option<Verdict>) -> Result<Vec<Tick>> {
        self.read(|reader| {
            let verdict = verdict.map(|verdict| verdict.to_string());
            let ticks = of_kind::<VerdictRecord>()
                .then("AND tick IS NOT NULL")
                .and_if("verdict = ?", verdict);
            let rows = reader.recent(ticks, recent)?;
            let ticks = reader.tables.with_results(rows)?.into_iter().map(|stored| {
                let tick = stored.tick(&reader.trust);
                tick.map_err(|error| stored.entry.damaged(&error))
            });
            ticks.collect()
        })
    }

    pub fn events(&self, recent: Recent<'_>) -> Result<Vec<Event>> {
        self.read(|reader| {
            if !reader.tables.may_hold(Event::TYPE)? {
                return Ok(Vec::new());
            }
            reader.open_all(&reader.recent(of_kind::<Event>(), recent)?)
        })
    }

    /// With the revocations.
    pub fn approvals_of(&self, recent: Recent<'_>) -> Result<Vec<ApprovalRecord>> {
        self.read(|reader| {
            let root = recent.path.folder().to_string_lossy();
            let approvals = of_kind::<ApprovalRecord>().and("root = ?", &*root);
            reader.open_all(&reader.recent(approvals, recent)?)
        })
    }

    /// For each contract in a folder, its last approval or revocation. The newest first.
    /// Entries after `until` do not count.
    pub fn approvals(&self, folder: &Path, until: Option<i64>) -> Result<Vec<ApprovalRecord>> {
        // A hook asks in every project, also in those that do not use us.
        if !self.exists() {
            return Ok(Vec::new());
        }
        self.read(|reader| {
            let tables = reader.tables;
            let last = tables
                .search_home("SELECT max(sequence + 0) FROM entries")
                .join(&of_kind::<ApprovalRecord>())
                .and("root = ?", &*folder.to_string_lossy())
                .and_if("sequence + 0 <= ?", until)
                .join(&reader.is_of_this_machine())
                .then("GROUP BY path ORDER BY 1 DESC");
            reader.open_all(&reader.rows_found_by(&last)?)
        })
    }

    /// What was done to the tasks of one contract, or of all. The oldest first.
    pub fn task_records(&self, path: Option<&ContractPath>) -> Result<Vec<TaskRecord>> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        self.read(|reader| {
            let tables = reader.tables;
            if !tables.may_hold(TaskRecord::TYPE)? {
                return Ok(Vec::new());
            }
            let mut tasks = reader
                .home_entries()
                .join(&of_kind::<TaskRecord>())
                .and_if("path = ?", path.map(|path| &**path));
            // In a file, an unknown key is a lost one. That is an error, and no way out of a task.
            if tables.dialect().is_shared {
                tasks = tasks.join(&reader.is_of_this_machine());
            }
            let mut rows = tables.rows(&tasks.then("ORDER BY sequence + 0"))?;
            let role = |row: &Row| reader.known.role_of(row.signed.key?);
            rows.retain(|row| role(row).is_none_or(|role| role <= Role::Trusted));
            reader.open_all(&rows)
        })
    }

    /// The steps of one item or of all, the oldest first.
    pub fn item_entries(&self, item: Option<&str>) -> Result<Vec<ItemEntry>> {
        self.read(|reader| reader.tables.item_entries(item, &reader.trust))
    }

    /// Whether this identity has signed in our own file with a key that we no longer have.
    pub fn has_lost_key(&self, identity: &str) -> Result<bool> {
        if !self.exists() || self.is_shared() {
            return Ok(false);
        }
        self.read(|reader| {
            let keys = Query::new("SELECT DISTINCT key FROM entries WHERE signer = ?");
            let mut keys = reader.tables.query(&keys.bind(identity))?.into_iter();
            let role = |id: String| reader.known.role_of(id.parse().ok()?);
            Ok(keys.any(|mut row| role(row.text()).is_none()))
        })
    }

    /// The one tick whose id starts like this.
    pub fn tick(&self, start: &str) -> Result<Tick> {
        self.read(|reader| reader.tick(start))?.into_tick()
    }

    /// The same, whoever signed it. That of a key for reports is verified too.
    #[cfg(feature = "cli")]
    pub fn logged_tick(&self, start: &str) -> Result<Logged> {
        self.report(|reader| reader.tick(start))
    }

    #[cfg(feature = "cli")]
    pub fn last_sequence(&self) -> Result<i64> {
        if !self.exists() {
            return Ok(0);
        }
        Ok(self.with_tables(|tables| tables.head(HOME))?.sequence)
    }

    pub fn evidence(&self, digest: Digest) -> Result<Evidence> {
        self.with_tables(|tables| Evidence::parse(&tables.content(digest)?))
    }

    /// The manifests that a check's evidence refers to.
    pub fn manifests(&self, evidence: &Evidence) -> Result<Contents> {
        self.with_tables(|tables| tables.manifests(evidence))
    }

    /// For an answer that decides something.
    pub(super) fn read<T>(&self, read: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<T> {
        self.read_with(KnownKeys::trust, read)
    }

    /// For one that only tells what has happened.
    pub(super) fn report<T>(&self, read: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<T> {
        self.read_with(KnownKeys::trust_for_reports, read)
    }

    fn read_with<T>(
        &self,
        trust: fn(&KnownKeys) -> Trust,
        read: impl FnOnce(&Reader<'_>) -> Result<T>,
    ) -> Result<T> {
        let known = self.keyring.known()?;
        let trust = trust(&known);
        self.with_tables(|tables| {
            read(&Reader {
                tables,
                trust,
                known,
            })
        })
    }
}

impl Reader<'_> {
    pub fn open_all<P: Predicate>(&self, rows: &[Row]) -> Result<Vec<P>> {
        rows.iter().map(|row| row.open(&self.trust)).collect()
    }

    fn tick(&self, start: &str) -> Result<Logged> {
        let tick = self.tables.tick_starting(start, &self.trust)?;
        tick.ok_or_else(|| {
            let start = text::one_line(start);
            Error::Usage(format!(
                "no tick starts with `{start}`; `donegate log` lists them"
            ))
        })
    }

    fn home_entries(&self) -> Query {
        self.tables.search_home(&self.tables.select_entries())
    }

    /// The ways in which an entry with one of our paths can be about the folder that we have there.
    ///
    /// On a server, other machines have other work at the same path. Ours is what a trusted key
    /// signed on this host, and what our own keys signed anywhere, as a replica's do.
    fn ways_to_be_ours(&self) -> Vec<Query> {
        let trusted = Query::new("key IN ?").bind(self.trust.ids());
        if !self.tables.dialect().is_shared {
            return vec![trusted];
        }
        let own = self
            .known
            .own_ids()
            .map(|id| Query::new("key = ?").bind(id));
        own.chain([trusted.and("host = ?", host_name())]).collect()
    }

    fn is_of_this_machine(&self) -> Query {
        let mut any = Query::new("AND (false");
        for way in self.ways_to_be_ours() {
            any = any.then("OR").join(&way);
        }
        any.then(")")
    }

    /// Each way has a part of its own, so that each reads only the end of an index.
    fn recent(&self, conditions: Query, recent: Recent<'_>) -> Result<Vec<Row>> {
        let entries = self
            .tables
            .search_home("SELECT sequence FROM entries")
            .join(&conditions)
            .and("path = ?", &**recent.path)
            .and_if("sequence + 0 <= ?", recent.until);
        let mut query = Query::default();
        for (number, way) in self.ways_to_be_ours().iter().enumerate() {
            query = query
                .then(if number == 0 { "" } else { "UNION" })
                .then("SELECT sequence FROM (")
                .join(&entries)
                .then("AND")
                .join(way)
                .then("ORDER BY sequence DESC LIMIT ?) AS part")
                .bind(recent.limit);
        }
        let query = query.then("ORDER BY 1 DESC LIMIT ?").bind(recent.limit);
        self.rows_found_by(&query)
    }

    /// The entries of the home chain whose sequences a query gives.
    fn rows_found_by(&self, query: &Query) -> Result<Vec<Row>> {
        let places = self.tables.query(query)?.into_iter();
        let places = Vec::from_iter(places.map(|mut row| (HOME, row.int())));
        self.tables.entries_at(&places)
    }
}

impl Tables<'_> {
    /// A start that fits several ticks is an error.
    pub fn tick_starting(&self, start: &str, trust: &Trust) -> Result<Option<Logged>> {
        let first = start.to_ascii_lowercase();
        let query = Query::new(self.select_entries())
            .then("WHERE tick >= ? AND tick < ? ORDER BY tick LIMIT 2")
            .bind(&first)
            .bind(first + "g");
        let rows = self.rows(&query)?;
        if rows.len() > 1 {
            let start = text::one_line(start);
            return Err(Error::Usage(format!(
                "several ticks start with `{start}`; give more of the id"
            )));
        }
        let found = self.with_results(rows)?.pop().map(|stored| {
            let tick = stored.logged(trust);
            tick.map_err(|error| stored.entry.damaged(&error))
        });
        found.transpose()
    }

    pub fn item_entries(&self, item: Option<&str>, trust: &Trust) -> Result<Vec<ItemEntry>> {
        let steps = self
            .search_home(&self.select_entries())
            .then("AND item > ''")
            .and_if("item = ?", item)
            .and("key IN ?", trust.ids())
            .then("ORDER BY sequence + 0");
        let entries = self.rows(&steps)?.into_iter().map(|row| {
            Ok(ItemEntry {
                record: row.open(trust)?,
                digest: row.signed.digest(),
            })
        });
        entries.collect()
    }

    /// An item's last step that was not a refusal, whoever took it.
    pub fn last_step(&self, item: &str) -> Result<Option<StepKind>> {
        let query = self
            .search_home("SELECT step FROM entries")
            .and("item = ?", item)
            .then("AND step != 'refuse' ORDER BY sequence + 0 DESC LIMIT 1");
        let step = self.query(&query)?.pop();
        Ok(step.and_then(|mut step| step.text().parse().ok()))
    }
}

/// Spelled out, since some indexes are of one kind alone.
pub(super) fn of_kind<P: Predicate>() -> Query {
    Query::new(format!("AND kind = '{}'", P::TYPE))
}
