#!/bin/sh
# Twelve packages with shared checks and one verdict, and a task for an agent.
# shellcheck source=examples/lib.sh
. "$(dirname "$0")/../lib.sh"
mkdir packages
for name in admin api auth billing cart catalog docs mail orders search ui worker; do
    cp -R template "packages/$name"
    echo "{\"name\": \"$name\", \"version\": \"1.0.0\"}" > "packages/$name/package.json"
done
rm -r template
start_repository
donegate approve --yes > /dev/null

say "With no task, an agent that does nothing is done"
expect 0 donegate check --approved

say "A person starts one, and it no longer is"
expect 0 donegate task start discount.toml --yes
expect 1 donegate check --approved

say "The mistake: a tenth off everything meets the task, and breaks the cart's own test"
edit 's|\* .2|& * 9 / 10|' packages/cart/price.sh
expect 1 donegate check --approved

say "Done, which ends the task. Only the cart's tests have run, and the bundle replays"
edit "s|\* 9 / 10|* (10 - (\$1 >= 10)) / 10|" packages/cart/price.sh
expect 0 donegate check --approved --bundle ../tick.bundle
expect 0 donegate task list
expect 0 donegate replay ../tick.bundle
