#!/bin/sh
# Prints 1 + 2 + ... + $1.
# TODO: check the bound.
total=0 next=1
while [ "$next" -lt "$1" ]; do
    total=$((total + next)) next=$((next + 1))
done
echo "$total"
