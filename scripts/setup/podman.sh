# What rootless Podman needs besides its packages.

subids_missing() {
    grep -Eqs "^($RUNNER|$(id -u "$RUNNER" 2>/dev/null)):" /etc/subuid && return
    grep -qs '^subid:' /etc/nsswitch.conf && return
    echo "give $RUNNER a range of subordinate user and group ids"
}

subids_apply() {
    local first
    touch /etc/subuid /etc/subgid
    first=$(awk -F: 'BEGIN { free = 100000 } $2 + $3 > free { free = $2 + $3 }
        END { printf "%.0f", free }' /etc/subuid /etc/subgid)
    local range=$first-$((first + 65535))
    usermod --add-subuids "$range" --add-subgids "$range" "$RUNNER"
}

# udev gives this mode; a machine without it leaves the device to root.
tun_missing() {
    [[ ! -c /dev/net/tun || $(stat -c %a /dev/net/tun) == 666 ]] ||
        echo "give /dev/net/tun its usual mode, 0666, for rootless networking"
}

tun_apply() { chmod 666 /dev/net/tun; }

podman_has_defaults_that_fail() {
    ! has_systemd || [[ ! -e /sys/fs/cgroup/cgroup.controllers ]]
}

# Only for a user who has never set up or run Podman.
podman_settings_missing() {
    local home
    if runner_exists; then
        home=$(runner_home)
        [[ -e $home/.config/containers || -e $home/.local/share/containers ]] && return
    fi
    echo "write first Podman settings for $RUNNER, in ~/.config/containers"
}

podman_settings_apply() {
    local folder
    folder=$(runner_home)/.config/containers
    as_runner mkdir -p "$folder"
    # Podman 4.3 would pick vfs, which copies every layer for every container.
    [[ -e /etc/containers/storage.conf ]] ||
        as_runner tee "$folder/storage.conf" <"$ROOT/scripts/setup/storage.conf" >/dev/null
    if podman_has_defaults_that_fail && has runc; then
        as_runner tee "$folder/containers.conf" <"$ROOT/scripts/setup/containers.conf" >/dev/null
    fi
}

# Podman forgets running containers only when a reboot empties its runtime folder. If its
# processes were killed instead, it tries to join namespaces that are gone.
podman_state_missing() {
    [[ $RUNNER == "$ACCOUNT" ]] && runner_exists || return 0
    local pause
    pause=$(runtime_folder)/libpod/tmp/pause.pid
    [[ ! -e $pause ]] || pid_file_is_live "$pause" 'catatonit|podman.*|exe' ||
        echo "clear what $RUNNER's killed Podman left in $(runtime_folder)"
}

podman_state_apply() {
    local runtime
    runtime=$(runtime_folder)
    # As root, because some of it belongs to subordinate ids.
    rm -rf --one-file-system "$runtime"/{libpod,containers,netns,runc,crun,podman} \
        "/dev/shm/libpod_rootless_lock_$(id -u "$RUNNER")"
    quietly as_runner podman ps || say "Podman does not answer: run conformance doctor"
}
