"""Write both lock files anew, with the newest versions that the course allows. See `make lock`.

Usage: python lock/refresh.py [CONDA]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
HEADER = "# Written by `make lock`. `make lab` installs exactly these versions.\n"


def for_pip() -> str:
    """One list for every Python and platform. It suits the gpu extra too."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--universal"]
    command += ["--python-version=3.11", "--extra=gpu", "--no-header", "--no-annotate"]
    return subprocess.check_output([*command, HERE.parent / "pyproject.toml"], text=True)


def for_conda(conda: str) -> str:
    """Python, its packages and MPI. The C libraries beneath them differ between platforms."""
    lines = (HERE.parent / "environment.yml").read_text().partition("dependencies:")[2].split()
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "env")
        command = [conda, "create", "--yes", "--quiet", "--prefix", str(prefix)]
        command += ["--override-channels", "--channel=conda-forge"]
        subprocess.run([*command, *(word for word in lines if word != "-")], check=True)
        records = [json.loads(file.read_bytes()) for file in prefix.glob("conda-meta/*.json")]
    pins = sorted(
        f"  - {each['name']}=={each['version']}\n"
        for each in records
        if each["name"] in ("python", "mpich")
        or any(need.split()[0] == "python" for need in each["depends"])
    )
    return "name: labkit\nchannels:\n  - conda-forge\ndependencies:\n" + "".join(pins)


def main(conda: str = "") -> None:
    (HERE / "requirements.txt").write_text(HEADER + for_pip())
    if conda:
        (HERE / "environment.yml").write_text(HEADER + for_conda(conda))
    else:
        print("lock/environment.yml stays as it is: refreshing it needs conda or micromamba.")


if __name__ == "__main__":
    main(*sys.argv[1:])
