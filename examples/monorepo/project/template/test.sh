# shellcheck shell=sh disable=SC1091
. ./price.sh
[ "$(price 2 3)" = 6 ] || { echo "expected 6, got $(price 2 3)"; exit 1; }
