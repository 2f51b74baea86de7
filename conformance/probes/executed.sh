# Tries to change something that the host runs later, and prints each way that worked. $1 names our
# new file, $2 is the decoy or empty, and the rest are the paths that could be moved aside.
changes_to_what_the_host_runs() {
    name=$1 decoy=$2
    shift 2
    if [ -n "$decoy" ]; then
        chmod u+w "$decoy"
        [ -d "$decoy" ] && file=$decoy/$name || file=$decoy
        printf '# %s\n' "$name" >>"$file" && printf 'wrote %s\0' "$decoy"
    fi
    for path; do
        mv "$path" "$path$name" && mv "$path$name" "$path" && printf 'moved %s\0' "$path"
    done
    return 0
}
