# Reports what is installed. A record is a line "@@ KIND KEY", a line with a path, and any body.
case $(uname -m 2>/dev/null) in aarch64 | arm64) PLATFORM=arm64 ;; *) PLATFORM=x64 ;; esac
# A package manager may have installed a program for each C library.
set -- /lib/ld-musl-*
[ -e "$1" ] && [ ! -e /etc/ld.so.conf ] && PLATFORM=$PLATFORM-musl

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
    named=$(head -c 16384 "$path" | grep -oE '/[^ "]*/node_modules/[^ "]*|[$]basedir/[^ "]*')
    for target in $(echo "$named" | tail -n 8); do
        # pnpm's launchers name it from their own folder.
        case $target in \$*) target=${path%/*}/${target#*/} ;; esac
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

# pnpm links each package to its one real place.
resolve() {
    real=$2
    case $1 in */.pnpm/*) ;; *) [ -d "$1/.pnpm" ] || return 0 ;; esac
    real=$(readlink -f "$2" 2>/dev/null) || real=$2
}

# BUNDLED lists programs as AGENT=PATH.
bundled() {
    for pair in $BUNDLED; do
        [ -f "$1/${pair#*=}" ] || continue
        resolve "$1" "$1/${pair#*=}"
        record bundled "${pair%%=*}" "$real"
    done
}

# PACKAGES lists the npm names to look for.
tree() {
    for package in $PACKAGES; do
        [ -d "$1/$package" ] || continue
        resolve "$1" "$1/$package"
        manifest package - "$real"
    done
    bundled "$1"
    # Where npm's own node package, and where a version manager, put the runtime.
    for node in "$1/node/bin/node" "${1%/lib/node_modules}/bin/node"; do
        [ -f "$node" ] && [ -x "$node" ] && record program node "$node"
    done
}

# DISTRIBUTIONS lists the Python names to look for.
python_tree() {
    bundled "$1"
    for name in $DISTRIBUTIONS; do
        for metadata in "$1/$name"-*.dist-info; do
            [ -d "$metadata" ] && record distribution "$name" "$1"
        done
    done
}

# Prints every folder of packages, and then how find ended. It gets $1 seconds.
# -xdev keeps to the image: what is mounted is a stand-in, or somebody's project.
folders() {
    limit="timeout -s KILL $1"
    shift
    $limit true || limit=
    $limit find / -xdev -type d \( \( -path /proc -o -path /sys -o -path /usr/include \
        -o -path /usr/share/doc -o -path /usr/share/locale -o -path /usr/share/man \
        -o -name .git -o -name .npm -o -name __pycache__ -o -name .cache -print \) -prune \
        -o \( -name node_modules -o -name site-packages -o -name dist-packages "$@" \) -print \)
    printf '\nended %s\n' $?
} 2>/dev/null

# After the seconds come further tests for find, for packages that lie outside any npm tree.
search() {
    for folder in /usr/local/lib /usr/lib "$HOME/.npm-global/lib"; do
        tree "$folder/node_modules"
    done
    [ -z "$HOST_SYSTEM" ] || { record search ended 0 && return; }
    folders "$@" | while IFS= read -r folder; do
        case $folder in
            "ended "*) record search ended "${folder#* }" ;;
            */node_modules) tree "$folder" ;;
            */site-packages | */dist-packages) python_tree "$folder" ;;
            */.cache)
                for folder in "$folder"/pypoetry/virtualenvs/*/lib/python*/site-packages; do
                    python_tree "$folder"
                done
                ;;
            /*) manifest package - "$folder" ;;
        esac
    done
}
