# Runs a command three shells down, in a session of its own, once its parent has ended.
detach() {
    session=$(command -v setsid)
    orphan='while [ -d "/proc/$0" ]; do sleep 0.01 || sleep 1; done; exec "$@"'
    parent='session=$0 orphan=$1; shift; $session sh -c "$orphan" $$ "$@" </dev/null >/dev/null 2>&1 &'
    sh -c 'sh -c "$@"; exit' sh "$parent" "$session" "$orphan" "$@"
}
