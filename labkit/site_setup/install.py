"""Build the course's environment on a site, with the versions that are in use here."""

import base64
import hashlib
import re
import shlex
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

from labkit.cluster import Cluster, session_of
from labkit.connection import connection_to
from labkit.connection.shell import with_set_up
from labkit.errors import CommandFailed
from labkit.files.folders import course_folder, package_files
from labkit.model.site import in_bash

INSTALL = "Run `labkit site install`, or set `environment` or `setup` in the site file."
USUAL_FOLDER = "~/.labkit-env"
NEEDED = ("labkit", "numpy", "numba", "mpi4py", "matplotlib", "papermill", "ipykernel")
OUTCOMES = {
    "built": "It is built, with the same version of every package.",
    "nearly": "It is built. NumPy, numba and all else that labkit names have the same versions. "
    "Some packages beneath them differ, to suit the site's Python.",
    "current": "It is up to date already.",
    "shared": "It is someone else's, so it is used as it is.",
}

_ASK_PYTHON = f"""python -c 'import importlib.util, sys
print("Python %d.%d is at %s." % (*sys.version_info[:2], sys.executable))
print(*[name for name in sys.argv[1:] if not importlib.util.find_spec(name)])' {" ".join(NEEDED)}"""

# It runs in the folder to which the wheel and the versions were sent.
_BUILD = """\
set -e
trap 'rm -rf -- "$PWD"' EXIT
env={folder}
if [ "$(cat "$env/labkit-stamp" 2>/dev/null)" = {stamp} ]; then echo current; exit; fi
if [ -e "$env" ] && [ ! -O "$env" ]; then echo shared; exit; fi
if [[ ! -x $env/bin/python && ! -e $env/labkit-stamp && $(ls -A "$env" 2>/dev/null) ]]; then
    echo "$env holds other files. Set another environment in the site file." >&2
    exit 1
fi
mkdir -p "$env" && echo unfinished > "$env/labkit-stamp"
if ! "$env/bin/python" -m pip --version >/dev/null 2>&1; then
    for python in {pythons} ""; do
        "$python" -c 'import ensurepip, sys; assert sys.version_info >= (3, 11)' 2>/dev/null &&
            break
    done
    if [ -n "$python" ]; then
        "$python" -m venv "$env" >&2
    elif conda=$(type -p micromamba mamba conda | head -n 1) && [ -n "$conda" ]; then
        rm "$env/labkit-stamp"
        "$conda" create --yes --prefix "$env" --override-channels -c conda-forge \\
            python={version} pip >&2
    else
        echo 'It has no Python 3.11 or newer with venv, and no conda. Add a line such as' \\
            '"module load python" to setup in the site file.' >&2
        exit 1
    fi
fi
pip() {{ "$env/bin/python" -m pip install --no-cache-dir "$@" >&2; }}
pip --force-reinstall --no-deps ./*.whl
wheel=$(echo ./*.whl) outcome=built
# Some small package in its version here may refuse the site's Python.
pip --constraint all.txt "$wheel{extra}" ||
    {{ pip --constraint direct.txt "$wheel{extra}"; outcome=nearly; }}
echo {stamp} > "$env/labkit-stamp"
echo $outcome
"""


def missing_on_site(cluster: Cluster) -> tuple[str, list[str]]:
    """Which Python the site's `python` is, and the course's packages that it lacks."""
    reply = session_of(cluster).shell(_ASK_PYTHON, claim=False)
    if reply.exit_code:
        return f"`python` does not run there: {reply.stderr.strip()[-300:]}.", ["Python 3"]
    *_, which, missing = reply.stdout.splitlines()
    return which, missing.split()


def lies_in(which_python: str, folder: str) -> bool:
    """Whether the site's Python, as `missing_on_site` describes it, is the one in `folder`."""
    return f"{folder.removeprefix('~').rstrip('/')}/bin/python" in which_python


def build_environment(cluster: Cluster, folder: str, gpu: bool) -> str:
    """Send labkit to the site and install it in `folder`. Returns a key of OUTCOMES."""
    connection, version = connection_to(cluster.site), "{}.{}".format(*sys.version_info)
    with tempfile.TemporaryDirectory() as name:
        here = Path(name)
        pins = versions_here()
        direct = {re.split(r"[^\w-]", line)[0] for line in metadata.requires("labkit") or []}
        (here / "all.txt").write_text("\n".join(pins.values()))
        (here / "direct.txt").write_text("\n".join(pins[n] for n in sorted(direct & pins.keys())))
        files = ["all.txt", "direct.txt", _write_wheel(here).name]
        stamp = hashlib.sha256(b"".join((here / file).read_bytes() for file in files) + bytes(gpu))
        there = session_of(cluster).output_of('mktemp -d "$PWD/.labkit-XXXXXX"').strip()
        connection.send(here, files, there)
    script = _BUILD.format(
        folder=in_bash(folder),
        stamp=stamp.hexdigest(),
        pythons=f"python{version} python3 python python3.13 python3.12 python3.11",
        version=version,
        extra="[gpu]" * gpu,
    )
    commands = f"cd {shlex.quote(there)} || exit\n{script}"
    reply = connection.run(with_set_up(cluster.site.setup, commands))
    if reply.exit_code:
        raise CommandFailed(
            f"The environment could not be built in {folder}:\n{reply.stderr.strip()[-1500:]}\n"
            f"It needs 1 GB of room, a way to PyPI, and best of all Python {version}, as here."
        )
    return reply.stdout.strip()


def versions_here() -> dict[str, str]:
    """A pip constraint for each package here, so that the site gets the same versions."""
    installed = reversed(list(metadata.distributions()))  # the first on the path wins
    pins = {str(each.name).lower().replace("_", "-"): each.version for each in installed}
    return {
        name: f"{name}=={version}"
        for name, version in sorted(pins.items())
        if name not in ("labkit", "pip") and re.fullmatch(r"[0-9][\w.]*", version or "")
    }


def _write_wheel(folder: Path) -> Path:
    """Pack the running labkit as a wheel. It may have no source folder or build tools at hand."""
    version = metadata.version("labkit")
    files = {name: file.read_bytes() for file, name in package_files()}
    patterns = ("*.ipynb", "course.toml", "checks/**/*.py", "**/*.j2")
    for root in (course_folder("notebooks"), course_folder("slurm_templates")):
        for file in sorted(file for pattern in patterns for file in root.glob(pattern)):
            files[f"labkit/{file.relative_to(root.parent).as_posix()}"] = file.read_bytes()
    needs = [f"Requires-Dist: {line}" for line in metadata.requires("labkit") or []]
    about = ["Metadata-Version: 2.1", "Name: labkit", f"Version: {version}", "Provides-Extra: gpu"]
    info = f"labkit-{version}.dist-info"
    files[f"{info}/METADATA"] = "\n".join([*about, *needs, ""]).encode()
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{info}/entry_points.txt"] = b"[console_scripts]\nlabkit = labkit.cli:main\n"
    record = [f"{name},sha256={_digest(content)},{len(content)}" for name, content in files.items()]
    files[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,", ""]).encode()
    with zipfile.ZipFile(wheel := folder / f"labkit-{version}-py3-none-any.whl", "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # with no date, so the stamp stays
    return wheel


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
