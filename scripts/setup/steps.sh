# The steps that change the system, in order. Each is two functions:
#   STEP_missing  prints what it would do, one change a line, and nothing if all is there
#   STEP_apply    does it, as root
STEPS=(packages account docker docker_group subids tun session podman_settings podman_state tools)

FOR_TESTS=${FOR_TESTS:-false}

for part in machine account packages docker podman tools; do
    source "$ROOT/scripts/setup/$part.sh"
done

apply_as_root() {
    local elevate=()
    if ! is_root; then
        has sudo || stop 77 "these changes need root, and sudo is not installed"
        elevate=(sudo)
    fi
    passed_on
    "${elevate[@]}" env "${PASSED_ON[@]}" RUNNER="$RUNNER" FOR_TESTS="$FOR_TESTS" \
        MICROMAMBA="$MICROMAMBA" bash "$ROOT/scripts/setup/apply" "$@" </dev/null >&2
}
