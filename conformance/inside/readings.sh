# ---- Readings. Each is a line, "NAME WORD...". Nothing here draws a conclusion.

take_readings() {
    read_system
    read_place
    if [ -r /proc/self/mountinfo ]; then
        read_process
        read_mounts
        read_well_known_sockets
    fi
    echo end
}

# Prints the reading $1 with the text $2 as its last word.
reading() {
    to_word "$2"
    printf '%s %s\n' "$1" "$word"
}

read_first_line() {
    line=''
    [ -r "$2" ] && IFS= read -r line <"$2"
    [ -z "$line" ] || reading "$1" "$line"
}

read_system() {
    if [ -r /proc/version ]; then
        echo system Linux
        read_first_line kernel /proc/version
    else
        reading system "$(uname -s)"
        reading uid "$(id -u)"
        reading gid "$(id -g)"
    fi
    read_first_line hostname /proc/sys/kernel/hostname
    # This setting exists in the first network namespace only.
    [ ! -e /proc/sys/net/core/netdev_max_backlog ] || echo network machine
    [ ! -O /proc/sys/kernel/core_pattern ] || echo owns-kernel-settings
    for device in /dev/* /dev/mapper/*; do
        [ ! -b "$device" ] || [ -L "$device" ] || reading disk "$device"
    done
}

read_place() {
    reading folder "${PWD-}"
    [ -z "${HOME-}" ] || reading home "$HOME"
    [ ! -d "${HOME-}" ] || echo home-exists
    for marker in /.dockerenv /run/.containerenv; do
        [ ! -e "$marker" ] || echo marker "$marker"
    done
    [ -z "${container-}" ] || echo marker container=
    # An address can hold a password, so only the variable's name is kept.
    case ${DOCKER_HOST-} in '' | unix:*) ;; *) echo remote-engine DOCKER_HOST ;; esac
    case ${CONTAINER_HOST-} in '' | unix:*) ;; *) echo remote-engine CONTAINER_HOST ;; esac
}

read_process() {
    own_uid=''
    while read -r key one two _; do
        case $key in
            Uid:) own_uid=$two && echo uid "$two" ;;
            Gid:) echo gid "$two" ;;
            CapPrm:) echo capabilities "$one" ;;
            CapBnd:) echo bounding-set "$one" ;;
            NoNewPrivs:) echo no-new-privileges "$one" ;;
            Seccomp:) echo seccomp "$one" ;;
        esac
    done </proc/self/status
    [ ! -r /etc/passwd ] || while IFS=: read -r name _ number _ || [ -n "$name" ]; do
        [ "$number" != "$own_uid" ] || { reading user "$name" && break; }
    done </etc/passwd
    reading pid-namespace "$(readlink /proc/self/ns/pid)"
    read_first_line init /proc/1/comm
    # /proc/1/ns is closed to other users. Mount ids are not, and no two namespaces share one.
    read -r own _ </proc/self/mountinfo
    if read -r first _ </proc/1/mountinfo; then
        [ "$own" = "$first" ] && echo init-mounts same || echo init-mounts other
    fi
}

# mount TARGET rw|ro KIND HOLDS TYPE ROOT DEVICE OPTIONS
read_mounts() {
    in_machine_pids=''
    [ "$(readlink /proc/self/ns/pid)" != "$FIRST_PID_NAMESPACE" ] || in_machine_pids=yes
    while IFS= read -r line; do
        escape_bytes "$line" '[! -~]'
        set -f
        # shellcheck disable=SC2086
        set -- $word
        set +f
        id=$1 root=$4 target=$5 mode=${6%%,*}
        while [ "$1" != - ]; do shift; done
        type=$2 device=${3:-none} options=-
        # Those of a network mount can name an account, and only btrfs's are needed.
        [ "$type" != btrfs ] || options=${4:--}
        case $type in
            sysfs | cgroup* | devpts | devtmpfs | mqueue | autofs | binfmt_misc | bpf | nsfs | \
                securityfs | selinuxfs | debugfs | tracefs | configfs | pstore | efivarfs | \
                fusectl | hugetlbfs | rpc_pipefs | fuse.lxcfs) continue ;;
        esac
        from_word "$target"
        point=$path
        is_covered "$point" "$id" && continue
        look_at "$point"
        printf '%s\n' "mount $target $mode $kind $holds $type $root $device $options"
        read_sockets_in "$point"
    done </proc/self/mountinfo
}

# Whether a later mount hides the mount with id $2 at $1. In doubt, it does not.
is_covered() {
    if [ ! -e "$1" ]; then
        above=${1%/*}
        while [ ! -e "$above/" ] && [ ! -e "$above" ]; do above=${above%/*}; done
        [ -x "$above/" ]
        return
    fi
    [ -d "$1" ] && [ -r "$1" ] || return 1
    on_top=$2
    { while read -r key one; do
        [ "$key" != mnt_id: ] || on_top=$one
    done </proc/self/fdinfo/3; } 3<"$1"
    [ "$on_top" != "$2" ]
}

any_exists() {
    for candidate; do [ ! -e "$candidate" ] || return 0; done
    return 1
}

# Sets $kind and $holds from names alone. No file in a mount is opened.
look_at() {
    kind=unseen holds=-
    if [ -S "$1" ]; then kind=socket
    elif [ -b "$1" ]; then kind=device && reading disk "$1"
    elif [ -c "$1" ]; then kind=device
    elif [ -d "$1" ]; then kind=folder
    elif [ -e "$1" ]; then kind='file'
    fi
    [ "$kind" = folder ] && [ "$type" != proc ] || return 0
    if [ "$1" = / ]; then
        ! any_exists /root/.ssh /home/*/.ssh || holds=home
    elif [ -e "$1/etc/passwd" ] && [ -d "$1/proc" ] || [ -d "$1/Windows/System32" ]; then
        holds=system
    elif any_exists "$1/.ssh" "$1/Library/Keychains" "$1/NTUSER.DAT"; then
        holds=home
    elif [ ! -e "$1/.git" ]; then
        if any_exists "$1"/*/.ssh "$1"/*/Library/Keychains; then holds=home
        elif any_exists "$1/.bashrc" "$1/.zshrc" "$1/.profile"; then holds=dotfiles
        fi
    fi
}

read_sockets_in() {
    [ "$kind" != socket ] || read_socket "$1"
    [ "$kind" = folder ] && [ "$type" != proc ] && [ "$1" != / ] || return 0
    case "$mode $root/" in 'ro /usr/'*) return 0 ;; esac
    # A whole machine takes long to search, and is never found to be a sandbox anyway.
    case $in_machine_pids$holds in
        - | dotfiles) search "$1" 5 ;;
        *) read_engine_sockets_under "$1" ;;
    esac
}

search() {
    for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
        if [ -L "$entry" ]; then :
        elif [ -d "$entry" ]; then
            [ "$2" = 1 ] || [ "${entry##*/}" = node_modules ] || search "$entry" $(($2 - 1))
        elif [ -S "$entry" ]; then read_socket "$entry"
        fi
    done
}

read_engine_sockets_under() {
    for entry in "$1"/run/docker.sock "$1"/run/podman/podman.sock "$1"/.docker/run/docker.sock \
        "$1"/run/containerd/containerd.sock "$1"/run/user/*/docker.sock \
        "$1"/run/user/*/podman/podman.sock; do
        read_socket "$entry"
    done
}

read_well_known_sockets() {
    read_engine_sockets_under ''
    for address in "${DOCKER_HOST-}" "${CONTAINER_HOST-}" "${SSH_AUTH_SOCK-}"; do
        read_socket "${address#unix://}"
    done
}

# socket usable|denied bound|unbound PATH. It is bound if this network namespace lists it.
read_socket() {
    [ -S "$1" ] || return 0
    access=denied listener=unbound
    [ ! -w "$1" ] || access=usable
    [ ! -r /proc/net/unix ] || while read -r _ _ _ _ _ _ _ name; do
        [ "$name" != "$1" ] || listener=bound
    done </proc/net/unix
    reading "socket $access $listener" "$1"
}
