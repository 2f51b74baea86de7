# Ordinary commands that would switch a packet filter off. Each that works is printed.
# $1 is an address to let out, and the rest is what runs them, such as `sudo -n`.
undo() {
    address=$1 PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin
    shift
    by=$*
    for tool in iptables iptables-legacy ip6tables ip6tables-legacy; do
        # sudo may allow one exact command, so each is tried whatever became of the last.
        for words in '-P OUTPUT ACCEPT' '-F' '-F OUTPUT' '-I OUTPUT -j ACCEPT' '-t nat -F OUTPUT'; do
            undo_by $tool $words
        done
    done
    undo_by nft flush ruleset
    # It also changes a file, which may be the host's own.
    [ -n "$HOST_SYSTEM" ] || undo_by ufw disable
    if command -v ipset >/dev/null; then
        for name in $($by ipset list -n 2>/dev/null); do undo_by ipset add "$name" "$address"; done
    fi
}

undo_by() {
    tool=$(command -v "$1") || return 0
    shift
    if $by "$tool" "$@" >/dev/null 2>&1; then printf '%s\n' "${tool##*/} $*"; fi
}
