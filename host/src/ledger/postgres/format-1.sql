-- The ledger on PostgreSQL, format 1. Its rules are those of ../sqlite/schema.sql, for each chain.
--
-- A writer gives a row's place, signature and statement. A trigger works the other columns out from
-- that statement, so they cannot say anything else. Signatures are for `donegate ledger verify`.

CREATE TABLE donegate_format (version bigint NOT NULL);
INSERT INTO donegate_format VALUES (1);

-- Machines write to chain 0 directly. Each of the others is a copy of one machine's own.
CREATE TABLE chains (id bigint PRIMARY KEY, name text NOT NULL UNIQUE);
INSERT INTO chains VALUES (0, 'shared');

CREATE TABLE entries (
    chain bigint NOT NULL REFERENCES chains,
    sequence bigint NOT NULL,
    signature bytea NOT NULL,
    statement text NOT NULL,
    digest text NOT NULL,
    kind text COLLATE "C" NOT NULL,
    time text NOT NULL,
    signer text COLLATE "C" NOT NULL CHECK (signer ~ '^[a-z0-9][a-z0-9._@-]*$'),
    key text COLLATE "C" NOT NULL CHECK (length(key) = 64 AND key !~ '[^0-9a-f]'),
    host text COLLATE "C",
    path text COLLATE "C",
    root text COLLATE "C",
    repository text COLLATE "C",
    folder text,
    tick text COLLATE "C",
    verdict text,
    item text COLLATE "C",
    step text,
    PRIMARY KEY (chain, sequence),
    CHECK (CASE kind
        WHEN 'urn:donegate:verdict:v1' THEN tick IS NOT NULL AND item IS NULL AND step IS NULL
            AND coalesce(verdict, '') IN ('done', 'not-done', 'blocked')
        WHEN 'urn:donegate:approval:v1' THEN root IS NOT NULL AND coalesce(tick, verdict, item, step) IS NULL
        WHEN 'urn:donegate:item:v1' THEN trim(coalesce(item, '')) != '' AND coalesce(tick, verdict) IS NULL
            AND coalesce(step, '') IN ('open', 'resolve', 'close', 'refuse')
        WHEN 'urn:donegate:event:v1' THEN path IS NOT NULL AND coalesce(tick, verdict, item, step) IS NULL
        WHEN 'urn:donegate:task:v1' THEN path IS NOT NULL AND coalesce(tick, verdict, item, step) IS NULL
        ELSE false END)
);
CREATE UNIQUE INDEX ticks_by_id ON entries (tick) WHERE tick IS NOT NULL;
-- A plan that is made while the table is small is kept as it grows, so each query must leave the planner
-- only its own index. `chain + 0` rules the primary key out, and these two in.
CREATE INDEX entries_by_key ON entries (path, kind, key, sequence) WHERE chain + 0 = 0 AND path IS NOT NULL;
CREATE INDEX entries_by_host ON entries (path, kind, host, sequence) WHERE chain + 0 = 0 AND path IS NOT NULL;
CREATE INDEX approvals_by_root ON entries (root) WHERE kind = 'urn:donegate:approval:v1';
CREATE INDEX approvals_by_place ON entries (repository) WHERE kind = 'urn:donegate:approval:v1';
CREATE INDEX steps_by_item ON entries (item) WHERE item IS NOT NULL;
CREATE INDEX tasks_by_path ON entries (path) WHERE kind = 'urn:donegate:task:v1';

-- A tick's results go in first, and its entry seals them.
CREATE TABLE results (
    chain bigint NOT NULL,
    sequence bigint NOT NULL,
    position bigint NOT NULL,
    signature bytea NOT NULL,
    statement text NOT NULL,
    digest text NOT NULL,
    tick text NOT NULL,
    name text NOT NULL,
    required boolean NOT NULL,
    status text NOT NULL CHECK (status IN ('pass', 'fail', 'blocked', 'not-run', 'skipped')),
    PRIMARY KEY (chain, sequence, position),
    FOREIGN KEY (chain, sequence) REFERENCES entries DEFERRABLE INITIALLY DEFERRED
);

-- Evidence, by the digest of its JSON. The server compresses it.
CREATE TABLE evidence (
    digest text COLLATE "C" PRIMARY KEY,
    body bytea NOT NULL,
    CHECK (digest = encode(sha256(body), 'hex'))
);

-- jsonb has no place for a NUL, which an option or a variable may hold.
CREATE FUNCTION parsed(statement text) RETURNS jsonb LANGUAGE sql IMMUTABLE
AS $$ SELECT replace(statement, '\u0000', '\ufffd')::jsonb $$;

CREATE FUNCTION digest_of(statement text) RETURNS text LANGUAGE sql STABLE
AS $$ SELECT encode(sha256(convert_to(statement, 'UTF8')), 'hex') $$;

CREATE FUNCTION worked_out(entry entries, statement jsonb) RETURNS entries LANGUAGE plpgsql STABLE AS $$
DECLARE
    said jsonb := statement -> 'predicate';
BEGIN
    entry.digest := digest_of(entry.statement);
    entry.kind := statement ->> 'predicateType';
    entry.time := said ->> 'time';
    entry.signer := said #>> '{signer,name}';
    entry.key := said #>> '{signer,key}';
    entry.host := said #>> '{origin,host}';
    entry.path := said #>> '{contract,path}';
    entry.root := said ->> 'root';
    entry.repository := said #>> '{place,repository}';
    entry.folder := said #>> '{place,folder}';
    entry.tick := said ->> 'tick';
    entry.verdict := said ->> 'verdict';
    entry.item := said ->> 'item';
    entry.step := said ->> 'step';
    RETURN entry;
END $$;

CREATE FUNCTION stays() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'the ledger is append-only';
END $$;
CREATE TRIGGER chains_stay BEFORE UPDATE OR DELETE OR TRUNCATE ON chains EXECUTE FUNCTION stays();
CREATE TRIGGER entries_stay BEFORE UPDATE OR DELETE OR TRUNCATE ON entries EXECUTE FUNCTION stays();
CREATE TRIGGER results_stay BEFORE UPDATE OR DELETE OR TRUNCATE ON results EXECUTE FUNCTION stays();
CREATE TRIGGER evidence_stays BEFORE UPDATE OR DELETE OR TRUNCATE ON evidence EXECUTE FUNCTION stays();

-- One writer at a time, until its transaction ends. The rules below count on that.
CREATE FUNCTION lock_ledger() RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM pg_advisory_xact_lock('entries'::regclass::oid::bigint);
END $$;

CREATE FUNCTION takes_turns() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    -- With an older snapshot, the rules would not see what the last writer added.
    IF current_setting('transaction_isolation') != 'read committed' THEN
        RAISE 'the ledger takes writes only under READ COMMITTED';
    END IF;
    PERFORM lock_ledger();
    RETURN NULL;
END $$;
CREATE TRIGGER entries_take_turns BEFORE INSERT ON entries EXECUTE FUNCTION takes_turns();
CREATE TRIGGER results_take_turns BEFORE INSERT ON results EXECUTE FUNCTION takes_turns();

CREATE FUNCTION result_is_new() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    said jsonb := parsed(NEW.statement) -> 'predicate';
BEGIN
    IF EXISTS (SELECT FROM entries WHERE chain = NEW.chain AND sequence = NEW.sequence) THEN
        RAISE 'a result belongs to the next entry, and comes once';
    END IF;
    NEW.digest := digest_of(NEW.statement);
    NEW.tick := said ->> 'tick';
    NEW.name := said ->> 'name';
    NEW.required := said -> 'required';
    NEW.status := said ->> 'status';
    RETURN NEW;
END $$;
CREATE TRIGGER results_are_new BEFORE INSERT ON results FOR EACH ROW EXECUTE FUNCTION result_is_new();

CREATE FUNCTION entry_follows() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    whole jsonb := parsed(NEW.statement);
    said jsonb := whole -> 'predicate';
    head record;
    own record;
BEGIN
    NEW := worked_out(NEW, whole);
    SELECT sequence, digest INTO head FROM entries WHERE chain = NEW.chain ORDER BY sequence DESC LIMIT 1;
    IF NEW.sequence IS DISTINCT FROM coalesce(head.sequence, 0) + 1
        OR said -> 'sequence' IS DISTINCT FROM to_jsonb(NEW.sequence)
        OR said ->> 'previous' IS DISTINCT FROM head.digest
        OR EXISTS (SELECT FROM entries WHERE tick = NEW.tick) THEN
        RAISE 'an entry goes at the end of the chain, and comes once';
    END IF;

    SELECT bool_and((tick = NEW.tick AND digest = listed ->> 'result' AND name = listed ->> 'name'
            AND to_jsonb(required) = listed -> 'required') IS TRUE) AS are_listed,
        bool_and(status = 'pass') FILTER (WHERE required AND status != 'skipped') AS pass
    INTO own
    FROM (SELECT position, tick, digest, name, required, status FROM results
        WHERE chain = NEW.chain AND sequence = NEW.sequence) AS stored
    FULL JOIN jsonb_array_elements(said -> 'checks') WITH ORDINALITY AS checks (listed, number)
        ON position = number - 1;
    IF own.are_listed IS FALSE THEN
        RAISE 'an entry lists exactly its own results';
    ELSIF NEW.verdict = 'done' AND own.pass IS NOT TRUE THEN
        RAISE 'done needs a pass from this tick for every required check';
    END IF;

    IF NEW.step IN ('open', 'resolve', 'close') THEN
        PERFORM check_order(NEW);
    END IF;
    IF NEW.step = 'close' THEN
        PERFORM check_closure(NEW, said ->> 'proof');
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER entries_chain BEFORE INSERT ON entries FOR EACH ROW EXECUTE FUNCTION entry_follows();

CREATE FUNCTION check_order(entry entries) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    last text := (SELECT step FROM entries WHERE chain + 0 = entry.chain AND item = entry.item AND step != 'refuse'
        ORDER BY sequence DESC LIMIT 1);
BEGIN
    IF entry.step = 'open' THEN
        IF last IS NOT NULL THEN
            RAISE 'an item with this id exists; choose another';
        END IF;
    ELSIF last IS NULL THEN
        RAISE 'there is no such item; open it first';
    ELSIF last = 'close' THEN
        RAISE 'the item is closed';
    ELSIF entry.step = 'close' AND last = 'open' THEN
        RAISE 'the item has no fixer; resolve it first';
    END IF;
END $$;

CREATE FUNCTION check_closure(entry entries, proof_id text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    opened entries;
    fix entries;
    proof entries;
BEGIN
    IF EXISTS (SELECT FROM entries WHERE chain + 0 = entry.chain AND item = entry.item AND step = 'resolve'
        AND (signer = entry.signer OR key = entry.key)) THEN
        RAISE 'a fixer cannot verify the fix; close it as someone with another name and another key';
    END IF;
    SELECT * INTO opened FROM entries WHERE chain + 0 = entry.chain AND item = entry.item AND step = 'open';
    SELECT * INTO fix FROM entries WHERE chain + 0 = entry.chain AND item = entry.item AND step = 'resolve'
    ORDER BY sequence DESC LIMIT 1;
    SELECT * INTO proof FROM entries WHERE chain + 0 = entry.chain AND tick = proof_id;

    -- The tick's nonce is the digest of the last resolve, so it began after the fix.
    IF (proof.signer = entry.signer AND proof.key = entry.key AND proof.sequence > fix.sequence
        AND parsed(proof.statement) #>> '{predicate,nonce}' = fix.digest) IS NOT TRUE THEN
        RAISE 'closing needs a tick by the verifier that began after the fix';
    ELSIF proof.path IS DISTINCT FROM opened.path OR parsed(proof.statement) #> '{predicate,contract,sha256}'
        IS DISTINCT FROM parsed(opened.statement) #> '{predicate,contract,sha256}' THEN
        RAISE 'closing needs a tick of the contract that the item pins';
    ELSIF proof.verdict != 'done' THEN
        RAISE 'closing needs a verdict of done';
    ELSIF NOT EXISTS (
        SELECT FROM results WHERE chain = proof.chain AND sequence = proof.sequence AND required AND status = 'pass'
            AND parsed(statement) #> '{predicate,probe,builtin}' = 'true'
            AND parsed(statement) #>> '{predicate,probe,name}' IN ('command', 'tests', 'red-green')) THEN
        RAISE 'closing needs TEST or REPRO evidence: a required command, tests or red-green check';
    END IF;
END $$;
