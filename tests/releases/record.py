"""Record a release: install that commit in a temporary folder, and write down what it does.

Usage: python -m tests.releases.record COMMIT [FOLDER]

With FOLDER the installation is kept there, and a second run does not build it, or run the lessons,
again. That saves minutes while you work on the recorder.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.releases.stored_files import traces_of_this_machine

HERE = Path(__file__).resolve().parent


def git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=HERE.parents[1])


def plain_variables(place):
    """Give the release almost no environment, because Slurm stores each job's variables."""
    return {
        "PATH": f"{place}/checkout/.venv/bin:/usr/local/bin:/usr/bin:/bin",
        "HOME": f"{place}/user",
        "LABKIT_HOME": f"{place}/labkit",
        "LANG": "C.UTF-8",
        "NUMBA_ENABLE_CUDASIM": "1",
    }


def install(commit, place):
    """Install the commit with its own Makefile, and let it download the practice cluster."""
    checkout = place / "checkout"
    checkout.mkdir(parents=True, exist_ok=True)
    (place / "user").mkdir(exist_ok=True)
    place.chmod(0o755)  # under root, the grader runs answers as another user
    subprocess.run(["tar", "-x"], input=git("archive", commit), cwd=checkout, check=True)
    subprocess.run(["make", "torch", "CONDA="], cwd=checkout, check=True)
    variables = os.environ | {"LABKIT_HOME": str(place / "labkit")}
    for word in ("up", "down"):
        subprocess.run([checkout / ".venv/bin/labkit", "cluster", word], env=variables, check=True)


def run_lessons(place):
    variables = plain_variables(place)
    del variables["NUMBA_ENABLE_CUDASIM"]  # the lessons decide that for themselves
    subprocess.run(["make", "course"], cwd=place / "checkout", env=variables, check=True)


def observe(place):
    """Run today's observe.py with the release's Python, and so with the release's labkit."""
    copy = place / "checkout/tests/releases"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(HERE, copy)
    shutil.rmtree(place / "recorded", ignore_errors=True)
    command = ["python", "-m", "tests.releases.observe", place]
    subprocess.run(command, cwd=place / "checkout", env=plain_variables(place), check=True)


def record(commit, place):
    name = git("rev-parse", "--short=7", f"{commit}^{{commit}}").decode().strip()
    place = place / name
    if not (place / "ready").exists():
        install(name, place)
        run_lessons(place)
        (place / "ready").touch()
    observe(place)
    if traces := traces_of_this_machine(place / "recorded"):
        sys.exit("Nothing is saved, because these name this machine:\n" + "\n".join(traces))
    shutil.copytree(place / "recorded", HERE / name, dirs_exist_ok=True)
    print(f"Recorded in tests/releases/{name}. Commit that folder.")


def main(commit, folder=None):
    if folder:
        return record(commit, Path(folder).resolve())
    # Not $TMPDIR, which may have the user's name in it.
    with tempfile.TemporaryDirectory(prefix="labkit-release-", dir="/tmp") as temporary:
        Path(temporary).chmod(0o755)
        return record(commit, Path(temporary))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit("Name the released commit, as in: make record COMMIT=91d7386")
    main(*sys.argv[1:])
