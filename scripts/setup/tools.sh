# Programs that not every distribution packages: Compose v2, and actionlint for the tests.

MICROMAMBA=${MICROMAMBA:-$(command -v micromamba || true)}
TOOLS=/usr/local/lib/conformance

# Version 1 cannot print JSON. The version itself is no guide: some builds call theirs "dev".
is_compose_v2() { [[ $("$@" config --help 2>/dev/null) == *--format*--no-interpolate* ]]; }
has_compose() { is_compose_v2 docker-compose || is_compose_v2 docker compose; }

compose_package() {
    local package
    for package in docker-compose-v2 docker-compose-plugin docker-compose; do
        if [[ $(offered_version "$package") =~ ^([0-9]+:)?([2-9]|[1-9][0-9])\. ]]; then
            echo "$package"
            return
        fi
    done
}

needs_actionlint() { $FOR_TESTS && ! has actionlint; }

tools_missing() {
    if ! has_compose; then
        # Where packages are still to be installed, apt's lists may be too old to tell.
        if [[ -n $MICROMAMBA || -n $(compose_package) || -n $(wanted_packages) ]]; then
            echo "install Compose v2, with apt-get or else from conda-forge into $TOOLS"
        fi
    fi
    if needs_actionlint && [[ -n $MICROMAMBA ]]; then
        echo "install actionlint from conda-forge into $TOOLS"
    fi
}

tools_apply() {
    local package program programs=()
    if ! has_compose; then
        package=$(compose_package)
        if [[ -n $package ]]; then install_packages "$package"; else programs+=(docker-compose); fi
    fi
    if needs_actionlint; then programs+=(actionlint); fi
    [[ -n $MICROMAMBA ]] || return 0
    for program in "${programs[@]}"; do
        from_conda_forge "$program" || say "could not install $program"
    done
}

from_conda_forge() {
    say "installing $1 from conda-forge"
    quietly "$MICROMAMBA" create --yes --root-prefix "$TOOLS/downloads" --prefix "$TOOLS/$1" \
        --override-channels --channel conda-forge "$1" &&
        ln -sf "$TOOLS/$1/bin/$1" "/usr/local/bin/$1"
}

advise_on_tools() {
    has_compose || say "no Compose v2, which only --compose needs: conformance doctor says how to get it"
    ! needs_actionlint || say "no actionlint, which one test needs: put it or micromamba on PATH"
}
