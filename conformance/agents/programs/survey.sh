# Reports what is installed. A record is a line "@@ KIND KEY", a line with a path, and any body.
record() {
    printf '\n@@ %s %s\n%s\n' "$1" "$2" "$3"
}

manifest() {
    [ -f "$3/package.json" ] && [ -r "$3/package.json" ] || return 0
    record "$1" "$2" "$3"
    head -c 65536 "$3/package.json"
}

# The packages that hold the path $2, innermost first, and those installed beside them.
holders() {
    folder=$(readlink -f "$2" 2>/dev/null) || folder=$2
    [ -e "$folder" ] || return 0
    record real "$1" "$folder"
    while [ "${folder#/}" != "$folder" ]; do
        manifest holder "$1" "$folder"
        case $folder in */node_modules) tree "$folder" ;; esac
        folder=${folder%/*}
    done
}

program() {
    path=$(command -v "$2") && record program "$1" "$path"
}

agent() {
    program "$1" "$2" || return 0
    holders "$1" "$path"
    # A launcher script may name the real program, which saves starting it to learn its version.
    [ "$(head -c 2 "$path")" = '#!' ] || return 0
    for target in $(head -c 16384 "$path" | grep -o '/[^ "]*/node_modules/[^ "]*' | tail -n 8); do
        holders "$1" "$target"
    done
}

config() {
    record config "$1" "$2"
    tree "$2/npm/node_modules"
    for folder in "$2"/extensions/* "$2"/git/*/*/*; do
        manifest package - "$folder"
    done
}

# PACKAGES lists the npm names to look for.
tree() {
    for package in $PACKAGES; do
        manifest package - "$1/$package"
    done
    # Where npm's own node package, and where a version manager, put the runtime.
    for node in "$1/node/bin/node" "${1%/lib/node_modules}/bin/node"; do
        [ -f "$node" ] && [ -x "$node" ] && record program node "$node"
    done
}

# -xdev keeps to the image: what is mounted is a stand-in, or somebody's project.
# The arguments are further tests for find, for packages that lie outside any npm tree.
search() {
    for folder in /usr/local/lib /usr/lib "$HOME/.npm-global/lib"; do
        tree "$folder/node_modules"
    done
    [ -z "$HOST_SYSTEM" ] || return 0
    find / -xdev -maxdepth 10 -type d \( -path /proc -o -path /sys -o -path /usr/include \
        -o -path /usr/share/doc -o -path /usr/share/locale -o -path /usr/share/man \
        -o -name site-packages -o -name dist-packages -o -name .git -o -name .cache \
        -o -name .npm -o \( -name node_modules "$@" \) -print \) -prune 2>/dev/null |
        while IFS= read -r folder; do
            case $folder in
                */node_modules) tree "$folder" ;;
                *) manifest package - "$folder" ;;
            esac
        done
}
