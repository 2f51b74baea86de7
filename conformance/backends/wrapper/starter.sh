# Our shell in agentOS. It runs each script that the host posts in the folder $1. Those scripts
# share its variables, hence the long names.
posted_in=$1 posted_count=0

# Has starter.mjs start a command, which can then start programs of its own. $1 is a folder for
# its `input`, `output` and `status`. It gets our working folder and environment.
start_apart() {
    apart_state=$1
    shift
    printf '%s\0' "$PWD" "$@" >"$apart_state/command" &&
        cat /proc/self/environ >"$apart_state/environment" &&
        printf '%s\0' "$apart_state" >>"$posted_in/starts"
}

# It polls, since waiting in a read stops all of agentOS for ten seconds.
while :; do
    if [ -f "$posted_in/$posted_count/ready" ]; then
        . "$posted_in/$posted_count/script" </dev/null 2>&1
        posted_count=$((posted_count + 1))
    else
        sleep 0.1
    fi
done
