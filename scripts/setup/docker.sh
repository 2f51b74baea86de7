# Docker's daemon, and the right to use it.

DOCKER_LOG=/var/log/conformance-dockerd.log

docker_answers() { timeout 20 docker version &>/dev/null; }
docker_denies_us() { [[ $(timeout 20 docker version 2>&1) == *[Pp]"ermission denied"* ]]; }

# A daemon that DOCKER_HOST names is its owner's to start, whether it answers or not.
docker_is_not_ours_to_start() { [[ -n ${DOCKER_HOST-} ]] || docker_answers || docker_denies_us; }

docker_missing() {
    docker_is_not_ours_to_start || echo "start Docker's daemon"
}

docker_apply() {
    local daemon='' deadline=$((SECONDS + 120))
    say "starting Docker"
    if has_systemd; then
        systemctl start docker || deadline=0
    elif ! pid_file_is_live /run/docker.pid dockerd; then
        # A killed daemon leaves its pid files, and the next one trusts them.
        rm -f /run/docker.pid
        pid_file_is_live /run/docker/containerd/containerd.pid containerd ||
            rm -f /run/docker/containerd/containerd.pid
        setsid dockerd </dev/null &>"$DOCKER_LOG" &
        daemon=$!
    fi
    until docker_answers; do
        if ((SECONDS >= deadline)) || [[ -n $daemon && ! -e /proc/$daemon ]]; then
            # The gate still runs, and reports this engine as blocked.
            say "Docker did not start: see $DOCKER_LOG or journalctl -u docker"
            return
        fi
        sleep 0.2
    done
}

runner_is_in_docker_group() { [[ " $(id -nG "$RUNNER" 2>/dev/null) " == *" docker "* ]]; }

joined_docker_group_since_login() { runner_is_in_docker_group && [[ " $(id -nG) " != *" docker "* ]]; }

docker_group_missing() {
    runner_is_in_docker_group && return
    ! is_root && { [[ -n ${DOCKER_HOST-} ]] || docker_answers; } && return
    echo "add $RUNNER to the group docker, which is as good as root on this machine"
}

docker_group_apply() {
    groupadd --force --system docker
    usermod --append --groups docker "$RUNNER"
}
