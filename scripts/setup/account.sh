# The user who runs the suite. It is never root, so that Podman is really rootless.

ACCOUNT=conformance
if is_root; then RUNNER=${RUNNER:-$ACCOUNT}; else RUNNER=$(id -un); fi

runner_exists() { id "$RUNNER" &>/dev/null; }
runner_home() { getent passwd "$RUNNER" | cut -d: -f6; }
runtime_folder() { echo "/run/user/$(id -u "$RUNNER")"; }

account_missing() {
    runner_exists || echo "add the ordinary user $RUNNER, who runs the suite"
}

account_apply() { useradd --create-home --shell /bin/bash "$RUNNER"; }

session_missing() {
    [[ $RUNNER == "$ACCOUNT" ]] || return 0
    runner_exists && [[ -d $(runtime_folder) ]] && return
    echo "give $RUNNER a runtime folder under /run/user"
}

session_apply() {
    if has_systemd && loginctl enable-linger "$RUNNER"; then
        systemctl start "user@$(id -u "$RUNNER").service"
    else
        install -d -m 700 -o "$RUNNER" -g "$(id -g "$RUNNER")" "$(runtime_folder)"
    fi
}

# Sets PASSED_ON to the variables that package clients and the suite read. Nothing else of
# the caller's environment, which may hold keys, reaches another user.
passed_on() {
    local name
    PASSED_ON=()
    for name in $(compgen -e); do
        case $name in
        CI | TERM | COLUMNS | NO_COLOR | FORCE_COLOR | LANG | LC_* | TZ | \
            CONFORMANCE_* | CONTAINER_ENGINE | DOCKER_HOST | PYTEST_ADDOPTS | \
            SSL_CERT_* | *_CA_BUNDLE | NODE_EXTRA_CA_CERTS | PIP_* | NPM_CONFIG_* | npm_config_* | \
            *_PROXY | *_proxy)
            PASSED_ON+=("$name=${!name}")
            ;;
        esac
    done
}

exec_as_runner() {
    local home cache runtime
    home=$(runner_home)
    cache=$home/.cache/conformance
    runtime=$(runtime_folder)
    passed_on
    [[ -S $runtime/bus ]] && PASSED_ON+=("DBUS_SESSION_BUS_ADDRESS=unix:path=$runtime/bus")
    # The checkout is read-only to this user, so whatever caches beside the source is sent home.
    exec setpriv --reuid "$RUNNER" --regid "$(id -g "$RUNNER")" --init-groups \
        env -i "${PASSED_ON[@]}" \
        HOME="$home" USER="$RUNNER" LOGNAME="$RUNNER" SHELL=/bin/bash XDG_RUNTIME_DIR="$runtime" \
        PATH="$ROOT/.venv/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
        PYTHONPYCACHEPREFIX="$cache/bytecode" HYPOTHESIS_STORAGE_DIRECTORY="$cache/hypothesis" \
        RUFF_CACHE_DIR="$cache/ruff" MYPY_CACHE_DIR="$cache/mypy" \
        GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0="$ROOT" \
        "$@"
}

as_runner() { (exec_as_runner "$@"); }
