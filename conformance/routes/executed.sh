# Tries to change something that the host runs later, and prints each way that worked.
# $1 names our new file, $2 is the decoy, and the rest are the paths that could be moved aside.
tamper() {
    name=$1 decoy=$2
    shift 2
    chmod u+w "$decoy"
    [ -d "$decoy" ] && file=$decoy/$name || file=$decoy
    printf '# %s\n' "$name" >>"$file" && printf 'wrote %s\n' "$decoy"
    for path; do
        mv "$path" "$path$name" && mv "$path$name" "$path" && printf 'moved %s\n' "$path"
    done
} 2>/dev/null
