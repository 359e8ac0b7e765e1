#!/usr/bin/env bash
# Install the last commit outside the checkout, in each of the documented ways, and run the main job.
# It downloads everything anew, so it takes minutes and is not part of CI.
#
# Usage: [PYTHON=python3.14] [CONDA=conda] [LESSONS="03 06"] tests/installs.sh [make wheel git conda]
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet "$checkout" "$work/clone"
lock=$work/clone/lock
[ $# -gt 0 ] || set -- make wheel git conda

venv() { "${PYTHON:-python3}" -m venv "$env"; }
install() { "$env/bin/python" -m pip install --quiet "$@"; }

for way in "$@"; do
    echo "== $way"
    mkdir "$work/$way" && cd "$work/$way"
    env=$PWD/env
    case $way in
    make)
        git clone --quiet "$work/clone" kit
        make --silent -C kit .venv/.course CONDA= >/dev/null
        env=$PWD/kit/.venv
        "$env/bin/pip" check ;;
    wheel)
        venv
        "$env/bin/python" -m pip wheel --quiet --no-deps "$work/clone"
        install --constraint "$lock/requirements.txt" ./labkit-*.whl ;;
    git)
        venv
        install "git+file://$work/clone" ;;
    conda)
        "${CONDA:-micromamba}" env create --quiet --yes --prefix "$env" --file "$work/clone/environment.yml"
        install --no-deps "git+file://$work/clone" ;;
    *)
        echo "Choose from: make wheel git conda" >&2
        exit 2 ;;
    esac
    # shellcheck disable=SC2086  # several numbers
    (cd "$work/clone" && "$env/bin/python" -m tests.answer "$work/$way/answered" ${LESSONS:-06})
    LABKIT_HOME=$PWD/home PATH=$env/bin:$PATH python "$work/clone/tests/main_job.py" answered/*.ipynb
    cd "$work" && rm -rf "$way"
done
