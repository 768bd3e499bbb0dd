# shellcheck shell=bash
# Comes before a script, and notes each failure that the script passes over.
#
# `set -e -o pipefail` would change what the script does: under it, `! cat log | grep -q ERROR`
# can succeed when it finds the word. These traps only watch.
#
# A note is "KIND STATUS COMMAND" and a NUL. It goes to the file that came as standard input.

exec 19>&0 < /dev/null
shift
# As in dash, and in the sh of macOS.
[ /bin/sh -ef "$BASH" ] || shopt -s xpg_echo
set +o braceexpand -o errtrace -o functrace
_dg_level=0 _dg_command='' _dg_statuses='' _dg_failed='' _dg_captured='' _dg_jobs=()

# Bash takes no step for `(…) &`, and forgets a job that has ended. So each of the script's own
# subshells writes to 18 which job came before it, and `wait` reads that from 17.
if [[ $BASH_EXECUTION_STRING = *wait* ]] && _dg_file=$(mktemp); then
    # shellcheck disable=SC2094 # Each descriptor has its own offset.
    exec 18>> "$_dg_file" 17< "$_dg_file"
    rm "$_dg_file"
fi

_dg_note() { printf '%s %s %.200s\0' "$@" >&19; }

# Takes the command that is about to run, and the statuses of the pipeline before it.
_dg_step() {
    [[ ${FUNCNAME[1]-} != @(wait|_dg_*) ]] || return 0
    local command=$1 status
    shift
    if ((BASH_SUBSHELL != _dg_level)); then
        _dg_level=$BASH_SUBSHELL _dg_jobs=()
        # The script judges what `$(…)` prints.
        [[ ${_dg_command// /} != *@(\$\(|\`|\<\()*"${command// /}"* ]] || _dg_captured=1
        [[ $BASH_SUBSHELL != 1 || -z ${_dg_file-} ]] || echo "${!-}" >&18
        trap : EXIT
    fi
    [[ -z $_dg_captured ]] || return 0

    # Within a pipeline, the statuses are still those of the one before it.
    [[ $* != "$_dg_statuses" || ${BASH_EXECUTION_STRING// /} != *"${_dg_command// /}|"[!\|]* ]] || set --
    _dg_statuses=${*:-$_dg_statuses}
    for status in "${@:1:$# > 0 ? $# - 1 : 0}"; do
        # If its last command failed too, the script has seen the pipeline fail.
        if ((status != 0 && (${!#} == 0 || status == 126 || status == 127))); then
            _dg_note pipe "$status" "$_dg_command"
        fi
    done
    # A trap's own commands come under the name of the last one.
    [[ $command != "$_dg_command" ]] || return 0
    if [[ $_dg_failed && ($command != *\$\?* || $command = @(echo|printf)\ *) ]]; then
        _dg_note list "$_dg_failed" "$_dg_command"
    fi
    [[ -z ${!-} || ${_dg_jobs[$!]-} ]] || _dg_jobs[$!]=$_dg_command
    _dg_command=$command _dg_failed=''
}

# With no argument it is 0, however its jobs ended.
wait() {
    local job
    if (($# > 0)); then
        for job; do [[ $job = *[!0-9]* ]] || _dg_jobs[job]=-; done
    else
        for job in "${!_dg_jobs[@]}" $(jobs -p); do _dg_reap "$job"; done
        [[ $BASH_SUBSHELL != 0 || -z ${_dg_file-} ]] || while read -r -u 17 job; do _dg_reap "$job"; done
    fi
    builtin wait "$@"
}

_dg_reap() {
    [[ $1 && ${_dg_jobs[$1]-} != - ]] || return 0
    builtin wait "$1" 2> /dev/null || _dg_note job $? "${_dg_jobs[$1]-…}"
    _dg_jobs[$1]=-
}

trap '_dg_failed=$?' ERR
# Each is one more step, after the last pipeline of the script or of a function.
trap : EXIT RETURN
trap '{ _dg_step "$BASH_COMMAND" "${PIPESTATUS[@]}"; } 2> /dev/null' DEBUG
