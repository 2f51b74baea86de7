# Lets the ordinary user read root's checkout and write its reports.

checkout_is_reachable() {
    local user=nobody
    runner_exists && user=$RUNNER
    setpriv --reuid "$user" --regid "$(id -g "$user")" --clear-groups \
        test -r "$ROOT/pyproject.toml" -a -r "$ROOT/conformance/cli.py"
}

open_reports() {
    mkdir -p "$ROOT/reports"
    find "$ROOT/reports" ! -user "$RUNNER" ! -name '*.schema.json' -exec chown -h "$RUNNER:" {} +
}

# For a checkout under /root, say. The folders above it stay as closed as their owner made them.
run_in_copy() {
    local copy status=0
    copy=/var/cache/conformance/checkout-$(cksum <<<"$ROOT" | cut -d' ' -f1)
    say "$RUNNER cannot enter $ROOT, so this runs in a copy: $copy"
    (umask 022 && mkdir -p "$copy")
    exec 7<"$copy"
    flock 7
    find "$copy" -mindepth 1 -maxdepth 1 ! -name .venv -exec rm -rf {} +
    # What git ignores may be private, and the copy is readable by all.
    tar -C "$ROOT" --exclude-ignore=.gitignore --anchored --exclude=./{.git,.venv,.nox,.env} \
        --mode=a+rX -cf - . | tar -C "$copy" --no-same-owner -xf -
    (ROOT=$copy && checkout_is_reachable) || stop 77 "$RUNNER cannot enter $copy either"
    (cd "$copy" && exec bash scripts/bootstrap "$@" 7<&-) || status=$?
    [[ ! -d $copy/reports ]] || cp -R "$copy/reports" "$ROOT/"
    exit "$status"
}
