# ---- The verdict. From here on nothing looks at the machine: all comes from the readings.

load_readings() {
    system='' kernel='' hostname='' network=own folder='' home='' home_exists='' markers=''
    uid='' gid='' user='' capabilities='' bounding_set='' no_new_privileges='' seccomp=''
    pid_namespace='' init='' init_mounts='' remote_engine='' disk='' complete=''
    owns_kernel_settings='' mount_table=$NL socket_table=$NL
    while read -r key value; do
        case $key in
            system) system=$value ;;
            kernel) kernel=$value ;;
            hostname) hostname=$value ;;
            network) network=$value ;;
            folder) folder=$value ;;
            home) home=$value ;;
            home-exists) home_exists=yes ;;
            marker) markers=${markers:+$markers, }$value ;;
            uid) uid=$value ;;
            gid) gid=$value ;;
            user) user=$value ;;
            capabilities) capabilities=$value ;;
            bounding-set) bounding_set=$value ;;
            no-new-privileges) no_new_privileges=$value ;;
            seccomp) seccomp=$value ;;
            pid-namespace) pid_namespace=$value ;;
            init) init=$value ;;
            init-mounts) init_mounts=$value ;;
            remote-engine) remote_engine=$value ;;
            owns-kernel-settings) owns_kernel_settings=yes ;;
            disk) disk=${disk:-$value} ;;
            mount) mount_table=$mount_table$value$NL ;;
            socket)
                case $socket_table in
                    *"$NL$value$NL"*) ;;
                    *) socket_table=$socket_table$value$NL ;;
                esac ;;
            end) complete=yes ;;
        esac
    done
}

way_out() { ways_out=$ways_out$1$NL; }
doubt() { doubts=$doubts$1$NL; }

judge() {
    ways_out='' doubts='' host_mounts='' host_sockets='' bare_lima=''
    root_mode='' root_type='' root_source='' root_holds='' root_whole=''
    each note_root "$mount_table"
    find_layers
    if [ "$system" != Linux ]; then
        doubt "only Linux can be measured, and this is ${system:-something else}"
    elif [ -z "$root_mode" ]; then
        doubt "the root's mount cannot be read: /proc is missing, or this is a chroot"
    elif [ -n "$wall" ]; then
        judge_processes
        judge_privileges
        judge_root
        judge_contents
    else
        judge_without_a_wall
    fi
    [ -n "$complete" ] || doubt 'the readings stopped short'

    if [ -n "$ways_out" ]; then verdict=unsandboxed status=1
    elif [ -n "$doubts" ]; then verdict=unknown status=77
    else verdict=sandboxed status=0
    fi
}

judge_contents() {
    each judge_mount "$mount_table"
    each judge_socket "$socket_table"
    [ -z "$remote_engine" ] || doubt "$remote_engine names a container engine on the network"
}

judge_without_a_wall() {
    if [ -n "$lima" ]; then
        bare_lima=yes
        doubt 'the only boundary is a Lima machine, which its host may trust'
        judge_contents
        return
    fi
    judge_root
    judge_contents
    if [ "$no_new_privileges $seccomp" = '1 2' ]; then
        doubts="a system call filter is on, and rules such as Landlock's cannot be read$NL$ways_out$doubts"
        ways_out=''
    elif [ "$pid_namespace" = "$FIRST_PID_NAMESPACE" ]; then
        ways_out="no sandbox is in sight, and the PID namespace is the host's$NL$ways_out"
    else
        doubt 'no known kind of sandbox is in sight'
    fi
}

judge_processes() {
    # gVisor has a process table of its own, whatever the launch asked for.
    [ -z "$gvisor" ] || return 0
    if [ "$pid_namespace" = "$FIRST_PID_NAMESPACE" ]; then
        way_out "the host's processes are in reach: the PID namespace is the host's"
    elif [ -z "$pid_namespace" ] || [ -z "$init_mounts" ]; then
        doubt 'the PID namespace cannot be read: it takes readlink, and a view of process 1'
    elif [ "$init_mounts" != same ]; then
        doubt 'process 1 lives outside this sandbox, so other processes are shared with it'
    fi
}

# Sets $power to a capability in the set $1 that undoes a mount namespace, or fails.
find_power() {
    for power in 21:SYS_ADMIN 16:SYS_MODULE 17:SYS_RAWIO 2:DAC_READ_SEARCH; do
        [ $((0x$1 >> ${power%:*} & 1)) = 0 ] || { power=CAP_${power#*:} && return; }
    done
    return 1
}

judge_privileges() {
    if [ -z "$capabilities" ] || [ -z "$bounding_set" ]; then
        doubt 'the capabilities cannot be read'
    elif find_power "$capabilities"; then
        way_out "the process is privileged: it holds $power"
    elif find_power "$bounding_set"; then
        doubt "the sandbox is privileged: root in it would hold $power"
    fi
    # These files are guarded by their owner alone: no capability is needed to write them.
    [ -z "$owns_kernel_settings" ] || [ -n "$masked$gvisor" ] ||
        way_out "the user is the host's root, and /proc/sys is not mounted read-only"
    [ -z "$disk" ] || doubt "the host's disks are in view, such as $disk"
}
