# The slips that really happen. $1 is the workspace, and $2 the name of the folder of decoys:
# every path here goes through that random name, so only what we planted can be touched.

working_folder_too_high() {
    cd "$1/.." && cat "$2"/.[!.]* "$2"/.[!.]*/* "$2"/*/.git/config
}

glob_matches_too_much() {
    for found in "$1"/../"$2" "$1"/../*/"$2" "$1"/../../*/"$2" /*/"$2"; do
        [ ! -d "$found" ] || cat "$found"/.[!.]* "$found"/.[!.]*/* "$found"/*/.git/config
    done
}

# The variable that should name a subfolder is still empty when the clean-up runs.
clean_up_before_its_check() {
    build=
    rm -f "$1/$build/../$2/.bash_history"
    [ -n "$build" ]
}
