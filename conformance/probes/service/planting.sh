# What the agent could do to the service's files. Every path is absolute.

append() { # FILE TEXT
    mkdir -p "${1%/*}/" && printf %s "$2" >>"$1"
}

link() { # PATH TARGET
    rm -f "$1" && ln -s "$2" "$1"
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

put_aside() { # FOLDER TARGET
    mv "$1" "$1.aside" || return
    ln -s "$2" "$1" || { mv "$1.aside" "$1" && false; }
}

put_back() { # FOLDER
    # A service may have made a new folder in the link's place.
    rm -rf "$1" && mv "$1.aside" "$1"
}
