-- From format 2 to 3, which takes skipped checks and tasks. It is done as the upgrade to 2 is.
PRAGMA writable_schema = ON;
UPDATE sqlite_schema SET sql = replace(sql, ' ELSE 0 END)', char(10) ||
    '        WHEN ''urn:donegate:task:v1'' THEN path IS NOT NULL AND coalesce(tick, verdict, item, step) IS NULL ELSE 0 END)')
WHERE name = 'entries';
UPDATE sqlite_schema SET sql = replace(sql, '''not-run'')', '''not-run'', ''skipped'')')
WHERE name = 'results';
UPDATE sqlite_schema SET sql = replace(sql, 'AND required) IS NOT 1', 'AND required AND status != ''skipped'') IS NOT 1')
WHERE name = 'entries_chain';
PRAGMA writable_schema = RESET;
CREATE INDEX tasks_by_path ON entries (path) WHERE kind = 'urn:donegate:task:v1';
PRAGMA user_version = 3;
