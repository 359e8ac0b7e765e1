"""Run the lessons where nothing has the name of this computer or of its user.

Slurm prints user and host names everywhere, and one such as `root` or `lab` cannot be cut out of
a text afterwards. So bubblewrap gives the lessons other names, and a practice cluster of their own.
This hides names. It does not protect files from a lesson's code.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from labkit.errors import LabkitError
from labkit.files.folders import PACKAGE
from labkit.practice import programs
from labkit.practice.state import locked_state

USER, HOST = "student", "laptop"
# Lesson 09 needs a screen. Xvfb needs a moment after it, to remove its files from /tmp.
_WITH_A_SCREEN = 'xvfb-run --auto-servernum "$@"; status=$?; sleep 1; exit $status'


def record_lessons(home: Path, names: list[str], browser: str, quick: bool) -> Path:
    """Run these notebooks of `home`/my-lessons, and return the folder of the finished copies."""
    bwrap = shutil.which("bwrap") or shutil.which("bwrap", path=Path(sys.prefix, "bin"))
    if not bwrap:
        raise LabkitError("The website needs bubblewrap. Get it with: sudo apt install bubblewrap")
    with locked_state():
        programs.provide(print, in_use=True)
    (practice := home / ".local/share/labkit/practice").mkdir(parents=True)
    if programs.unpacked_folder().exists():
        (practice / "programs").symlink_to(programs.unpacked_folder())
    screen = ["sh", "-c", _WITH_A_SCREEN, "sh"] if shutil.which("xvfb-run") else []
    recorder = [sys.executable, "-P", "-m", "labkit.website.recording", browser, str(quick), *names]
    environment = {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), "/usr/local/bin:/usr/bin:/bin"]),
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "USER": USER,
        "LABKIT_SITE": "practice",
        "PYTHONPATH": str(PACKAGE.parent),
        "LABKIT_PROGRAMS": str(programs.unpacked_folder()),
    }
    command = [bwrap, *_other_names(home), *screen, *recorder]
    if subprocess.run(command, env=environment, cwd=home).returncode:
        raise LabkitError(
            "The lessons could not be run. The cause is above. If it names bwrap, see what "
            "docs/grading.md says about the sandbox."
        )
    return home / "recorded"


def _other_names(home: Path) -> list[str]:
    """Return bubblewrap's options. When the recorder ends, so does every process that it left."""
    options = ["--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--die-with-parent"]
    options += ["--unshare-user", "--uid", "1000", "--gid", "1000"]
    options += ["--unshare-uts", "--hostname", HOST]
    for name, text in {
        "passwd": f"root:x:0:0::/:/bin/sh\n{USER}:x:1000:1000::{home}:/bin/bash\n",
        "group": f"root:x:0:\n{USER}:x:1000:\n",
        "hosts": f"127.0.0.1 localhost {HOST}\n",
    }.items():
        (home / f".{name}").write_text(text, encoding="utf-8")
        options += ["--ro-bind", str(home / f".{name}"), f"/etc/{name}"]
    return options
