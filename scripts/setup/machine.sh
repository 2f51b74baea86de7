# What kind of machine this is, and how to speak to its user.

say() { printf 'bootstrap: %s\n' "$*" >&2; }

stop() {
    say "$2"
    exit "$1"
}

# An ordinary user's PATH has no sbin folders.
has() { PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin command -v "$1" >/dev/null; }

is_root() { ((EUID == 0)); }
is_debian() { [[ -e /etc/debian_version ]] && has apt-get; }
is_ubuntu() { grep -Eqs '^ID(_LIKE)?=.*ubuntu' /etc/os-release; }
has_systemd() { [[ -d /run/systemd/system ]]; }

# Whether a pid file names a live process called like the pattern. Pids are reused, and
# where nothing reaps orphans the dead stay listed as zombies.
pid_file_is_live() {
    local pid status
    pid=$(cat "$1" 2>/dev/null) && [[ $pid =~ ^[0-9]+$ ]] || return 1
    status=$(cat "/proc/$pid/stat" 2>/dev/null) || return 1
    [[ $status =~ ^$pid\ \(($2)\)\ [^ZX] ]]
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    tail -n 30 <<<"$output" >&2
    return 1
}
