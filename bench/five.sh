#!/bin/sh
# The publish example's five checks, with the usual tools. $1 is the site.
set -e
jq -e '.title | length > 0' content/hello.json
xmllint --noout content/hello.svg
[ "$(sqlite3 site.db "SELECT body = CAST(readfile('content/hello.md') AS TEXT) FROM posts WHERE slug = 'hello'")" = 1 ]
[ "$(git ls-remote origin refs/heads/main | cut -f1)" = "$(git rev-parse HEAD)" ]
curl --fail --silent --head "$1/blog/hello"
