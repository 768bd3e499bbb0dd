#!/bin/sh
# An agent checks its own chore: rename a setting, back it up, store it and push it. Needs sqlite3.
# shellcheck source=examples/lib.sh
. "$(dirname "$0")/../lib.sh"
start_repository
sqlite3 memory.db "CREATE TABLE events (kind TEXT, key TEXT)"

say "The mistake: a plausible subset. The edit is made and stored, and that is all"
edit 's/old_host/host/' config.json
sqlite3 memory.db "INSERT INTO events VALUES ('db_store', 'config')"
expect 1 donegate check

say "The rest of it. The advisory check still fails, and leaves the verdict alone"
edit 's/old_host/host/' start.sh
cp config.json config.backup.json
sqlite3 memory.db "INSERT INTO events VALUES ('db_store_verified', 'config')"
git add .
git commit --quiet --message="Rename the setting"
git push --quiet origin main
expect 0 donegate check

say "An edit afterwards makes that verdict stale"
edit 's/db/DB/' config.json
expect 1 donegate status
