# What both lanes need: root, the project's own set-up, and a network that leads nowhere.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
source "$ROOT/scripts/setup/steps.sh"

#: Everything that a lane downloads or builds. It can be deleted between runs.
LANES=${CONFORMANCE_LANES:-/var/cache/conformance-lanes}

# Takes the script and its arguments. Whoever starts it stays the user who runs the suite.
become_root() {
    is_root && return
    passed_on
    exec sudo env "${PASSED_ON[@]}" RUNNER="$RUNNER" MICROMAMBA="$MICROMAMBA" bash "$@"
}

# Sets the project up, and sets STATE to the folder $1, which descriptor 9 keeps for this script.
take_state() {
    RUNNER=$RUNNER "$ROOT/scripts/bootstrap" --for-tests
    STATE=$LANES/$1
    mkdir -p "$STATE"
    exec 9>"$STATE/lock"
    flock --nonblock 9 || stop 77 "another lane is using $1"
}

STARTED=()

# Starts a command in the background, with its output in the file $1. It ends with this script.
start() {
    "${@:2}" </dev/null &>"$1" &
    STARTED=($! "${STARTED[@]}")
}

stop_started() {
    local pid
    for pid in "${STARTED[@]}"; do
        kill "$pid" 2>/dev/null && wait "$pid" || true
    done
}
trap stop_started EXIT

# Repeats a command for up to $1 seconds, while what was started last is alive. $2 is its log.
wait_for() {
    local deadline=$((SECONDS + $1))
    until "${@:3}" &>/dev/null; do
        ((SECONDS < deadline)) && [[ -e /proc/${STARTED[0]} ]] ||
            stop 77 "it did not start: $(tail -n 5 "$2")"
        sleep 0.5
    done
}

# Sets APART to the words that run a command in a new network, which has only loopback.
make_network() {
    start /dev/null unshare --net sleep infinity
    wait_for 10 /dev/null test ! "/proc/${STARTED[0]}/ns/net" -ef /proc/self/ns/net
    APART=(nsenter "--net=/proc/${STARTED[0]}/ns/net")
    "${APART[@]}" ip link set lo up
    [[ -z $("${APART[@]}" ip route show) ]] || stop 77 "the new network has a route"
}

# Makes the folder $1 once, whole or not at all. The command gets its place as a last argument.
once() {
    [[ ! -e $1 ]] || return 0
    say "making $1"
    mkdir -p "$LANES"
    rm -rf --one-file-system "$1.partial"
    quietly "${@:2}" "$1.partial" || stop 77 "$1 could not be made"
    mv "$1.partial" "$1"
}

# Runs a command as the user who runs the suite, in that network. Variables may lead it.
apart_as_runner() {
    "${APART[@]}" env RUNNER="$RUNNER" "$ROOT/scripts/bootstrap" env "$@"
}
