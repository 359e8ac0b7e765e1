"""Give each folder on the user's computer a folder of its own on the site.

If two shared one, a file sent from the second would replace an input of the first one's job. The
first folder to be used gets the site's work folder itself, so most people have just that short
path. A file there names its owner, and every other folder gets a subfolder.
"""

import hashlib
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from labkit.connection import Connection
from labkit.errors import CommandFailed
from labkit.jobs.notices import tell
from labkit.jobs.receipts import recent_receipts
from labkit.model.site import Site

OWNER = ".labkit.owner"
SUBFOLDERS = ".folders"  # hidden, so that a * in the owner's commands never reaches them
SECONDS_FOR_AN_ANSWER = 120


class WorkFolders:
    """Finds the site's folder for the current folder. It asks the site once for each."""

    def __init__(self, site: Site, connection: Connection) -> None:
        self._site = site
        self._connection = connection
        self._known: dict[Path, str] = {}

    def last_known(self) -> str:
        """The folder, as far as is known without asking the site."""
        return self._known.get(Path.cwd(), self._connection.work_folder())

    def current(self, claim: bool = True) -> str:
        """The folder. A caller that only reads passes `claim=False`, and takes nothing."""
        here, top = Path.cwd(), self._connection.work_folder()
        if not self._site.host and Path(top).resolve() == here:
            return top
        if here not in self._known:
            key = _name_for(here)
            own = f"{SUBFOLDERS}/{key}"
            # A folder that has a subfolder keeps it, even if the owner's file has been purged.
            owner = self._run(f"[ -d {own} ] && echo another || cat {OWNER} 2>/dev/null || true")
            if not owner and not self._only_others_ran_in(top, here):
                if not claim:
                    return top
                # With `set -C`, only one of two that try at the same moment writes the file.
                owner = self._run(
                    f"(set -C; echo {key} > {OWNER}) || [ -s {OWNER} ] && cat {OWNER}"
                )
            self._known[here] = top if owner == key else f"{top}/{own}"
        return self._known[here]

    def fetch(self, names: Sequence[str]) -> None:
        """Copy files from the folder. Those from the time when all shared one are found too."""
        folder, top = self.current(claim=False), self._connection.work_folder()
        shared = self._from_before_any_owner(names) if folder != top else []
        self._connection.fetch(folder, [name for name in names if name not in shared], Path.cwd())
        self._connection.fetch(top, shared, Path.cwd())
        if shared:
            tell(f"{', '.join(shared)} came from {top}, which all your folders used to share.")

    def _from_before_any_owner(self, names: Sequence[str]) -> list[str]:
        """The names that only the work folder itself has, and that its owner has not written."""
        own = f"{SUBFOLDERS}/{_name_for(Path.cwd())}"
        return self._run(
            f'for name in {shlex.join(names)}; do if [ ! -e {own}/"$name" ] && [ -e "$name" ] && '
            f'[ -z "$(find "./$name" -newer {OWNER} -print -quit 2>/dev/null)" ]; '
            'then printf "%s\\n" "$name"; fi; done'
        ).splitlines()

    def _only_others_ran_in(self, top: str, here: Path) -> bool:
        """Whether the files there belong to another folder, from before there were owners."""
        users = {each.here for each in recent_receipts(self._site) if each.there == top}
        return here not in users and any(folder.is_dir() for folder in users)

    def _run(self, command: str) -> str:
        reply = self._connection.run(command, timeout=SECONDS_FOR_AN_ANSWER)
        if reply.exit_code:
            raise CommandFailed(
                f"Cannot use the work folder {self._connection.work_folder()} on "
                f"{self._site.name}:\n{reply.stderr.strip()}\n"
                "Check its permissions and your disk quota."
            )
        return reply.stdout.removesuffix("\n")


def _name_for(folder: Path) -> str:
    """A name that needs no quotes. The digits tell apart two folders that have the same name."""
    plain = re.sub(r"[^A-Za-z0-9_]+", "-", folder.name).strip("-")[:30] or "folder"
    return f"{plain}-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}"
