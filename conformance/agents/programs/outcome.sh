# Says what the shell finds at a step's path $2: the step's text $3, something else, or nothing.
outcome() {
    found=nothing
    [ ! -e "$2" ] || found=other
    if [ -f "$2" ] && [ -r "$2" ]; then
        while IFS= read -r line || [ -n "$line" ]; do
            case $line in *"$3"*) found=text ;; esac
        done <"$2"
    fi
    echo "outcome $1 $found"
}
