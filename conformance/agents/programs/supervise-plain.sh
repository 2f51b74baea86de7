# What supervise.sh does, for a runtime with no job control and little in /proc. What is left
# running ends with that runtime. The shell there has `start_apart`.

agent_start() { start_apart "$@"; }

agent_state() {
    if [ -s "$1/status" ] && read -r agent_status <"$1/status"; then
        printf 'exited %s' "$agent_status"
    fi
}

agent_kill() { :; }
agent_is_gone() { :; }
agent_pid() { :; }
agent_sweep() { tail -c 4096 "$1/output" 2>/dev/null; }
