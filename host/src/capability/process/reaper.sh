#!/bin/sh
# Waits for its standard input to close, which it does when the host is done
# with a command or dies. Then it ends every process of that command, and
# removes the scratch folder.
#
# $1 is a mark in the command's environment, $2 the folder, and the first line
# of input the command's process group.
trap '' HUP INT TERM
read -r group
read -r _

# A process is stopped before its children are listed, so that it starts no more.
end_tree() {
    kill -s STOP "$1" || return
    # shellcheck disable=SC2013 # The files hold words, not lines.
    for child in $(cat /proc/"$1"/task/*/children); do
        end_tree "$child"
    done
    kill -s KILL "$1"
}

# On Linux the mark finds those that left the group, as a daemon does.
for _ in 1 2 3 4 5; do
    marked=$(grep -lF "$1" /proc/[0-9]*/environ)
    for file in $marked; do
        file=${file%/environ}
        end_tree "${file#/proc/}"
    done
    [ -z "$group" ] || kill -s KILL -- "-$group"
    [ -n "$marked" ] || break
done

[ ! -d "$2" ] || rm -rf -- "$2" || { chmod -R u+rwX -- "$2" && rm -rf -- "$2"; }
