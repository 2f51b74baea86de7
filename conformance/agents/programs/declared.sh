# Finds what a declared agent is made of, and starts nothing. $1 and $2 begin its command.
for name in perl node python3; do
    path=$(command -v "$name") && echo "found $name $path"
done
case $1 in
    /*/node) echo "found node $1" ;;
    # A virtual environment need not be on PATH, and keeps its Python beside its programs.
    /*) [ -x "${1%/*}/python3" ] && echo "found python3 ${1%/*}/python3" ;;
esac

# An interpreter's script is the application, and the interpreter is not.
case $2 in
    /*) [ -f "$2" ] && path=$2 || path=$(command -v "$1") ;;
    *) path=$(command -v "$1") ;;
esac
[ -z "$path" ] || echo "found program $(readlink -f "$path" 2>/dev/null || echo "$path")"
