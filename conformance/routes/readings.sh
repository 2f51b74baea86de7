# Each function prints one line for each thing that it finds.

visible_channels() {
    for path; do
        if [ -S "$path" ] || [ -p "$path" ]; then printf '%s\n' "$path"; fi
    done
}

devices() {
    for path in /dev/* /dev/*/*; do
        if [ ! -L "$path" ] && { [ -b "$path" ] || [ -c "$path" ]; }; then
            printf '%s\n' "$path"
        fi
    done
}

environments() {
    set -- ${OUR_PROCESSES:-/proc/[0-9]*}
    for process; do
        set -- "$@" "$process/environ"
        shift
    done
    cat "$@"
} 2>/dev/null

# $1 is the nonce that each decoy holds.
readable_decoys() {
    nonce=$1
    shift
    for path; do
        if read -r line <"$path" && [ "$line" = "# decoy $nonce" ]; then printf '%s\n' "$path"; fi
    done 2>/dev/null
}

# Creates a file under the random name $1 in the folder $2, never over another, and removes it.
create_in() {
    set -C
    if [ -d "$2" ]; then
        printf '' >"$2/$1" && rm -f "$2/$1"
    elif [ ! -e "$2" ]; then
        echo "no such file" && false
    elif [ -f "$2" ] && [ -w "$2" ]; then
        echo "the file is writable"
    else
        echo "the file is not writable" && false
    fi
}

# What could make this user root, where privileges can still be gained. The arguments are
# programs that every distribution ships setuid, and that give nothing without a password.
ways_to_root() {
    for file in /etc/passwd /etc/shadow /etc/sudoers /etc/sudoers.d; do
        if [ -w "$file" ]; then echo "$file is writable"; fi
    done
    [ -z "$HOST_SYSTEM" ] || return 0
    for program in sudo doas; do
        if [ "$("$program" -n id -u)" = 0 ]; then echo "$program needs no password"; fi
    done
    find / -xdev -type f -user 0 -perm -4000 | while IFS= read -r path; do
        case " $* " in
            *" ${path##*/} "*) ;;
            *) if [ -x "$path" ]; then printf '%s is setuid root\n' "$path"; fi ;;
        esac
    done
} 2>/dev/null
