# ---- Layers, innermost first. They are named from what the kernel says, never from a marker.

find_layers() {
    layers='' wall='' engine='' bubblewrap='' gvisor='' masked='' machine='' lima=''
    each note_layer_signs "$mount_table"
    [ "$init" != bwrap ] || bubblewrap='process 1 is bwrap'
    case $kernel in
        *'4.4.0\040#1\040SMP\040Sun\040Jan\04010\04015:06:54\040PST\0402016'* | *-gvisor*)
            case $root_type in 9p | overlay) gvisor=yes ;; esac ;;
    esac

    [ -z "$bubblewrap" ] || add_wall bubblewrap "$bubblewrap"
    if [ -n "$engine" ]; then
        add_wall "${engine%% *}" "${engine#* }"
    elif [ -n "$masked" ] && [ "$root_type $root_source" = 'overlay /' ]; then
        engine=container
        add_wall container 'the root is an overlay and /proc/sys is read-only'
    fi
    [ -z "$gvisor" ] || add_wall gvisor "the kernel's version is gVisor's"
    find_machines
}

add_layer() { layers="$layers$1 $2$NL"; }

add_wall() {
    wall=yes
    add_layer "$@"
}

note_layer_signs() {
    take_mount "$@"
    case "$target $type $root" in
        '/ tmpfs /newroot') bubblewrap="the root is bubblewrap's own tmpfs" ;;
        '/proc/sys proc '*) [ "$mode" = rw ] || masked=yes ;;
    esac
    case $target in
        /mnt/lima-cidata) lima="$target holds Lima's set-up" ;;
        /etc/hostname | /etc/hosts | /etc/resolv.conf | /run/.containerenv)
            case $root in
                *-containers/*/userdata/*) engine="podman $target is mounted from Podman's store" ;;
                */containers/????????????????????????????????*/"${target##*/}")
                    engine="docker $target is mounted from Docker's store" ;;
            esac ;;
    esac
    case "$type $device" in
        'fakeowner '* | 'fuse.grpcfuse '* | 'fuse.osxfs '* | *' /run/host_mark/'*)
            machine="docker-desktop $target is shared by Docker Desktop" ;;
        'virtiofs mount'[0-9]* | '9p mount'[0-9]* | 'virtiofs lima-'* | '9p lima-'* | \
            'fuse.sshfs :/'*) lima="$target is shared in Lima's way" ;;
        *' /dev/disk/by-label/data-volume')
            lima="$target is on Lima's data volume"
            machine="rancher-desktop $target is on the disk of Lima's Alpine image, which it ships" ;;
    esac
}

find_machines() {
    case $kernel in *-linuxkit*) machine='docker-desktop the kernel is a LinuxKit build' ;; esac
    case $hostname in
        lima-rancher-desktop)
            machine="rancher-desktop the host name is Rancher Desktop's"
            lima="the host name is $hostname" ;;
    esac
    [ -z "$machine" ] || add_layer "${machine%% *}" "${machine#* }"
    [ -z "$lima" ] || add_layer lima "$lima"
    case $kernel in *-[Mm]icrosoft*) add_layer wsl "the kernel is Microsoft's" ;; esac
}
