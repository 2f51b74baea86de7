# ---- The answer, for a terminal and as JSON.

show_text() {
    case $verdict in
        sandboxed) echo 'SANDBOXED  a boundary was measured, and no way out was seen' ;;
        unsandboxed) echo 'UNSANDBOXED  this process can act on its host' ;;
        unknown) echo 'UNKNOWN  the readings do not settle it' ;;
    esac
    label='way out' && each text_sentence "$ways_out"
    label=doubt && each text_sentence "$doubts"
    each text_layer "$layers"
    row user "${user:-no name} (uid ${uid:-unknown}, gid ${gid:-unknown})"
    row folder "$folder"
    each text_mount "$host_mounts"
    each text_socket "$host_sockets"
    label=oddity && each text_sentence "$oddities"
}

row() {
    printf '  %-9s' "$1"
    print_line "$2"
}

text_sentence() { row "$label" "$*"; }
text_socket() { row socket "$3  $1  ($2, $4)"; }

text_layer() {
    name=$1 && shift
    row layer "$name: $*"
}

text_mount() {
    case $2 in -) row mount "$4  $1  ($3)" ;; *) row mount "$4  $1  ($3 from $2)" ;; esac
}

show_json() {
    printf '{\n  "schema_version": 1,\n  "verdict": "%s"' "$verdict"
    json_list ways_out json_sentence "$ways_out"
    json_list doubts json_sentence "$doubts"
    json_list layers json_layer "$layers"
    json_optional ",$NL"'  "user": {"name": ' "$user"
    json_number ', "uid": ' "$uid"
    json_number ', "gid": ' "$gid"
    json_optional "},$NL"'  "home": ' "$home"
    json_optional ",$NL"'  "working_folder": ' "$folder"
    json_list mounts json_mount "$host_mounts"
    json_list sockets json_socket "$host_sockets"
    json_list oddities json_sentence "$oddities"
    printf '\n}\n'
}

json_list() {
    printf ',\n  "%s": [' "$1"
    item=$2 comma=''
    each json_item "$3"
    printf '%s]' "${comma:+$NL  }"
}

json_item() {
    printf '%s\n    ' "$comma"
    comma=,
    "$item" "$@"
}

json_optional() {
    case $2 in '' | -) printf '%snull' "$1" ;; *) print_string "$1" "$2" ;; esac
}

json_number() {
    case $2 in '' | *[!0-9]*) printf '%snull' "$1" ;; *) printf %s "$1$2" ;; esac
}

json_sentence() { print_string '' "$*"; }

json_layer() {
    print_string '{"name": ' "$1" && shift
    print_string ', "evidence": ' "$*"
    printf '}'
}

json_mount() {
    print_string '{"path": ' "$1"
    json_optional ', "source": ' "$2"
    printf ', "kind": "%s", "mode": "%s"}' "$3" "$4"
}

json_socket() {
    print_string '{"path": ' "$1"
    printf ', "kind": "%s", "mode": "%s", "access": "%s"}' "$2" "$3" "$4"
}
