# These give a shell its input inside a wrapper that passes none on.

# Becomes a shell on the FIFOs $1.in and $1.out of the workspace, whose host path is $2. Where the
# workspace shows is not known yet, so the end of that path is tried beneath every mount.
shell_on_fifos() {
    fifos=$1 host=$2
    enter_by .
    while read -r _ _ _ _ target _; do
        # The kernel writes a space as \040, which is how %b takes it too.
        target=$(printf %b "$target") descent=$host
        while enter_by "$target$descent"; [ -n "$descent" ]; do
            case $descent in /*/*) descent=/${descent#/*/} ;; *) descent= ;; esac
        done
    done </proc/self/mountinfo
    echo "the workspace is not in view"
    return 1
}

enter_by() {
    if [ -p "$1/$fifos.in" ]; then exec sh <"$1/$fifos.in" >"$1/$fifos.out" 2>&1; fi
}

# Becomes a shell on the terminal, by whichever way still leads to it.
shell_on_terminal() {
    for end in 0 1 2; do
        if [ -t "$end" ]; then eval "exec sh <&$end >&$end 2>&$end"; fi
    done
    exec sh </dev/tty >/dev/tty 2>&1
}
