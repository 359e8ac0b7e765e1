"""The throwaway folder in which a script runs. It stands for the whole of a cluster's disks.

Its /home, /scratch and /tmp are folders inside it. So those paths are rewritten in the script on
the way in, and back again in everything that comes out.
"""

import os
import re
import stat
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from labkit.exercises.shell.supervisor import STAND_IN
from labkit.model.site import SET_UP_FILE

HOME = "/home/student"
WORK = f"{HOME}/work"
WRITABLE = ("/home", "/scratch", "/tmp", "/log")
MOST_FILES, MOST_DEPTH = 2000, 30

# A path begins a word, perhaps in quotes, or follows a sign such as the = or :- before a value.
_START = r"""((?:^|(?<=[\s=:(<>,;|&`{])|(?<=:-))["']?)"""
_FOLDERS = re.compile(rf"{_START}(/(?:home|scratch|tmp|apps|etc/profile(?:\.d)?))(?![\w.-])")


class Box:
    """The folder, with a stand-in in its /bin for each of these commands."""

    def __init__(self, commands: Iterable[str], files: Mapping[str, str]) -> None:
        # Not in $TMPDIR, whose name may have spaces: few right answers would survive those.
        self.root = tempfile.mkdtemp(prefix="labkit-", dir=os.path.realpath("/tmp"))
        self.bell = self.path("/bell")
        for folder in (*WRITABLE, WORK, "/bin"):
            self.path(folder).mkdir(parents=True, exist_ok=True)
        self.work_folder = os.open(self.path(WORK), os.O_RDONLY)  # no link can divert this
        os.mkfifo(self.bell)
        self.write("/stand-in", STAND_IN.format(bell=self.bell), mode=0o555)
        self.write("/executable", "", mode=0o755)
        for file in ("/etc/profile", "/etc/profile.d/modules.sh", "/etc/profile.d/lmod.sh"):
            self.write(file, "")
        for file in (f"{HOME}/.bashrc", SET_UP_FILE, f"{HOME}/labkit/{SET_UP_FILE}"):
            self.write(file, "")
        self._commands = list(commands)
        for name in self._commands:
            self.add_stand_in(f"/bin/{name}")
        for path, text in files.items():
            self.write(path, text)

    def __enter__(self) -> "Box":
        return self

    def __exit__(self, *_: object) -> None:
        """Delete the box. Unlike shutil, these programs cope with folders of any depth."""
        os.close(self.work_folder)
        remove = 'PATH=/usr/bin:/bin; rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }'
        subprocess.run(["/bin/sh", "-c", remove, self.root], stderr=subprocess.DEVNULL)

    def path(self, inside: str) -> Path:
        """The real path of one on the pretend cluster. A relative path is in the work folder."""
        return Path(self.root + (inside if inside.startswith("/") else f"{WORK}/{inside}"))

    def write(self, inside: str, text: str, mode: int = 0o644) -> None:
        """Make a file. Use this only before the script starts, since it follows links."""
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        self.path(inside).write_text(text, encoding="utf-8", errors="replace")
        self.path(inside).chmod(mode)

    def add_stand_in(self, inside: str) -> None:
        """Make a command that the supervisor answers."""
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        self.path(inside).symlink_to(self.path("/stand-in"))

    def inward(self, script: str) -> str:
        """Point a script's paths into the box, and /usr/bin/srun and its like at the stand-ins."""
        names = "|".join(map(re.escape, self._commands))
        if re.match(r"#!.*\bsh\b", script):  # sh cannot inherit a function in place of its `kill`
            script = re.sub(r"(?<![\w./-])kill(?= +[-\"$])", "/bin/kill", script)
        script = _FOLDERS.sub(rf"\1{self.root}\2", script)
        return re.sub(
            rf"{_START}(?:/usr|/usr/local)?(/bin/(?:{names}))(?![\w.-])",
            rf"\1{self.root}\2",
            script,
        )

    def outward(self, text: str) -> str:
        """Turn real paths back into those of the pretend cluster."""
        return text.replace(self.root, "")

    def read(self, inside: str, most: int) -> str:
        """The start of a plain file. A link gives nothing, for it may point out of the box."""
        path = self.path(inside)
        try:
            if not stat.S_ISREG(path.lstat().st_mode):
                return ""
            with path.open("rb") as file:
                return self.outward(file.read(most).decode(errors="replace"))
        except OSError:
            return ""

    def contents(self) -> tuple[dict[str, str], set[str]]:
        """The files that a script could have changed, each with how it begins, and the folders."""
        files: dict[str, str] = {}
        folders: set[str] = set()
        for top in ("/home", "/scratch", "/tmp"):
            for folder, below, names in os.walk(self.path(top)):
                folders.add(inside := self.outward(folder))
                files |= {
                    f"{inside}/{n}": self.read(f"{inside}/{n}", 200)
                    for n in names[: max(0, MOST_FILES - len(files))]
                    if n != SET_UP_FILE
                }
                if len(files) + len(folders) > MOST_FILES or inside.count("/") > MOST_DEPTH:
                    below.clear()
        return files, folders
