#!/bin/sh
# Stands in for every program that scripts/bootstrap looks for, on a machine with no network.
case "${0##*/} $*" in
"docker version") [ -e /run/stub-daemon ] ;;
"dockerd ") touch /run/stub-daemon && exec sleep 300 ;;
"docker-compose config --help") echo --format --no-interpolate ;;
"python3 -m venv "*) mkdir -p "$3/bin" && ln -s /usr/bin/python3 "$3/bin/pip" ;;
"pip install "*) echo "$*" >>/tmp/pip-calls ;;
"apt-get "*) echo "$*" >>/tmp/apt-calls ;;
esac
