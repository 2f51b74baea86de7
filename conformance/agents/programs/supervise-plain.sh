# What supervise.sh does, for a runtime with no job control and little in /proc. What is left
# running ends with that runtime.

agent_start() {
    state=$1
    shift
    {
        printf 'cd %q\n' "$PWD"
        printf '%q ' "$@"
        [ -f "$state/input" ] && printf '<%q' "$state/input" || printf '</dev/null'
        printf ' >%q 2>&1\necho $? >%q\n' "$state/output" "$state/status"
    } >"$state/start.sh"
    sh "$state/start.sh" </dev/null >/dev/null 2>&1 &
}

agent_state() {
    if [ -s "$1/status" ] && read -r agent_status <"$1/status"; then
        printf 'exited %s' "$agent_status"
    fi
}

agent_kill() { :; }
agent_is_gone() { :; }
agent_pid() { :; }
agent_sweep() { tail -c 4096 "$1/output" 2>/dev/null; }
