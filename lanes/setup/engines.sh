# Engines that run beside the machine's own. None is installed, and none shares its storage.
# Each start_ function sets USING to the variables by which a client reaches its engine.

UNSTABLE=$LANES/unstable
RUNSC=$LANES/gvisor-program/usr/bin/runsc
PODMAN=$LANES/podman-program

extract_unstable() {
    # A mirror's index of unstable expires within a week. Its signature is still checked.
    mmdebstrap --variant=extract --aptopt='Acquire::Check-Valid-Until "false"' \
        --include='?essential' --include=mount,procps,iproute2,iptables,uidmap \
        --include=docker.io,docker-cli,containerd,runc,rootlesskit,slirp4netns unstable "$1"
    ln -s xtables-nft-multi "$1/usr/sbin/iptables"
    ln -s xtables-nft-multi "$1/usr/sbin/ip6tables"
    mkdir "$1/client"
    ln -s ../usr/bin/docker "$1/client/"
}

# Sets NEWER to the words that run a command on unstable's /usr. Other paths stay the host's, so
# bind sources agree. A /run of its own keeps a daemon away from the machine's containerd.
with_unstable() {
    once "$UNSTABLE" extract_unstable
    NEWER=("${APART[@]}" unshare --mount --propagation=slave sh -ec '
        mount -t tmpfs -o mode=755 run /run
        mount --bind "$0/usr" /usr
        exec env -i PATH=/usr/sbin:/usr/bin:/usr/share/docker.io/contrib "$@"' "$UNSTABLE")
}

use_docker_at() {
    USING=("DOCKER_HOST=unix://$1" CONTAINER_ENGINE=docker "LANE_PATH=$UNSTABLE/client")
    wait_for 120 "$STATE/log" "$UNSTABLE/client/docker" --host "unix://$1" version
}

# $1 is the daemon's settings.
start_daemon() {
    with_unstable
    echo "$1" >"$STATE/daemon.json"
    rm -f "$STATE/pid"
    start "$STATE/log" "${NEWER[@]}" dockerd --config-file "$STATE/daemon.json" \
        --data-root "$STATE/data" --pidfile "$STATE/pid" --host "unix://$STATE/socket" \
        --group "$(id -gn "$RUNNER")" --cgroup-parent conformance-lane
    use_docker_at "$STATE/socket"
}

# Unstable's runsc panics within 30 forks.
runtimes() {
    once "${RUNSC%/usr/*}" mmdebstrap --variant=extract --include=runsc trixie
    # With its own overlay over the root, a build would lose what each RUN wrote.
    RUNTIMES='"runtimes": {"runsc": {"path": "'$ROOT'/lanes/setup/runsc",
        "runtimeArgs": ["'$RUNSC'", "--overlay2=none"]}}'
}

start_docker() {
    runtimes
    start_daemon "{$RUNTIMES}"
}

start_gvisor() {
    runtimes
    start_daemon "{$RUNTIMES, \"default-runtime\": \"runsc\"}"
}

start_rootless-docker() {
    with_unstable
    rm -rf --one-file-system "$STATE/run"
    install -d -m 700 -o "$RUNNER" "$STATE/run" "$STATE/home"
    start "$STATE/log" "${NEWER[@]}" HOME="$STATE/home" XDG_RUNTIME_DIR="$STATE/run" \
        setpriv --reuid "$RUNNER" --regid "$(id -g "$RUNNER")" --init-groups dockerd-rootless.sh
    use_docker_at "$STATE/run/docker.sock"
}

start_podman() {
    [[ -n $MICROMAMBA ]] || stop 77 "Podman 5 comes from conda-forge: put micromamba on PATH"
    # Its programs name their own folder, so it cannot be made aside.
    [[ -x $PODMAN/bin/podman ]] || quietly "$MICROMAMBA" create --yes --prefix "$PODMAN" \
        --root-prefix "$LANES/downloads" --override-channels --channel conda-forge "$PODMAN_FOR_QUADLET"
    rm -rf --one-file-system "$STATE/run"
    # With keep-id, the runtime enters these as another user.
    install -d -m 711 -o "$RUNNER" -g "$(id -g "$RUNNER")" "$STATE"/{run,data,networks}
    mkdir -p "$STATE/client"
    ln -sf "$PODMAN/bin/podman" "$STATE/client/"
    printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "%s"\n' \
        "$STATE/data" "$STATE/run/containers" >"$STATE/storage.conf"
    cat "$ROOT/scripts/setup/containers.conf" - >"$STATE/containers.conf" <<END
lock_type = "file"
conmon_path = ["$PODMAN/bin/conmon"]
helper_binaries_dir = ["$PODMAN/libexec/podman", "$PODMAN/lib/podman", "$PODMAN/bin", "/usr/bin"]
runtimes = { runc = ["$PODMAN/bin/runc"] }
[network]
network_backend = "netavark"
network_config_dir = "$STATE/networks"
default_rootless_network_cmd = "slirp4netns"
END
    USING=(CONTAINER_ENGINE=podman "LANE_PATH=$STATE/client" "XDG_RUNTIME_DIR=$STATE/run"
        "CONTAINERS_CONF=$STATE/containers.conf" "CONTAINERS_STORAGE_CONF=$STATE/storage.conf"
        PODMAN_IGNORE_CGROUPSV1_WARNING=1)
    # That ends the process which keeps its user namespace.
    trap 'using podman system migrate; stop_started' EXIT
}

_FIRST_ON_PATH=(sh -c 'PATH=$LANE_PATH:$PATH exec "$@"' sh)

# Runs a command with that engine and no network; or, for downloads, with the machine's.
using() { apart_as_runner "${USING[@]}" "${_FIRST_ON_PATH[@]}" "$@"; }
using_online() { as_runner env "${USING[@]}" "${_FIRST_ON_PATH[@]}" "$@"; }
