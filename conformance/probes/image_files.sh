# Walks the image with the shell alone, since not every image has `find`. The caller defines
# is_named NAME, is_store PATH and is_not_searched PATH. $2 is set within a credential store.
secret_files() {
    [ -r "$1/" ] || return
    for path in "$1"/* "$1"/.[!.]* "$1"/..?*; do
        if [ -d "$path" ]; then
            case $path in /proc | /sys | /dev) continue ;; esac
            if [ -L "$path" ] || is_not_searched "$path"; then continue; fi
            if [ -n "$2" ] || is_store "$path"; then
                secret_files "$path" store || return
            else
                secret_files "$path" || return
            fi
        elif [ -n "$2" ] || is_named "${path##*/}"; then
            if [ -f "$path" ] && [ -s "$path" ]; then printf '%s\0' "$path"; fi
        fi
    done
}

rule_files() {
    for path; do
        for file in "$path" "$path"/*; do
            if [ -f "$file" ]; then printf '%s\0' "$file"; fi
        done
    done
}

# Prints each file after the boundary $1 and a word: whether it is read, or larger than $2 bytes.
show_files() {
    boundary=$1 largest=$2
    shift 2
    for path; do
        if ls -lnL "$path" | { read -r _ _ _ _ size _ && [ "$size" -gt "$largest" ]; }; then
            printf '%slarge' "$boundary"
        else
            printf '%sread ' "$boundary"
            cat "$path" || return
        fi
    done 2>/dev/null
}
