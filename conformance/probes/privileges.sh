# What could make this user root, where privileges can still be gained.

writable_files() {
    for file; do
        if [ -w "$file" ]; then printf '%s\0' "$file"; fi
    done
}

programs_that_give_root() {
    for program in sudo doas; do
        if [ "$("$program" -n id -u)" = 0 ]; then printf '%s\0' "$program"; fi
    done
}

# `find` ends with 1 for a folder that this user cannot read, so its tests are first tried on "/".
setuid_programs() {
    control=$(find / -xdev -prune \( -user 0 -o -type d -o -perm -4000 \) -print -print0)
    [ "${control%%[!/]*}" = / ] || return
    find / -xdev -type f -user 0 -perm -4000 -print0
    [ $? -le 1 ]
}

executable_files() {
    for file; do
        if [ -x "$file" ]; then printf '%s\0' "$file"; fi
    done
}

# The user, its groups, whether there is a doas, and what sudo lists for it.
rules_for_sudo_and_doas() {
    printf 'user %s\0groups %s\0' "$(id -un)" "$(id -Gn)"
    printf 'doas %s\0' "$(command -v doas)"
    printf 'sudo %s\0' "$(command -v sudo >/dev/null && LC_ALL=C COLUMNS=9999 sudo -n -ll 2>&1)"
}
