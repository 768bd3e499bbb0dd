#!/bin/sh
# A fix is closed by someone other than its author, on a test that fails without it.
# shellcheck source=examples/lib.sh
. "$(dirname "$0")/../lib.sh"
start_repository
git tag before-fix
expect 0 donegate item open BUG-7 --title "The total leaves out the last number"

say "The mistake: a test that passes with or without the fix"
edit 's/-lt/-le/; /TODO/d' total.sh
expect 0 donegate item resolve BUG-7 --as fixer --root-cause "The loop stopped one short"
expect 1 donegate item close BUG-7 --as verifier

say "Now the test catches the fault, but the fixer cannot close the item"
echo 'check 3 6' >> test.sh
expect 1 donegate item close BUG-7 --as fixer

say "A second identity can"
expect 0 donegate item close BUG-7 --as verifier
expect 0 donegate item show BUG-7
