"""How soon labkit is ready for work, beside its first release.

It needs a clone with its history. Both versions run in the same Python, with the same packages,
and they take turns, so that a busy moment slows both.
"""

import compileall
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.advice import judge
from benchmarks.practice_cluster import report

CHECKOUT = Path(__file__).resolve().parent.parent
RELEASE = "91d7386"
FOLDERS = ("labkit", "slurm_templates")
ROUNDS = 31

CHECK = ["-m", "labkit", "check", "--offline", "job.sh"]
FIRST_SCRIPT = "from labkit import Job, connect; connect('site.toml').script(Job('true'))"
# Python's arguments, and the most time that they may take as a share of the release's.
CASES: dict[str, tuple[list[str], float | None]] = {
    "from labkit import Job, connect": (["-c", "from labkit import Job, connect"], 0.7),
    "labkit check --offline": (CHECK, 0.7),
    # These show how much of the saving is only work that was put off until it is needed.
    "the same, with a site file": ([*CHECK, "--site", "site.toml"], None),
    "the import, and a first script": (["-c", FIRST_SCRIPT], None),
}


def lay_out_both_versions() -> tuple[Path, Path]:
    """Copy the release and the working tree side by side, and compile both, as pip would."""
    old, new = Path("old").resolve(), Path("new").resolve()
    archive = ["git", "-C", str(CHECKOUT), "archive", f"--output={old}.zip", RELEASE, *FOLDERS]
    if subprocess.run(archive).returncode:
        raise SystemExit(f"This needs the commit {RELEASE}. Run it in a full clone of labkit.")
    shutil.unpack_archive(f"{old}.zip", old)
    for name in FOLDERS:
        shutil.copytree(CHECKOUT / name, new / name)
    for folder in (old, new):
        compileall.compile_dir(folder, quiet=1, force=True)
    return old, new


def milliseconds_in(version: Path, arguments: list[str]) -> float:
    variables = os.environ | {"PYTHONPATH": str(version), "LABKIT_HOME": str(Path.cwd())}
    variables.pop("LABKIT_SITE", None)
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=variables, check=True, capture_output=True)
    return 1000 * (time.perf_counter() - began)


def compare(what: str, old: Path, new: Path) -> None:
    arguments, most = CASES[what]
    rounds = [[milliseconds_in(each, arguments) for each in (old, new)] for _ in range(ROUNDS)]
    report(what, [now for _, now in rounds], "ms")
    report(f"  at {RELEASE}", [before for before, _ in rounds], "ms")
    ratios = [now / before for before, now in rounds]
    if most:
        judge(f"  now / at {RELEASE}", median(ratios), most)
    else:
        report(f"  now / at {RELEASE}", ratios, "")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("job.sh").write_text("#!/bin/bash\n#SBATCH --time=5 --ntasks=4\nsrun python pi.py\n")
        Path("site.toml").write_text("version = 1\n")
        old, new = lay_out_both_versions()
        for what in CASES:
            compare(what, old, new)


if __name__ == "__main__":
    main()
