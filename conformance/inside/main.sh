# ---- The command.

USAGE='usage: sh inside.sh [--json | --readings]'

# Judges the readings on standard input, and shows the answer with the function $1.
answer() {
    set -f
    load_readings
    judge
    find_oddities
    "$1"
    return "$status"
}

# Much is unreadable in a sandbox. The verdict says what that cost, so the shell need not.
quietly_take_readings() { (take_readings) 2>&-; }

main() {
    case $* in
        '') quietly_take_readings | answer show_text ;;
        --json) quietly_take_readings | answer show_json ;;
        --readings) quietly_take_readings ;;
        -h | --help) echo "$USAGE" ;;
        *) echo "$USAGE" >&2 && return 2 ;;
    esac
}
