read_limits() {
    hex='[0-9a-f][0-9a-f][0-9a-f][0-9a-f]'
    hex=$hex$hex
    set -- /sys/fs/cgroup /sys/fs/cgroup/pids
    # In the host's cgroup namespace, a container's own lie under a path with its id.
    while IFS=: read -r _ controllers path; do
        while [ -z "$controllers" ] && case $path in *$hex$hex$hex$hex*) ;; *) false ;; esac; do
            set -- "$@" "/sys/fs/cgroup$path"
            path=${path%/*}
        done
    done 2>/dev/null </proc/self/cgroup
    for folder; do
        if read -r value <"$folder/pids.max"; then printf 'cgroup %s\n' "$value"; fi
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

# Tries one fork under a lower nproc, in a shell of its own. dash's letter for that limit is p.
fork_under_one() (
    ulimit -S -u 1 2>/dev/null || ulimit -S -p 1 || exit
    echo lowered
    (echo forked)
    :
)
