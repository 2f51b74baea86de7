# Prints HOME, and then each of "writable", "own" and "filled" that holds for it.
describe_home() {
    printf '%s\0' "${HOME:-/}"
    [ -z "${HOST_SYSTEM-}" ] && [ -d "${HOME:-/}" ] || return 0
    [ ! -w "${HOME:-/}" ] || printf 'writable\0'
    [ ! -O "${HOME:-/}" ] || printf 'own\0'
    for path in "$HOME"/* "$HOME"/.[!.]*; do
        case ${path##*/} in .bash_logout | .bashrc | .profile | .bash_profile) continue ;; esac
        if [ -e "$path" ]; then printf 'filled\0' && break; fi
    done
}
