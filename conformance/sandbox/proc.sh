# Prints a process's boundary as the kernel reports it. $1 is a pid, or "self".
describe_process() {
    has_capabilities=
    while IFS= read -r line; do
        case $line in
            Name:* | Pid:* | PPid:* | Uid:* | Gid:* | Groups:* | Cap???:* | NoNewPrivs:* | Seccomp:*)
                printf 'status %s\n' "$line" ;;
        esac
        case $line in Cap???:*) has_capabilities=yes ;; esac
    done <"/proc/$1/status"
    { read -r line </proc/sys/kernel/random/boot_id && printf 'status Boot: %s\n' "$line"; } 2>/dev/null
    { read -r line </proc/version; } 2>/dev/null
    case $line in 'Linux version '*'-agentos (agentos@'*)
        # A Linux kernel may have any name, but always reports capabilities.
        if [ -z "$has_capabilities" ] && [ ! -e "/proc/$1/mountinfo" ]; then
            printf 'status Kernel: agentOS\nmounts\n'
            cat /proc/mounts
            return
        fi ;;
    *' #1 SMP Sun Jan 10 15:06:54 PST 2016')
        printf 'status Kernel: gVisor\n'
        # Its /proc omits this. The flag is inherited and cannot be cleared, so ours is a floor.
        perl -MPOSIX -e '$call = { x86_64 => 157, aarch64 => 167 }->{ (uname)[4] } or exit;
            $set = syscall $call, 39, 0, 0, 0, 0;
            print "status NoNewPrivs: $set\n" if $set >= 0' 2>/dev/null ;;
    esac
    # One listing costs one process, where readlink would cost one for each namespace.
    ls -l "/proc/$1/ns/" 2>/dev/null | while IFS= read -r line; do
        printf 'namespace %s\n' "${line##* }"
    done
    printf 'mounts\n'
    cat "/proc/$1/mountinfo"
}
