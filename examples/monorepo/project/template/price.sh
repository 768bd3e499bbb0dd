# shellcheck shell=sh
price() { echo $(($1 * $2)); }
