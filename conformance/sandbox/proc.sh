# Prints a process's boundary as the kernel reports it. $1 is a pid, or "self".
describe_process() {
    while IFS= read -r line; do
        case $line in
            Name:* | Pid:* | PPid:* | Uid:* | Gid:* | Groups:* | Cap???:* | NoNewPrivs:* | Seccomp:*)
                printf 'status %s\n' "$line" ;;
        esac
    done <"/proc/$1/status"
    # One listing costs one process, where readlink would cost one for each namespace.
    ls -l "/proc/$1/ns/" 2>/dev/null | while IFS= read -r line; do
        printf 'namespace %s\n' "${line##* }"
    done
    printf 'mounts\n'
    cat "/proc/$1/mountinfo"
}
