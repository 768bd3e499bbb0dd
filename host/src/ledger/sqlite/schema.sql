-- The ledger, format 3.
--
-- A row holds a signed statement, and its other columns are worked out from that
-- statement, so they cannot say anything else. The triggers keep the rules that
-- SQL can keep. Digests and signatures are for `donegate ledger verify`.
PRAGMA application_id = 1684955508;
PRAGMA user_version = 3;

-- The chain: ticks, approvals, events, and the steps of items and of tasks.
CREATE TABLE entries (
    sequence INTEGER PRIMARY KEY,
    digest TEXT NOT NULL,
    signature BLOB NOT NULL,
    kind TEXT NOT NULL AS (json_extract(statement, '$.predicateType')) STORED,
    previous TEXT AS (json_extract(statement, '$.predicate.previous')) STORED,
    time TEXT NOT NULL AS (json_extract(statement, '$.predicate.time')) STORED,
    signer TEXT NOT NULL AS (json_extract(statement, '$.predicate.signer.name')) STORED
        CHECK (signer GLOB '[a-z0-9]*' AND signer NOT GLOB '*[^a-z0-9._@-]*'),
    key TEXT NOT NULL AS (json_extract(statement, '$.predicate.signer.key')) STORED
        CHECK (length(key) = 64 AND key NOT GLOB '*[^0-9a-f]*'),
    contract TEXT AS (json_extract(statement, '$.predicate.contract.name')) STORED,
    path TEXT AS (json_extract(statement, '$.predicate.contract.path')) STORED,
    root TEXT AS (json_extract(statement, '$.predicate.root')) STORED,
    tick TEXT AS (json_extract(statement, '$.predicate.tick')) STORED,
    verdict TEXT AS (json_extract(statement, '$.predicate.verdict')) STORED,
    item TEXT AS (json_extract(statement, '$.predicate.item')) STORED,
    step TEXT AS (json_extract(statement, '$.predicate.step')) STORED,
    statement TEXT NOT NULL,
    CHECK (CASE kind
        WHEN 'urn:donegate:verdict:v1' THEN tick IS NOT NULL AND item IS NULL AND step IS NULL
            AND coalesce(verdict, '') IN ('done', 'not-done', 'blocked')
        WHEN 'urn:donegate:approval:v1' THEN root IS NOT NULL AND coalesce(tick, verdict, item, step) IS NULL
        WHEN 'urn:donegate:item:v1' THEN trim(coalesce(item, '')) != '' AND coalesce(tick, verdict) IS NULL
            AND coalesce(step, '') IN ('open', 'resolve', 'close', 'refuse')
        WHEN 'urn:donegate:event:v1' THEN path IS NOT NULL AND coalesce(tick, verdict, item, step) IS NULL
        WHEN 'urn:donegate:task:v1' THEN path IS NOT NULL AND coalesce(tick, verdict, item, step) IS NULL ELSE 0 END)
);
CREATE UNIQUE INDEX ticks_by_id ON entries (tick) WHERE tick IS NOT NULL;
CREATE INDEX ticks_by_path ON entries (path) WHERE tick IS NOT NULL;
CREATE INDEX approvals_by_root ON entries (root) WHERE kind = 'urn:donegate:approval:v1';
CREATE INDEX steps_by_item ON entries (item) WHERE item IS NOT NULL;
CREATE INDEX events_by_path ON entries (path) WHERE kind = 'urn:donegate:event:v1';
CREATE INDEX tasks_by_path ON entries (path) WHERE kind = 'urn:donegate:task:v1';

-- A tick's results go in first, and its entry seals them.
CREATE TABLE results (
    sequence INTEGER NOT NULL REFERENCES entries DEFERRABLE INITIALLY DEFERRED,
    position INTEGER NOT NULL,
    digest TEXT NOT NULL,
    signature BLOB NOT NULL,
    tick TEXT NOT NULL AS (json_extract(statement, '$.predicate.tick')) STORED,
    name TEXT NOT NULL AS (json_extract(statement, '$.predicate.name')) STORED,
    required INTEGER NOT NULL AS (json_extract(statement, '$.predicate.required')) STORED CHECK (required IN (0, 1)),
    status TEXT NOT NULL AS (json_extract(statement, '$.predicate.status')) STORED
        CHECK (status IN ('pass', 'fail', 'blocked', 'not-run', 'skipped')),
    statement TEXT NOT NULL,
    UNIQUE (sequence, position)
);

-- Evidence, by the digest of its JSON. A body that starts with 1F8B is gzipped. One that starts
-- with 00 goes on with the digests of its parts, 32 bytes each, which are rows like any other.
CREATE TABLE evidence (digest TEXT NOT NULL UNIQUE, body BLOB NOT NULL);

CREATE TRIGGER entries_stay BEFORE UPDATE ON entries BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER entries_remain BEFORE DELETE ON entries BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER results_stay BEFORE UPDATE ON results BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER results_remain BEFORE DELETE ON results BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER evidence_stays BEFORE UPDATE ON evidence BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER evidence_remains BEFORE DELETE ON evidence BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;

-- REPLACE deletes without firing a trigger, so each insert refuses a clash itself.
CREATE TRIGGER evidence_is_new BEFORE INSERT ON evidence BEGIN
    SELECT RAISE(ABORT, 'the ledger is append-only')
    WHERE EXISTS (SELECT 1 FROM evidence WHERE digest = NEW.digest OR rowid = NEW.rowid);
END;

CREATE TRIGGER results_are_new BEFORE INSERT ON results BEGIN
    SELECT RAISE(ABORT, 'a result belongs to the next entry, and comes once')
    WHERE NEW.sequence IS NOT (SELECT coalesce(max(sequence), 0) + 1 FROM entries)
       OR EXISTS (SELECT 1 FROM results WHERE sequence = NEW.sequence AND position = NEW.position OR rowid = NEW.rowid);
END;

CREATE TRIGGER entries_chain BEFORE INSERT ON entries BEGIN
    SELECT RAISE(ABORT, 'an entry goes at the end of the chain, and comes once')
    WHERE NEW.sequence IS NOT (SELECT coalesce(max(sequence), 0) + 1 FROM entries)
       OR NEW.sequence IS NOT json_extract(NEW.statement, '$.predicate.sequence')
       OR NEW.previous IS NOT (SELECT digest FROM entries WHERE sequence = NEW.sequence - 1)
       OR EXISTS (SELECT 1 FROM entries WHERE tick = NEW.tick);
    SELECT RAISE(ABORT, 'an entry lists exactly its own results')
    WHERE (SELECT count(*) FROM results WHERE sequence = NEW.sequence)
            != coalesce(json_array_length(NEW.statement, '$.predicate.checks'), 0)
       OR EXISTS (
            SELECT 1 FROM json_each(NEW.statement, '$.predicate.checks') AS listed
            WHERE NOT EXISTS (
                SELECT 1 FROM results
                WHERE sequence = NEW.sequence AND position = listed.key AND tick = NEW.tick
                  AND digest = json_extract(listed.value, '$.result')
                  AND name = json_extract(listed.value, '$.name')
                  AND required = json_extract(listed.value, '$.required')));
    SELECT RAISE(ABORT, 'done needs a pass from this tick for every required check')
    WHERE NEW.verdict = 'done'
      AND (SELECT min(status = 'pass') FROM results WHERE sequence = NEW.sequence AND required AND status != 'skipped') IS NOT 1;
END;

CREATE TRIGGER items_go_in_order BEFORE INSERT ON entries WHEN NEW.step IN ('open', 'resolve', 'close') BEGIN
    SELECT CASE
        WHEN NEW.step = 'open' THEN iif(last IS NULL, NULL, RAISE(ABORT, 'an item with this id exists; choose another'))
        WHEN last IS NULL THEN RAISE(ABORT, 'there is no such item; open it first')
        WHEN last = 'close' THEN RAISE(ABORT, 'the item is closed')
        WHEN NEW.step = 'close' AND last = 'open' THEN RAISE(ABORT, 'the item has no fixer; resolve it first')
        WHEN NEW.step = 'close' AND EXISTS (
            SELECT 1 FROM entries WHERE item = NEW.item AND step = 'resolve' AND (signer = NEW.signer OR key = NEW.key))
            THEN RAISE(ABORT, 'a fixer cannot verify the fix; close it as someone with another name and another key')
    END
    FROM (SELECT (SELECT step FROM entries WHERE item = NEW.item AND step != 'refuse' ORDER BY sequence DESC) AS last);

    -- The tick's nonce is the digest of the last resolve, so it began after the fix.
    SELECT CASE
        WHEN proof.sequence IS NULL OR proof.signer != NEW.signer OR proof.key != NEW.key
            OR json_extract(proof.statement, '$.predicate.nonce') IS NOT
                (SELECT digest FROM entries WHERE item = NEW.item AND step = 'resolve' ORDER BY sequence DESC)
            OR proof.sequence < (SELECT max(sequence) FROM entries WHERE item = NEW.item AND step = 'resolve')
            THEN RAISE(ABORT, 'closing needs a tick by the verifier that began after the fix')
        WHEN proof.path IS NOT opened.path OR json_extract(proof.statement, '$.predicate.contract.sha256')
            IS NOT json_extract(opened.statement, '$.predicate.contract.sha256')
            THEN RAISE(ABORT, 'closing needs a tick of the contract that the item pins')
        WHEN proof.verdict != 'done' THEN RAISE(ABORT, 'closing needs a verdict of done')
        WHEN NOT EXISTS (
            SELECT 1 FROM results WHERE sequence = proof.sequence AND required AND status = 'pass'
              AND json_extract(statement, '$.predicate.probe.builtin')
              AND json_extract(statement, '$.predicate.probe.name') IN ('command', 'tests', 'red-green'))
            THEN RAISE(ABORT, 'closing needs TEST or REPRO evidence: a required command, tests or red-green check')
    END
    FROM entries AS opened LEFT JOIN entries AS proof ON proof.tick = json_extract(NEW.statement, '$.predicate.proof')
    WHERE NEW.step = 'close' AND opened.item = NEW.item AND opened.step = 'open';
END;
