#!/bin/sh
# A release: version, changelog, tests, tag and what is deployed. Needs python3, for a loopback site.
# shellcheck source=examples/lib.sh
. "$(dirname "$0")/../lib.sh"
start_repository
start_site
cp package.json "$scratch/site/version.json"

say "The mistake: the branch is pushed but the tag is not, and the site has the old version"
edit 's/1.9.0/2.0.0/' package.json
printf '\n## 2.0.0\n\nAdds exports.\n' >> CHANGELOG.md
git commit --quiet --all --message="Release 2.0.0"
git tag --annotate v2.0.0 --message=2.0.0
git push --quiet origin main
expect 1 donegate check --var version=2.0.0 --var site="$site"

say "Tag pushed and site deployed. A later stage believes only the receipt"
git push --quiet origin v2.0.0
cp package.json "$scratch/site/version.json"
expect 0 donegate check --var version=2.0.0 --var site="$site" --nonce job-41 --receipt ../receipt.jsonl
expect 0 donegate verify ../receipt.jsonl --contract done.toml --var version=2.0.0 --nonce job-41 --max-age 5m
