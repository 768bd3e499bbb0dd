# shellcheck shell=sh disable=SC2154 # lib.sh sets $scratch.
# Starts a scratch PostgreSQL on a Unix socket, with a user who may only read, for DEPLOYS_DB.
PATH=$PATH:$(pg_config --bindir)
cluster=$(mktemp -d /tmp/donegate-example.XXXXXX)

# PostgreSQL does not run as root.
as_owner() {
    if [ "$(id -u)" = 0 ]; then (cd "$cluster" && runuser -u nobody -- "$@"); else "$@"; fi
}

sql() {
    psql --no-psqlrc --quiet --no-align --tuples-only --host "$cluster" --username admin postgres --command "$1"
}

stop_postgres() {
    as_owner pg_ctl stop --silent --pgdata "$cluster/data" --mode immediate
    rm -rf "$cluster"
}

[ "$(id -u)" != 0 ] || chown nobody "$cluster"
as_owner initdb --pgdata "$cluster/data" --username admin --auth trust --no-sync > /dev/null
as_owner pg_ctl start --silent --pgdata "$cluster/data" --log "$cluster/log" --options "-h '' -k $cluster"
at_exit stop_postgres
sql 'CREATE USER gate'
export DEPLOYS_DB="postgres://gate@localhost/postgres?host=$cluster"
