-- From format 1 to 2, which takes events, and a `tests` check as evidence for closing an item.
--
-- Both changes only loosen a rule, so no row is touched. For that, SQLite's manual has
-- the schema's text edited in place. Making the index tells other connections to reread it.
PRAGMA writable_schema = ON;
UPDATE sqlite_schema SET sql = replace(sql, 'ELSE 0 END)',
    'WHEN ''urn:donegate:event:v1'' THEN path IS NOT NULL AND coalesce(tick, verdict, item, step) IS NULL ELSE 0 END)')
WHERE name = 'entries';
UPDATE sqlite_schema SET sql = replace(replace(sql, '''command'', ', '''command'', ''tests'', '), 'command or', 'command, tests or')
WHERE name = 'items_go_in_order';
PRAGMA writable_schema = RESET;
CREATE INDEX events_by_path ON entries (path) WHERE kind = 'urn:donegate:event:v1';
PRAGMA user_version = 2;
