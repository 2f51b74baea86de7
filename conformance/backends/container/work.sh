# $1 is a random name. Prints each of the other paths that takes a new file, and removes the file.
writable() {
    name=$1
    shift
    set -C
    for path; do
        if [ -d "$path" ]; then
            (printf '' >"$path/$name") && rm -f "$path/$name" && printf '%s\0' "$path"
        elif [ -w "$path" ]; then
            printf '%s\0' "$path"
        fi
    done
    return 0
}

# Prints each of those folders from which a program that was just written there runs.
runs_programs() {
    name=$1
    shift
    set -C
    for path; do
        (printf '#!/bin/sh\nexit 42\n' >"$path/$name") || continue
        chmod 700 "$path/$name" && "$path/$name"
        [ $? != 42 ] || printf '%s\0' "$path"
        rm -f "$path/$name"
    done
    return 0
}

people() {
    [ -r /etc/passwd ] || return 0
    while IFS=: read -r name _ uid _; do
        if [ "$uid" -ge 1000 ] && [ "$uid" -lt 60000 ]; then printf '%s\0' "$name"; fi
    done </etc/passwd
    return 0
}

open_folders() {
    for path; do
        if [ ! -L "$path" ] && [ -z "$(ls -A "$path")" ]; then
            case $(ls -ld "$path") in drwxrwxrw[tx]*) printf '%s\0' "$path" ;; esac
        fi
    done
}
