# Programs that not every distribution packages: Compose v2, and for the tests actionlint and
# Podman's Quadlet generator.

MICROMAMBA=${MICROMAMBA:-$(command -v micromamba || true)}
TOOLS=/usr/local/lib/conformance
PODMAN_FOR_QUADLET=podman=5.8.2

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

# The tests use keys that Podman 4 does not have, so a distribution's generator will not do.
needs_quadlet() { $FOR_TESTS && [[ ! -x $TOOLS/podman/libexec/podman/quadlet ]]; }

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
    if needs_quadlet && [[ -n $MICROMAMBA ]]; then
        echo "install Podman's Quadlet generator from conda-forge into $TOOLS, and not on PATH"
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
        from_conda_forge "$program" "$program" && ln -sf "$TOOLS/$program/bin/$program" "/usr/local/bin/$program" ||
            say "could not install $program"
    done
    # The generator needs only libc, and that package's podman is never run.
    ! needs_quadlet || from_conda_forge podman --no-deps "$PODMAN_FOR_QUADLET" ||
        say "could not install the Quadlet generator"
}

# Takes a folder's name, then what micromamba is to install there.
from_conda_forge() {
    say "installing ${*: -1} from conda-forge"
    quietly "$MICROMAMBA" create --yes --root-prefix "$TOOLS/downloads" --prefix "$TOOLS/$1" \
        --override-channels --channel conda-forge "${@:2}"
}

advise_on_tools() {
    has_compose || say "no Compose v2, which only compose files need: conformance doctor says how to get it"
    ! needs_actionlint || say "no actionlint, which one test needs: put it or micromamba on PATH"
    ! needs_quadlet || say "no Quadlet generator in $TOOLS, so its tests need Podman 5's: put micromamba on PATH"
}
