#!/bin/sh
# Starts as an agent only while its partner is running, and only in scratch space of its own.
# `app2` then waits for `app` to be stopped, which must not take `app2` with it.
me=$1 partner=$2
shift 2
mkdir "$HOME/taken" "$TMPDIR/taken" || exit
echo $$ >"/tmp/$me.pid"
until [ -s "/tmp/$partner.pid" ]; do sleep 0.1; done
if [ "$me" = app2 ]; then
    while kill -0 "$(cat /tmp/app.pid)"; do sleep 0.1; done
fi
exec node /opt/mine/homemade.mjs "$@"
