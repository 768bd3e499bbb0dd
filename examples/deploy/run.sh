#!/bin/sh
# A deploy, with no command among its checks. Needs python3, for a loopback site, and PostgreSQL.
# shellcheck source=examples/lib.sh
. "$(dirname "$0")/../lib.sh"
start_repository
start_site
# shellcheck source=examples/deploy/postgres.sh
. "$example/postgres.sh"
sql 'CREATE TABLE deploys (id serial, sha text, state text); GRANT SELECT ON deploys TO gate'
export CI_TOKEN=not-a-real-token
mkdir "$scratch/site/status" "$scratch/site/blog" dist

ci_says() {
    echo "{\"state\": \"$1\"}" > "$scratch/site/status/$(git rev-parse HEAD).json"
}

deploy() {
    tar -czf dist/site.tar.gz content
    cp content/* "$scratch/site/blog"
    id=$(sql "INSERT INTO deploys (sha, state) VALUES ('$(git rev-parse HEAD)', 'starting') RETURNING id")
    echo "{\"sha\": \"$(git rev-parse HEAD)\", \"deploy\": $id}" > "$scratch/site/version.json"
    pages=$(for post in content/*; do echo "<url><loc>$site/blog/${post#content/}</loc></url>"; done)
    echo "<urlset>$pages</urlset>" > "$scratch/site/sitemap.xml"
}

deploy
set -- --deny run --var site="$site" --var ci="$site"

say "A branch with a new post. CI has failed for good, so there is no wait"
git checkout --quiet -b autumn
echo '<h1>Autumn</h1>' > content/autumn.html
git add content
git commit --quiet --message="Add a post"
ci_says failure
expect 1 donegate check "$@"

say "The mistake: CI passes and the site is deployed, but its row never went live"
ci_says success
deploy
expect 1 donegate check "$@"

say "Done. The receipt names the commit and the archive, and the bundle replays offline"
sql "UPDATE deploys SET state = 'live'"
expect 0 donegate check "$@" --receipt ../receipt.jsonl --bundle ../tick.bundle
expect 0 donegate verify ../receipt.jsonl --commit "$(git rev-parse HEAD)" --subject dist/site.tar.gz
expect 0 donegate replay ../tick.bundle
