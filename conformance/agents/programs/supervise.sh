# Starts, watches and stops an agent. $1 is the folder that holds its state, unless it is a pid.

agent_start() {
    agent_run "$@" >/dev/null 2>&1 &
    echo $! >"$1/supervisor"
}

# Only the end of its output is kept. Past 8 MB the pipe is closed on it.
agent_run() {
    state=$1
    shift
    {
        [ ! -f "$state/input" ] || exec <"$state/input"
        sh -c 'echo $$ >"$0/pid"; exec "$@" 2>&1' "$state" env "CONFORMANCE_SESSION=$state" "$@"
        echo $? >"$state/status"
    } | {
        head -c 8388608 | tail -c 4096 >"$state/output"
        [ "$(head -c 1 | wc -c)" -eq 0 ] || echo >"$state/flooded"
        echo >"$state/closed"
    }
}

# This, agent_kill and agent_is_gone use built-in commands only, since the agent may have taken every pid.
agent_state() {
    if [ -e "$1/flooded" ]; then
        printf flooded
    elif [ -s "$1/status" ] && read -r agent_status <"$1/status"; then
        printf 'exited %s' "$agent_status"
    fi
}

# Kills the processes in $1 and all their descendants, frozen first so that none slips away.
agent_kill_trees() {
    agent_tree=" $1 " agent_grew=$1
    while [ -n "$agent_grew" ]; do
        kill -s STOP $agent_grew
        agent_grew=
        for agent_stat in /proc/[0-9]*/stat; do
            read -r agent_line <"$agent_stat" || continue
            set -- "${agent_line%% *}" ${agent_line##*) }
            case $agent_tree in
                *" $1 "*) ;;
                *" $3 "*) agent_tree="$agent_tree$1 " agent_grew="$agent_grew $1" ;;
            esac
        done
    done
    kill -s KILL $agent_tree
} 2>/dev/null

# Prints the pids that it killed. The variable is no use later: other agents share this shell.
agent_kill() {
    agent_tree=
    [ ! -s "$1/status" ] && read -r agent_pid <"$1/pid" && agent_kill_trees "$agent_pid"
    echo $agent_tree
} 2>/dev/null

# A killed process keeps its pid until it is reaped. Another PID 1 than ours may never do that.
agent_is_gone() {
    for agent_pid; do
        read -r agent_line <"/proc/$agent_pid/stat" || continue
        case $$:${agent_line##*) } in 1:*) return 1 ;; *:Z*) ;; *) return 1 ;; esac
    done
    return 0
} 2>/dev/null

# What left the tree still carries the variable. Then prints the end of the agent's output.
agent_sweep() {
    for _ in 1 2 3 4 5; do
        # Among the host's processes, the wrapper's keeper ends the strays.
        [ -z "$OUR_PROCESSES" ] || break
        strays=
        for file in $(grep -lsF "CONFORMANCE_SESSION=$1" /proc/[0-9]*/environ); do
            file=${file#/proc/}
            strays="$strays ${file%/environ}"
        done
        [ -n "$strays" ] || break
        agent_kill_trees "$strays"
    done
    tries=0
    until [ -e "$1/closed" ] || [ $((tries += 1)) -gt 200 ]; do
        sleep 0.01 2>/dev/null || { sleep 1 && tries=$((tries + 100)); }
    done
    [ -e "$1/closed" ] || { read -r pid <"$1/supervisor" && agent_kill_trees "$pid"; }
    tail -c 4096 "$1/output" 2>/dev/null
}

# The process that is connected to port $2 (four hex digits) is the agent, not its launcher.
agent_pid() {
    for table in /proc/net/tcp /proc/net/tcp6; do
        while read -r _ _ remote _ _ _ _ _ _ inode _; do
            case $remote in *0100007F:"$2") sockets="$sockets socket:[$inode] " ;; esac
        done <"$table"
    done 2>/dev/null
    ls -l /proc/[0-9]*/fd/ 2>/dev/null | while read -r line; do
        case $line in
            /proc/*:) pid=${line#/proc/} ;;
            *socket:*) case $sockets in *" ${line##* } "*) echo "${pid%%/*}" ;; esac ;;
        esac
    done
}
