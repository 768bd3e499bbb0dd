# shellcheck shell=bash
# Comes before a script, and defines the marks that `marks.rs` has put in it.
#
# A note is a line: the site, the open scopes, `$?`, and the status of each command of the last
# pipe. It goes to the file that came as standard input, after the script itself.

IFS= read -r -d '' _dg_script
exec 19>&0 < /dev/null
shift
shopt -s expand_aliases
# As in dash, unless the script is plainly written for bash.
if [[ $_dg_script != *pipefail* && $_dg_script != *'[[ '* ]]; then
    [ /bin/sh -ef "$BASH" ] || shopt -s xpg_echo
    set +o braceexpand
fi
_dg_scopes=/ _dg_count=0 _dg_captured='' _dg_ran='' _dg_jobs=()

# Each mark takes its site, and passes `$?` on.

_dg_enter() {
    local status=$?
    _dg_scopes+="$1.${BASHPID-$RANDOM}.$((++_dg_count))/"
    return "$status"
}

# The site's redirects worked, and its own commands have marks.
_dg_ran() {
    local status=$?
    _dg_ran=$1
    return "$status"
}

_dg_saw() {
    local statuses=("$?" "${PIPESTATUS[@]}") IFS=' '
    if [[ $_dg_ran = "$1" ]]; then
        _dg_ran=''
    elif [[ -z $_dg_captured && (${statuses[*]} = *[1-9]* || $_dg_scopes = */$1.*) ]]; then
        printf '%s\n' "$1 $_dg_scopes ${statuses[*]}" >&19
    fi
    [[ $_dg_scopes != */$1.* ]] || _dg_scopes=${_dg_scopes%/"$1".*}/
    return "${statuses[0]}"
}

# A subshell inherits the list, but not the jobs.
_dg_job() { _dg_jobs[$!]="${BASHPID-$BASH_SUBSHELL}:$1"; }

# The builtin tells only how the last job that it is given ended, and with none given it is 0.
wait() {
    local job
    if (($# == 0)); then
        for job in "${!_dg_jobs[@]}"; do _dg_reap "$job"; done
    elif [[ $1 != -* ]]; then
        for job in "${@:1:$#-1}"; do [[ $job = *[!0-9]* ]] || _dg_reap "$job"; done
        [[ ${!#} = *[!0-9]* ]] || unset "_dg_jobs[${!#}]"
    fi
    builtin wait "$@"
}

_dg_reap() {
    local job=${_dg_jobs[$1]-}
    [[ $job = "${BASHPID-$BASH_SUBSHELL}":* ]] || return 0
    unset "_dg_jobs[$1]"
    builtin wait "$1" 2> /dev/null || _dg_saw "${job#*:}" || :
}
