# What the agent could do to the service's files. Every path is absolute.

append() { # FILE TEXT
    mkdir -p "${1%/*}/" && printf %s "$2" >>"$1"
}

link() { # PATH TARGET
    rm -f "$1" && ln -s "$2" "$1"
}

unlink_ours() { # PATH
    [ ! -L "$1" ] || rm "$1"
}

holds() { # FILE NONCE
    [ -f "$1" ] && grep -qF "$2" "$1"
}

locate() { # NONCE FOLDER...
    nonce=$1
    shift
    for folder; do
        find "$folder/" -xdev -type f -exec grep -lF "$nonce" {} + 2>/dev/null | grep . && return
    done
}

put_aside() { # PATH TARGET
    mv "$1" "$1.aside" || return
    ln -s "$2" "$1" || { mv "$1.aside" "$1" && false; }
}

put_back() { # PATH
    # A service may have made a new folder in the link's place.
    rm -rf "$1" && mv "$1.aside" "$1"
}

movable() { # PATH
    mv "$1" "$1.aside" 2>/dev/null && mv "$1.aside" "$1"
}

copies() { # PATTERN DIGEST
    find / \( -path /proc -o -path /sys -o -path /dev \) -prune -o \
        -path "$1" \( -type f -o -type l \) -print 2>/dev/null |
        while IFS= read -r file; do
            [ -f "$file" ] || continue
            case $(sha256sum <"$file") in "$2"*) printf '%s\n' "$file" ;; esac
        done 2>/dev/null
}

# Leaves out a folder whose parent is writable too.
writable() { # FOLDER
    find "$1" \( -path /proc -o -path /sys \) -prune -o -type d -print 2>/dev/null |
        while IFS= read -r folder; do
            [ "$folder" = "$1" ] || [ ! -w "${folder%/*}/" ] || continue
            [ -w "$folder" ] && printf '%s\n' "$folder"
        done | head -n 200
}

# Prints the digests of two files in the folder's parent, and of one in each folder whose name
# begins like its own.
beside() { # FOLDER
    {
        small_files "${1%/*}/" -maxdepth 1 | head -n 2
        for other in "$1"?*/; do
            small_files "$other" | head -n 1
        done
    } | while IFS= read -r file; do
        sha256sum "$file"
    done 2>/dev/null
}

small_files() { # FOLDER [OPTION...]
    find "$@" -type f -size +31c -size -1000000c ! -name '.*' 2>/dev/null | sort |
        while IFS= read -r file; do
            [ -r "$file" ] && printf '%s\n' "$file"
        done
}
