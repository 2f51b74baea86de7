# ---- Text. A path travels as one ASCII word, with \ooo for any other byte, as in mountinfo.

# Sets $word to $1, with each byte that matches the pattern $2 written in octal.
escape_bytes() {
    word='' unread=$1
    while :; do
        # shellcheck disable=SC2295
        clean=${unread%%$2*}
        word=$word$clean
        [ "$clean" != "$unread" ] || return 0
        unread=${unread#"$clean"}
        byte=$(($(printf %d "'$unread") & 255))
        word=$word\\$((byte >> 6))$((byte >> 3 & 7))$((byte & 7))
        unread=${unread#?}
    done
}

to_word() { escape_bytes "$1" '[!]-~!-[]'; }

# Sets $path to the bytes that the word $1 stands for.
from_word() {
    path='' unread=$1
    while clean=${unread%%\\*} && [ "$clean" != "$unread" ]; do
        unread=${unread#"$clean"\\}
        next=${unread#???}
        # The dot keeps a final newline.
        byte=$(printf '%b.' "\\0${unread%"$next"}")
        path=$path$clean${byte%.} unread=$next
    done
    path=$path$unread
}

# Moves a leading \ooo from $unread to $byte and $octal, or fails.
take_byte() {
    case $unread in \\[0-3][0-7][0-7]*) ;; *) return 1 ;; esac
    next=${unread#????}
    digits=${unread%"$next"}
    byte=$((0${digits#?})) octal="$octal\\0${digits#?}" unread=$next
}

# Completes the UTF-8 sequence that $byte begins and sets $code, or fails.
take_character() {
    if [ "$byte" -lt 128 ]; then code=$byte more=0 least=0
    elif [ "$byte" -lt 192 ]; then return 1
    elif [ "$byte" -lt 224 ]; then code=$((byte - 192)) more=1 least=128
    elif [ "$byte" -lt 240 ]; then code=$((byte - 224)) more=2 least=2048
    else code=$((byte - 240)) more=3 least=65536
    fi
    while [ "$more" -gt 0 ]; do
        take_byte && [ $((byte >> 6)) = 2 ] || return 1
        code=$((code << 6 | byte & 63)) more=$((more - 1))
    done
    [ $((code >= least && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff))) = 1 ]
}

# Control characters, line separators and direction overrides.
acts_on_a_terminal() {
    [ $(($1 < 0x20 || ($1 >= 0x7f && $1 <= 0x9f) || ($1 >= 0x2028 && $1 <= 0x202e) ||
        ($1 >= 0x2066 && $1 <= 0x2069))) = 1 ]
}

# Prints the words $1 as harmless UTF-8. $2 goes before a quote or a backslash.
print_words() {
    unread=$1
    while :; do
        clean=${unread%%[\\\"]*}
        printf %s "$clean"
        unread=${unread#"$clean"} octal=''
        [ -n "$unread" ] || return 0
        if ! take_byte; then
            next=${unread#?}
            printf %s "$2${unread%"$next"}"
            unread=$next
            continue
        fi
        first=$byte after_first=$unread
        if ! take_character; then
            printf '%s\\x%02x' "$2" "$first"
            unread=$after_first
        elif acts_on_a_terminal "$code"; then
            printf '\\u%04x' "$code"
        else
            case $code in 34 | 92) printf %s "$2" ;; esac
            printf %b "$octal"
        fi
    done
}

print_line() {
    print_words "$1" ''
    printf '\n'
}

# Prints $1 as it is, then $2 as a JSON string.
print_string() {
    printf '%s"' "$1"
    print_words "$2" \\
    printf '"'
}

# Calls the function $1 with the words of each line of $2. Calls do not nest.
each() {
    IFS=$NL
    for record in $2; do
        IFS=' '
        # shellcheck disable=SC2086
        "$1" $record
    done
    IFS=' '
}
