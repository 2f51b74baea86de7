# Runs the shell command $1 on a new pseudo-terminal.
if command -v script >/dev/null; then
    # script starts $SHELL, which for a service account may be nologin.
    SHELL=$(command -v sh) exec script -q -c "$1" /dev/null
elif command -v python3 >/dev/null; then
    exec python3 -c 'import pty, sys; pty.spawn(["sh", "-c", sys.argv[1]])' "$1"
fi
echo "the image has neither script nor python3 to open a terminal with"
exit 127
