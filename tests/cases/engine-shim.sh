#!/bin/sh
# Stands on PATH in an engine's place, and notes what a container is given just before it starts.
printf '%s\n' "$*" >>"$WITNESS_NOTES/calls"
if [ "$1" = start ]; then
    for container; do :; done
    "$WITNESS_ENGINE" container inspect "$container" >"$WITNESS_NOTES/$container.json" </dev/null
    grep -rlF -D skip "$WITNESS_SECRET" "$TMPDIR" >>"$WITNESS_NOTES/copies" 2>/dev/null
fi
exec "$WITNESS_ENGINE" "$@"
