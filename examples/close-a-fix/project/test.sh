#!/bin/sh
check() {
    got=$(sh total.sh "$1")
    [ "$got" = "$2" ] || { echo "total $1: expected $2, got $got"; exit 1; }
}
check 0 0
