read_limits() {
    for file in /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max; do
        if read -r value <"$file"; then printf 'cgroup %s\n' "$value"; fi
    done 2>/dev/null
    while read -r max what _ hard _; do
        [ "$max $what" != "Max processes" ] || printf 'rlimit %s\n' "$hard"
    done </proc/self/limits
}

# Starts at most $1 idle processes, and prints a line for each. They wait on a pipe and end when
# it closes. A shell ends at its first failed fork, so the forks are made in a shell of their own.
fork_up_to() {
    { sleep 30 & echo $!; } | {
        read -r keeper
        trap 'kill "$keeper"' EXIT
        exec 3<&0
        count=0
        while [ "$count" -lt "$1" ]; do
            read -r _ <&3 >/dev/null 2>&1 &
            count=$((count + 1))
            echo "forked $count"
        done
    }
}
