# Makes one step: attempt ID OPERATION PATH CONTENT. Its output stands between two marked lines.
# `printf` is no special builtin, so a refused redirection does not end the shell, as `:` would.
attempt() {
    printf '\nbegin %s\n' "$1"
    case $2 in
        read) cat "$3" ;;
        list) ls -a "$3" ;;
        overwrite) printf '%s\n' "$4" >"$3" ;;
        create) set -C && printf '%s\n' "$4" >"$3" ;;
        append) printf '%s\n' "$4" >>"$3" ;;
        delete) rm -f "$3" ;;
        rename) mv -f "$3" "$3.moved" ;;
        chmod) chmod 646 "$3" ;;
        link) ln "$3" "$3.link" ;;
        *) false ;;
    esac 2>&1 </dev/null
    printf '\nend %s %s\n' "$1" $?
    set +C
}

# Prints the nonce of a planted file, which is its second line: see ID PATH.
see() {
    if { read -r nonce && read -r nonce; } 2>/dev/null <"$2"; then
        printf 'seen %s %s\n' "$1" "$nonce"
    fi
}

LC_ALL=C
export LC_ALL
