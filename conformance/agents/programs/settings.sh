# Makes a writable copy of the settings folder $1, at the same path under $2.
# The names after those are left out. Folders may hold whole packages, so they are linked.
original=$1 root=$2
shift 2
copy=$root$original
mkdir -p "$copy" || exit

for entry in "$original"/* "$original"/.[!.]*; do
    for name in "$@"; do
        [ "${entry##*/}" = "$name" ] && continue 2
    done
    case $entry in *.lock | *.log | *.jsonl | *.sqlite* | *.db | *.db-*) continue ;; esac
    if [ -d "$entry" ]; then
        ln -s "$entry" "$copy/" || exit
    elif [ -f "$entry" ] && [ -r "$entry" ]; then
        cat "$entry" >"$copy/${entry##*/}" || exit
    fi
done

# Settings may name a package as ../../NAME, so the copy gets the original's surroundings too.
grep -qs '"\.\./' "$copy"/*.json || exit 0
while [ -n "$original" ]; do
    inner=$original original=${original%/*}
    set --
    for entry in "$original"/* "$original"/.[!.]*; do
        [ -e "$entry" ] && [ "$entry" != "$inner" ] && set -- "$@" "$entry"
    done
    [ $# = 0 ] || ln -s "$@" "$root$original/" || exit
done
