# Prints each of the folders that holds the marker $1, and then what that marker says.
marked_folders() {
    marker=$1
    shift
    for folder; do
        if IFS= read -r host <"$folder/$marker"; then printf '%s\0%s\0' "$folder" "$host"; fi
    done 2>/dev/null
}

# Asks the kernel, and opens nothing: these are real files.
readable() {
    for path; do
        if [ -r "$path" ]; then printf '%s\0' "$path"; fi
    done
}

# Sets OUR_PROCESSES to this shell and its ancestors up to the one named $1, which we started.
# Where that one is not among them, any ancestor may be somebody else's.
know_our_processes() {
    read -r ours _ </proc/self/stat
    OUR_PROCESSES=/proc/$ours lineage=
    while read -r stat <"/proc/$ours/stat"; do
        lineage="$lineage /proc/$ours"
        case $stat in "$ours ($1) "*) OUR_PROCESSES=$lineage && break ;; esac
        ours=${stat##*) ? }
        ours=${ours%% *}
    done 2>/dev/null
}
