-- The index, on either store. It is no record: all of it is worked out from the chains, and
-- `donegate ledger reindex` does that again. No verdict rests on it.

-- How far each chain is in the index. A writer that knows of no index leaves it behind.
CREATE TABLE indexed (
    chain BIGINT PRIMARY KEY,
    sequence BIGINT NOT NULL,
    digest TEXT NOT NULL,
    rank BIGINT NOT NULL
);

-- A row for each tick and event. Times are in microseconds. `rank` is the time too, but for a
-- clock that is wrong: it orders the entries of all chains, and never reorders those of one.
CREATE TABLE facts (
    rank BIGINT NOT NULL,
    chain BIGINT NOT NULL,
    sequence BIGINT NOT NULL,
    time BIGINT NOT NULL,
    kind TEXT NOT NULL,
    -- The contract's own. `contract` is what it is called in all clones.
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    conversation TEXT NOT NULL,
    -- What it adds to the tallies, as JSON.
    counts TEXT NOT NULL,
    key TEXT NOT NULL,
    signer TEXT NOT NULL,
    repository TEXT NOT NULL,
    host TEXT NOT NULL,
    harness TEXT NOT NULL,
    contract TEXT NOT NULL,
    PRIMARY KEY (rank, chain)
);
CREATE INDEX facts_by_time ON facts (time);
CREATE INDEX facts_by_kind ON facts (kind, rank, chain);
CREATE INDEX facts_by_name ON facts (name, rank, chain);
CREATE INDEX facts_by_path ON facts (path, rank, chain);
CREATE INDEX facts_by_conversation ON facts (conversation, rank, chain);
CREATE INDEX facts_by_signer ON facts (signer, rank, chain);
CREATE INDEX facts_by_repository ON facts (repository, rank, chain);
CREATE INDEX facts_by_host ON facts (host, rank, chain);
CREATE INDEX facts_by_harness ON facts (harness, rank, chain);
CREATE INDEX facts_by_contract ON facts (contract, rank, chain);

-- What only some entries have, or have several of, such as an unmet check.
CREATE TABLE terms (
    term TEXT NOT NULL,
    rank BIGINT NOT NULL,
    chain BIGINT NOT NULL,
    PRIMARY KEY (term, rank, chain)
);

-- Counts for each hour, for each day, and with a `span` of 0 for all time. `id` stands for the
-- columns after `seconds`. Trust is by `key`, as they are read, so it can change.
CREATE TABLE tallies (
    span BIGINT NOT NULL,
    start BIGINT NOT NULL,
    id TEXT NOT NULL,
    count BIGINT NOT NULL,
    seconds BIGINT NOT NULL,
    measure TEXT NOT NULL,
    subject TEXT NOT NULL,
    key TEXT NOT NULL,
    signer TEXT NOT NULL,
    repository TEXT NOT NULL,
    host TEXT NOT NULL,
    harness TEXT NOT NULL,
    contract TEXT NOT NULL,
    PRIMARY KEY (span, start, id)
);

-- Each conversation whose work is not done yet: since when, what a person must do, and the entry
-- that says so. `place` stands for the checkout and its branch, until someone has finished there.
CREATE TABLE unfinished (
    id TEXT PRIMARY KEY,
    place TEXT NOT NULL,
    since BIGINT NOT NULL,
    need TEXT NOT NULL,
    rank BIGINT NOT NULL,
    chain BIGINT NOT NULL
);
CREATE INDEX unfinished_by_place ON unfinished (place);
CREATE INDEX unfinished_by_need ON unfinished (need, rank, chain);
