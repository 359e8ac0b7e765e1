#!/bin/sh
# Build the course's Python environment in .venv. The Makefile and the Dockerfile run this.
#
# Usage: [CONDA=micromamba] [PYTHON=python3] [LOCK=lock/] sh lock/install.sh [STAMP]
#
# An environment cannot be moved once it is built. So the earlier one steps aside meanwhile, and
# comes back unless the new one works. The new one is finished when .venv/.course holds STAMP.
set -eu
: "${CONDA=}" "${PYTHON=python3}" "${LOCK=lock/}"
earlier=.venv.earlier
downloads=$PWD/.venv.downloads  # in place of a cache in the home folder, which would stay for ever
pins=${LOCK:+--constraint ${LOCK}requirements.txt}

pip() { .venv/bin/python -m pip --disable-pip-version-check --no-cache-dir "$@"; }

tidy_up() {
    if [ ! -f .venv/.course ] && [ -d $earlier ]; then
        rm -rf .venv && mv $earlier .venv
        [ ! -f .venv/.course ] ||
            echo "Your earlier environment is back. To work with it: .venv/bin/labkit lab" >&2
    fi
    rm -rf $earlier "$downloads"
}

with_conda() {
    echo "Creating the course environment in .venv with $CONDA. This takes a minute or two."
    # `env create` also consults Anaconda's own channels, and a new Miniconda stops at their terms.
    mkdir -p "$downloads" &&
        sed -n '/^dependencies:/,$s/^  - //p' "${LOCK}environment.yml" >"$downloads/wanted.txt" &&
        CONDA_PKGS_DIRS=$downloads "$CONDA" create --yes --prefix "$PWD/.venv" \
            --override-channels --channel conda-forge --file "$downloads/wanted.txt" &&
        pip install --quiet --no-deps --editable .
}

# Print the path of a wheel of pip. Debian and Ubuntu may have none, and installing one needs root.
# Unpacking one does not.
find_pip() (
    own=$(.venv/bin/python -c 'import os; print(os.path.dirname(os.__file__))')/ensurepip/_bundled
    for wheel in "$own"/pip-*.whl /usr/share/python-wheels/pip-*.whl; do
        [ ! -f "$wheel" ] || { echo "$wheel" && exit; }
    done
    mkdir -p "$downloads/partial" && cd "$downloads" || exit
    apt() { apt-get -qq -o Dir::State::Lists="$PWD" -o Dir::Cache="$PWD" -o Debug::NoLocking=1 "$@"; }
    apt update >update.log 2>&1
    apt download python3-pip-whl >&2 && dpkg-deb -x python3-pip-whl*.deb . &&
        echo "$PWD"/usr/share/python-wheels/pip-*.whl
)

# pip can run straight from its wheel.
first_pip() { .venv/bin/python "$pip_wheel/pip" --disable-pip-version-check --no-cache-dir "$@"; }

# uv installs the same packages several times faster. It reads none of pip's settings by itself,
# so pip's report tells us which index it uses.
with_uv() {
    said=$(first_pip install --only-binary :all: --target "$downloads/uv" uv) || return
    index=$(echo "$said" | sed -n 's/^Looking in indexes: \([^,]*\).*/\1/p')
    # shellcheck disable=SC2086  # $pins is two words, or none
    UV_NATIVE_TLS=1 "$downloads/uv/bin/uv" pip install --quiet --python .venv/bin/python \
        --cache-dir "$downloads/cache" ${index:+--default-index "$index"} \
        ${PYTHONDONTWRITEBYTECODE:+--compile-bytecode} $pins --editable . pip
}

with_python() {
    if ! "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        echo "The course needs Python 3.11 or newer, and '$PYTHON' is older or missing." >&2
        echo "Name another, as in 'make lab PYTHON=python3.12', or install micromamba." >&2
        echo "Or run it in a container, which needs no Python: see docs/container.md" >&2
        exit 1
    fi
    echo "Creating the course environment in .venv. This takes up to a minute."
    "$PYTHON" -m venv --clear --without-pip .venv
    if pip_wheel=$(find_pip); then
        with_uv && return
        echo "uv could not install it, so pip will. That takes a few minutes."
        first_pip install --quiet "$pip_wheel"
    elif ! .venv/bin/python -m ensurepip --default-pip >/dev/null 2>&1; then
        echo "This Python has no pip. Install python3-venv or micromamba, then try again." >&2
        exit 1
    fi
    # shellcheck disable=SC2086
    pip install $pins --editable . || {
        [ -z "$LOCK" ] || echo "If a locked version was not found: make lab LOCK=" >&2
        exit 1
    }
}

earlier_version_of() {
    for record in "$earlier"/lib/python3*/site-packages/"$1"-*.dist-info; do
        [ ! -d "$record" ] || basename "$record" .dist-info | sed 's/^[^-]*-//; s/+.*//'
    done | head -n 1
}

add_the_earlier_extras() {
    if [ -n "$(earlier_version_of numba_cuda)" ]; then
        echo "Adding numba-cuda and CuPy again."
        [ ! -d .venv/conda-meta ] || pins=
        # shellcheck disable=SC2086
        pip install --quiet $pins --editable ".[gpu]"
    fi
    if torch=$(earlier_version_of torch) && [ -n "$torch" ]; then
        echo "Adding PyTorch $torch again."
        # `make torch` leaves its ARGS there, such as the address of the CPU build.
        cp $earlier/.torch .venv 2>/dev/null || : >.venv/.torch
        # shellcheck disable=SC2046
        pip install --quiet --editable ".[torch]" "torch==$torch" $(cat .venv/.torch)
    fi
}

# These imports prove that it works, and compile what JupyterLab and the first job will need.
try_it() {
    .venv/bin/python -c 'import numba, matplotlib.pyplot, labkit.cli.lessons' &
    .venv/bin/python -c 'import jupyterlab.labapp, ipykernel.kernelapp, ipywidgets'
    wait $!
}

tidy_up  # after a run that was killed
if [ "$(df -Pk . | awk 'END { print $(NF - 2) }')" -lt 1000000 ]; then
    echo "The course environment needs 1 GB, and this disk has less free. Make room first." >&2
    exit 1
fi
trap tidy_up EXIT
trap 'exit 130' INT TERM HUP
[ ! -d .venv ] || mv .venv $earlier
if [ -z "$CONDA" ]; then
    with_python
elif ! with_conda; then
    echo "$CONDA could not create it, for the reason above. Trying plain Python instead."
    rm -rf .venv
    with_python
fi
add_the_earlier_extras
try_it
echo "${1-}" >.venv/.course
