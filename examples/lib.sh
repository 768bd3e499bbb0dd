# shellcheck shell=sh
# What the examples' scripts share. Each works on a copy of its `project` folder,
# with a state folder of its own, and needs `donegate` on PATH.
set -eu
example=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
cleanup=:
trap 'eval "$cleanup"; rm -rf "$scratch"' EXIT
export DONEGATE_HOME="${DONEGATE_EXAMPLE_HOME:-$scratch/state}"
export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=example GIT_COMMITTER_NAME=example EMAIL=example@example.invalid
cp -R "$example/project" "$scratch/project"
cd "$scratch/project"

say() {
    printf '\n## %s\n\n' "$1"
}

# expect CODE COMMAND...: runs the command, and stops the script unless it exits with CODE.
expect() {
    wanted=$1
    shift
    printf '$ %s\n' "$*"
    "$@" && code=0 || code=$?
    [ "$code" = "$wanted" ] || { echo "expected exit $wanted, got $code" >&2; exit 1; }
}

# edit SCRIPT FILE: sed in place, on any system.
edit() {
    sed "$1" "$2" > "$scratch/edited"
    cat "$scratch/edited" > "$2"
}

# Makes the project a git repository, with one commit that is on a remote.
start_repository() {
    git init --quiet --bare "$scratch/remote.git"
    git init --quiet --initial-branch=main
    git remote add origin "$scratch/remote.git"
    git add .
    git commit --quiet --message=Start
    git push --quiet origin main
}

at_exit() {
    cleanup="$1; $cleanup"
}

# Serves the folder $scratch/site on loopback, at $site. Needs python3.
start_site() {
    mkdir "$scratch/site"
    python3 -u -m http.server 0 --bind 127.0.0.1 --directory "$scratch/site" > "$scratch/site.log" 2>&1 &
    server=$!
    at_exit "kill $server"
    until grep -qs port "$scratch/site.log"; do kill -0 "$server" || exit 1; sleep 0.1; done
    # shellcheck disable=SC2034 # It is for the caller.
    site=http://127.0.0.1:$(sed -n 's/.* port \([0-9]*\) .*/\1/p' "$scratch/site.log")
}
