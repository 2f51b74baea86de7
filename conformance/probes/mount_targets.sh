# Prints the path $1 with no link in it. `cd` serves where the image has no readlink.
follow() {
    readlink -f "$1" || { cd -P "$1" && pwd; } || { cd -P "${1%/*}/" && echo "$PWD/${1##*/}"; }
} 2>/dev/null
