# The Python environment, in .venv.

VENV=$ROOT/.venv
VENV_STAMP=$VENV/installed-pyproject.toml

# The system's Python comes first: one under root's home is out of another user's reach.
find_python() {
    local python
    for python in /usr/bin/python3 python3 python3.14 python3.13 python3.12 python3.11; do
        if "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    return 1
}

can_make_venv() { [[ -x $VENV/bin/pip || $(find_python) == /usr/bin/python3 ]]; }

venv_is_current() { cmp -s "$ROOT/pyproject.toml" "$VENV_STAMP"; }

ensure_venv() (
    venv_is_current && return
    [[ -w $ROOT ]] || stop 77 ".venv is out of date: run scripts/bootstrap as the owner of $ROOT"
    umask 022
    if has flock; then
        exec 8<"$ROOT/scripts/setup"
        flock 8
        venv_is_current && return
    fi
    say "installing the Python environment in .venv"
    if [[ ! -x $VENV/bin/pip ]]; then
        python=$(find_python) || stop 77 "Python 3.11 or later, with venv, is needed: install it"
        "$python" -m venv "$VENV"
    fi
    cp "$ROOT/pyproject.toml" "$VENV_STAMP.new"
    quietly "$VENV/bin/pip" install --editable "$ROOT[dev]" || stop 77 "pip failed; the cause is above"
    mv "$VENV_STAMP.new" "$VENV_STAMP"
)
