#!/bin/sh
# Every quote in a digest is in something that was read.
# shellcheck source=examples/lib.sh
. "$(dirname "$0")/../lib.sh"
say "The mistake: one quote of three is tidier than its source"
expect 1 donegate check

say "With the words that the source has"
edit 's/never lose a write/rarely lose a write/' digest.md
expect 0 donegate check
