#!/bin/sh
# A SKILL.md's contract, held against the log of a turn.
# shellcheck source=examples/lib.sh
. "$(dirname "$0")/../lib.sh"
say "The mistake: the agent saw a URL in search results, and cited it unread"
expect 1 donegate check --var log=skimmed.jsonl

say "This time it fetched the page"
expect 0 donegate check --var log=read.jsonl
