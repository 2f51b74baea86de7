# The distribution's packages. Programs are looked for, and not package names, so that an
# engine from another source (Docker's own packages, say) is left as it is.

wanted_packages() {
    /usr/bin/python3 -c 'import ensurepip' 2>/dev/null || echo python3-venv
    has dockerd || docker_is_not_ours_to_start || echo docker.io
    has podman || echo podman
    has newuidmap || echo uidmap
    has slirp4netns || has pasta || echo slirp4netns
    has mmdebstrap || echo mmdebstrap
    [[ -e /usr/share/keyrings/debian-archive-keyring.gpg ]] || echo debian-archive-keyring
    # Root's own npm may lie in its home, where the user who runs the suite cannot go.
    if [[ $RUNNER == "$ACCOUNT" ]]; then PATH=/usr/local/bin:/usr/bin has npm; else has npm; fi ||
        echo npm
    $FOR_TESTS || return 0
    has bwrap || echo bubblewrap
    # srt, a wrapper under test, calls these two.
    has socat || echo socat
    has rg || echo ripgrep
    has git || echo git
    [[ -d /usr/share/doc/busybox-static ]] || echo busybox-static
    has chromium || if is_ubuntu; then echo chromium-browser; else echo chromium; fi
}

# What an engine only recommends but needs here. Which of these exist varies by release.
companions_of() {
    case $1 in
    docker.io) echo docker-cli iptables apparmor ;;
    podman)
        echo fuse-overlayfs netavark aardvark-dns catatonit passt iptables
        has runc || echo runc
        if has_systemd; then echo dbus-user-session; fi
        ;;
    esac
}

offered_version() { apt-cache policy "$1" | sed -n 's/^ *Candidate: \([0-9]\)/\1/p'; }

install_packages() {
    quietly env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --no-install-recommends --no-remove -o DPkg::Lock::Timeout=300 "$@"
}

packages_missing() {
    local wanted
    wanted=$(wanted_packages | xargs)
    [[ -z $wanted ]] || echo "install with apt-get, with what they need: $wanted"
}

packages_apply() {
    local package companion packages=()
    say "installing packages"
    quietly apt-get update || say "apt-get update failed; going on with the lists that are there"
    for package in $(wanted_packages); do
        packages+=("$package")
        for companion in $(companions_of "$package"); do
            [[ -z $(offered_version "$companion") ]] || packages+=("$companion")
        done
    done
    install_packages "${packages[@]}"
}
