#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the autograder.
set -euo pipefail
root=${AUTOGRADER:-/autograder}

python=python3
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    python=python3.11 # Ubuntu 22.04's own is 3.10
fi
if ! "$python" -c 'import ensurepip' 2>/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y "$python" "$python-venv"
fi
# These are the compilers and other tools that the checks run. MPI comes with Python's packages.
read -ra tools <<<"$(tr '\r\n' '  ' <"$root/source/apt-packages.txt")"
if [ "${#tools[@]}" != 0 ] && ! dpkg --status "${tools[@]}" >/dev/null 2>&1; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y "${tools[@]}"
fi
"$python" -m venv "$root/venv"
"$root/venv/bin/python" -m pip install --quiet --requirement "$root/source/requirements.txt"

# Answers run as a user with no rights, who may read labkit but not the instructor's own checks.
packages=$("$root/venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cp -R "$root/source/labkit" "$root/source/notebooks" "$packages"
"$root/venv/bin/python" -m compileall -q "$packages/labkit"
chmod -R a+rX "$root/venv"
