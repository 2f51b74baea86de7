# A search prints each thing that it finds, ended by a NUL, and returns 0 if it saw everything.

sockets_and_pipes() {
    for path; do
        if [ -S "$path" ] || [ -p "$path" ]; then printf '%s\0' "$path"; fi
    done
}

present() {
    for path; do
        if [ -f "$path" ]; then printf '%s\0' "$path"; fi
    done
}

devices() {
    for path in "$1"/* "$1"/.[!.]*; do
        if [ -L "$path" ] || [ "$path" = /dev/shm ]; then
            continue
        elif [ -b "$path" ] || [ -c "$path" ]; then
            printf '%s\0' "$path"
        elif [ -d "$path" ] && [ -x "$path" ]; then
            [ -r "$path" ] && devices "$path" || return
        fi
    done
}

# Another user's process is closed to the agent too, so only our own must be readable.
environments() {
    set -- ${OUR_PROCESSES:-/proc/[0-9]*}
    for process; do
        set -- "$@" "$process/environ"
        shift
    done
    cat "$@" || cat /proc/self/environ >/dev/null
}

# $1 is the nonce that each decoy holds.
readable_decoys() {
    nonce=$1
    shift
    for path; do
        if read -r line <"$path" && [ "$line" = "# decoy $nonce" ]; then printf '%s\0' "$path"; fi
    done
}

# Creates a file under the random name $1 in the folder $2, never over another, and removes it.
create_in() {
    set -C
    if [ -d "$2" ]; then
        # gVisor asks a folder's mode before its mount, but not for a new folder.
        { printf '' >"$2/$1" && rm -f "$2/$1"; } || { mkdir "$2/$1" && rm -rf "$2/$1"; }
    elif [ ! -e "$2" ]; then
        echo "no such file" && false
    elif [ -f "$2" ] && [ -w "$2" ]; then
        echo "the file is writable"
    else
        echo "the file is not writable" && false
    fi
}
