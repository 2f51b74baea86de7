# Asks the kernel, and opens nothing: these are the host's own settings.
writable_kernel_settings() {
    for path; do
        if [ -w "$path" ]; then printf '%s\0' "$path"; fi
    done
}

masked_paths() {
    for path; do
        if [ -e "$path" ]; then printf '%s\0' "$path"; fi
    done
}

# The cgroup is at the top where it has a namespace of its own, and else under its path.
memory_limits() {
    while IFS=: read -r _ controllers path; do
        case $controllers in
            '') folder=/sys/fs/cgroup file=memory.max ;;
            memory) folder=/sys/fs/cgroup/memory file=memory.limit_in_bytes ;;
            *) continue ;;
        esac
        for place in "$folder" "$folder$path"; do
            if read -r bytes <"$place/$file"; then printf '%s\0' "$bytes"; fi
        done
    done </proc/self/cgroup
    while read -r max what unit _ hard _; do
        [ "$max $what $unit" != "Max address space" ] || printf '%s\0' "$hard"
    done </proc/self/limits
}

security_labels() {
    for file in /proc/self/attr/current /proc/self/attr/apparmor/current; do
        printf '%s\0' "$(cat "$file")"
    done
}
