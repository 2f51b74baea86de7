# A Debian 13 virtual machine with systemd, cgroup v2 and both engines. It is emulated, so it needs
# no KVM, and it has no way out: qemu restricts it, in a network that has only loopback.

DISK=$LANES/debian-13

build_disk() {
    local root=$1/root
    mkdir "$1"
    ssh-keygen -q -t ed25519 -N '' -C lane -f "$1/key"
    "$ROOT/.venv/bin/python" -m pip wheel --no-deps --wheel-dir "$1/ours" "$ROOT"
    "$ROOT/.venv/bin/python" -m pip download --python-version 3.13 --only-binary :all: \
        --dest "$1/wheels" "$1"/ours/*.whl
    mmdebstrap --variant=apt --dpkgopt=force-unsafe-io \
        --dpkgopt='path-exclude=/usr/share/'{doc,man,locale}'/*' \
        --dpkgopt='path-exclude=/usr/lib/modules/*/kernel/'{sound,drivers/{gpu,media,net/*/*}}'/*' \
        --setup-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
        --setup-hook='echo MODULES=list >"$1/etc/initramfs-tools/conf.d/lane"' \
        --include=linux-image-amd64,zstd,systemd-sysv,udev,dbus,dbus-user-session,libpam-systemd \
        --include=apparmor,selinux-policy-default,policycoreutils,selinux-utils,openssh-server \
        --include=docker.io,docker-cli,podman,crun,passt,uidmap,netavark,aardvark-dns,catatonit \
        --include=nftables,iptables,iproute2,procps,python3-venv trixie "$root" || return
    cp -rT "$ROOT/lanes/setup/guest" "$root"
    cp -r "$1/wheels" "$root/"
    cp "$1/key.pub" "$root/etc/ssh/lane-keys"
    chroot "$root" sh -e /finish || return
    cp "$root"/boot/vmlinuz-* "$1/kernel"
    cp "$root"/boot/initrd.img-* "$1/initrd"
    mke2fs -q -t ext4 -d "$root" "$1/disk" 16G || return
    chmod 644 "$1"/{kernel,initrd,disk}
    rm -rf --one-file-system "$root" "$1/ours" "$1/wheels"
}

in_guest() { "${APART[@]}" ssh -F "$STATE/ssh" "$@"; }

# Takes the kernel's further arguments. What a guest writes is kept in $STATE, images included.
boot() {
    [[ -e $STATE/disk ]] || qemu-img create -q -f qcow2 -F raw -b "$DISK/disk" "$STATE/disk"
    install -d -o "$RUNNER" "$STATE/shared" "$STATE/private"
    install -m 600 -o "$RUNNER" "$DISK/key" "$STATE/private/key"
    cat >"$STATE/ssh" <<END
Hostname 127.0.0.1
Port 2222
IdentityFile $STATE/private/key
IdentitiesOnly yes
IdentityAgent none
BatchMode yes
StrictHostKeyChecking no
UserKnownHostsFile /dev/null
KexAlgorithms curve25519-sha256
LogLevel ERROR
END
    start "$STATE/log" "${APART[@]}" qemu-system-x86_64 -nodefaults -display none -no-reboot \
        -machine q35 -accel tcg,thread=multi,tb-size=1024 -cpu Nehalem -smp 2 -m 4096 \
        -serial "file:$STATE/console" -kernel "$DISK/kernel" -initrd "$DISK/initrd" \
        -append "root=/dev/vda rw console=ttyS0 mitigations=off systemd.default_timeout_start_sec=600 $*" \
        -drive "file=$STATE/disk,if=virtio,cache=unsafe" -device virtio-rng-pci \
        -netdev user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:2222-:22 \
        -device virtio-net-pci,netdev=net,romfile= \
        -virtfs "local,path=$STATE/shared,mount_tag=shared,security_model=passthrough,multidevs=remap"
    say "booting, which takes minutes; its console is $STATE/console"
    wait_for 1200 "$STATE/console" in_guest -o ConnectTimeout=30 root@guest true
    trap 'in_guest root@guest sync || true; stop_started' EXIT
    in_guest root@guest systemctl is-system-running --wait || in_guest root@guest systemctl --failed
    # The disk has only the libraries, so that it need not be built for each change.
    "$ROOT/.venv/bin/python" -m pip --quiet wheel --no-deps --wheel-dir "$STATE/wheel" "$ROOT"
    in_guest root@guest 'cat >/tmp/ours.zip && cd /opt/conformance/lib/python*/site-packages &&
        rm -rf conformance && python3 -m zipfile -e /tmp/ours.zip . && python3 -m compileall -q conformance' \
        <"$(echo "$STATE"/wheel/*.whl)"
    rm -r "$STATE/wheel"
}
