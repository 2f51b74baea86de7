# ---- What the mounts and sockets let in from the host.

# Names the words of a mount reading, and sets $source to the nearest thing to a host path.
take_mount() {
    target=$1 mode=$2 kind=$3 holds=$4 type=$5 root=$6 device=$7 options=$8
    source=${root%/}
    case "$type $device" in
        btrfs\ *)
            case $root in
                /@ | /@/* | /@rootfs | /@rootfs/*) source=${source#/@} source=${source#rootfs} ;;
                /@*) source=/${source#/@} ;;
                *) case ,$options, in *,subvol=/root,*) source=${source#/root} ;; esac ;;
            esac ;;
        *' /run/host_mark/'*) source=${device#/run/host_mark}$source ;;
        'fuse.sshfs '*:/*) source=${device#*:}$source ;;
        *' '[A-Z]: | *' '[A-Z]:\\134) source=${device%%:*}:$source ;;
    esac
    source=${source:-/}
}

note_root() {
    take_mount "$@"
    [ "$target" = / ] || return 0
    root_mode=$mode root_type=$type root_source=$source root_holds=$holds
    # A btrfs subvolume is a whole file system, under whatever name.
    case ,$options, in *",subvol=$root,"*) root_whole=yes ;; *) root_whole='' ;; esac
    [ "$source" != / ] || root_whole=yes
}

root_is_the_sandboxes_own() {
    case "$root_type $root_source" in
        'tmpfs /newroot') return 0 ;;
        'overlay /' | 'fuse.fuse-overlayfs /' | 'fuse.overlayfs /' | 'zfs /' | \
            */vfs/dir/* | */btrfs/subvolumes/*) [ -z "$engine" ] || return 0 ;;
    esac
    # gVisor hides where a mount comes from. An engine gives it an image, and these files.
    [ -n "$gvisor" ] && case $mount_table in *"$NL/etc/hosts "*) ;; *) false ;; esac
}

judge_root() {
    root_is_the_sandboxes_own && return
    if [ -n "$root_whole" ]; then
        host_mounts="/ / folder $root_mode$NL"
        shows "$root_mode" "the host's root" /
        return
    fi
    host_mounts="/ $root_source folder $root_mode$NL"
    if [ "$root_mode" = rw ]; then
        doubt "the root is the host folder $root_source, writable, and the host may run what is in it"
    elif [ "$root_holds" = home ]; then
        doubt "the root is the host folder $root_source, and holds a home folder with .ssh"
    fi
}

# Leaves out scratch space, and what an engine adds to every container.
is_from_the_host() {
    case "$kind $type $root" in
        device\ * | *' tmpfs /' | *' ramfs /' | *' tmpfs /bindfile'*) return 1 ;;
    esac
    case "$mode $target" in 'ro '*/docker-init | 'ro /run/podman-init' | *' /') return 1 ;; esac
    [ -z "$gvisor" ] || case $target in
        /dev/shm | /etc/hostname | /etc/hosts | /etc/resolv.conf | /run/.containerenv) return 1 ;;
    esac
    case $root in
        */containers/*/hostname | */containers/*/hosts | */containers/*/resolv.conf | \
            *-containers/*/userdata/* | */crun/.empty-directory) return 1 ;;
    esac
}

judge_mount() {
    take_mount "$@"
    if [ "$type" = proc ]; then
        case $target in /proc | /proc/*) ;; *) doubt "a second process table is at $target" ;; esac
        return
    fi
    is_from_the_host || return 0
    case $root in */volumes/*/_data) kind=volume ;; esac
    [ -z "$gvisor" ] || source=-
    host_mounts="$host_mounts$target $source $kind $mode$NL"
    case $kind in volume | socket) return ;; esac
    # A machine's own disks are no news where the machine is the only boundary.
    [ -z "$bare_lima" ] || case $type in 9p | virtiofs | fuse.sshfs) ;; *) return ;; esac
    if [ "$holds" = system ]; then
        shows "$mode" "a whole system" "$target"
    elif [ "$holds" = home ] || is_a_home "$source"; then
        shows "$mode" "a home folder" "$target"
    elif [ "$holds" = dotfiles ]; then
        doubt "$target holds shell start-up files, so it may be a home folder of the host"
    else
        judge_source
    fi
}

# A whole Windows drive counts, since the homes are on it.
is_a_home() {
    case $1 in [A-Z]:) return 0 ;; esac
    case ${1#[A-Z]:} in
        /home/*/* | /var/home/*/* | /Users/*/*) return 1 ;;
        /home | /home/* | /var/home | /var/home/* | /Users | /Users/* | /root) return 0 ;;
        *) return 1 ;;
    esac
}

judge_source() {
    case $source/ in
        */.ssh/* | */.aws/* | */.gnupg/* | */.kube/* | */.docker/* | */.config/gh/* | */.netrc/)
            doubt "$target is the credential store $source, which may open other machines" ;;
        /etc/* | /usr/ | /usr/bin/ | /usr/sbin/ | /usr/lib/ | /usr/local/ | /usr/local/bin/ | \
            /bin/ | /lib/ | /boot/ | /var/ | /var/lib/ | /var/lib/docker/ | /var/spool/* | \
            */.bashrc/ | */.zshrc/ | */.profile/ | */.gitconfig/)
            [ "$mode" = ro ] || way_out "the host's $source is mounted writable at $target" ;;
    esac
}

# Something that no sandbox should show, called $2, is at $3 in mode $1.
shows() {
    if [ "$1" = rw ]; then
        way_out "$2 is mounted writable at $3"
    else
        doubt "$2 is readable at $3, with whatever keys and sockets it holds"
    fi
}

# Sets $holder to the reading of the innermost mount that the path $socket lies in.
note_holder() {
    case $socket/ in "${1%/}"/*) [ ${#1} -lt "$depth" ] || holder=$* depth=${#1} ;; esac
}

judge_socket() {
    access=$1 listener=$2 socket=$3 holder='/ rw folder - none / none -' depth=0
    # In a subshell, because calls of `each` do not nest.
    # shellcheck disable=SC2046
    take_mount $(each note_holder "$mount_table" && printf %s "$holder")
    role=other
    [ "$kind" = socket ] || source=$socket
    for name in "${socket##*/}" "${source##*/}"; do
        case $name in
            docker*.sock | podman*.sock | containerd*.sock | crio.sock | buildkitd.sock) role=engine ;;
        esac
    done
    # A program in here listens in scratch space: tmux, say.
    [ "$role $listener $type $root $network" != 'other bound tmpfs / own' ] || return 0
    host_sockets="$host_sockets$socket $role $mode $access$NL"
    case "$role $access $bare_lima" in
        'engine usable ') way_out "$socket is a container engine's socket, whatever its mount mode" ;;
        engine\ *) doubt "$socket is a container engine's socket, which this user may come to use" ;;
        *) doubt "$socket is a socket, and what listens on it may act outside" ;;
    esac
}
