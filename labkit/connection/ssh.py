"""A site behind SSH. The system's client does the work, so the user's config and agent apply."""

import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from labkit.connection.shell import Reply, bash_script, run_program
from labkit.errors import CommandFailed, SiteUnreachable
from labkit.site import Site

SSH_FAILED = 255

# Whatever comes before this line is a banner, or the chatter of a shell's start-up files.
_START = "--- labkit starts here ---\n"


class SshConnection:
    def __init__(self, site: Site) -> None:
        self.site = site

    def work_folder(self) -> str:
        # A login starts in the home folder, so a relative path is all that ~/ means.
        return str(PurePosixPath((self.site.work_folder or "labkit").removeprefix("~/")))

    def run(self, commands: str, folder: str | None = None, timeout: float | None = None) -> Reply:
        script = (
            f"printf %s '{_START}'; printf %s '{_START}' >&2\n"
            + bash_script(self.site, folder or self.work_folder(), commands)
            # sbatch also ends with 255 at times, which must not pass for a broken connection.
            + f"exit $(( $? == {SSH_FAILED} ? {SSH_FAILED - 1} : $? ))\n"
        )
        command = [self._ssh(), *self._options(), "-T", str(self.site.host), "bash -s"]
        reply = run_program(command, script, timeout)
        if reply.exit_code == SSH_FAILED or _START not in reply.stdout:
            raise self._unreachable(reply.stderr.replace(_START, ""))
        stdout, stderr = (text.split(_START, 1)[-1] for text in (reply.stdout, reply.stderr))
        return Reply(reply.exit_code, stdout, stderr)

    def send(self, here: Path, names: Sequence[str], there: str) -> None:
        steps = []
        for name in names:
            target = PurePosixPath(there, name)
            # The leading dash lets sftp go on when a folder is there already.
            steps += [f"-mkdir {_quote(folder)}" for folder in reversed(target.parents[:-1])]
            steps.append(f"put -R {_quote(here / name)} {_quote(target.parent)}")
        self._sftp(steps)

    def fetch(self, there: str, names: Sequence[str], here: Path) -> None:
        steps = []
        for name in names:
            target = (here / name).parent
            target.mkdir(parents=True, exist_ok=True)
            steps.append(f"get -R {_quote(PurePosixPath(there, name))} {_quote(target)}")
        self._sftp(steps)

    def _sftp(self, steps: list[str]) -> None:
        if not steps:
            return
        ssh = self._ssh()
        sftp = str(Path(ssh).with_name("sftp"))
        command = [sftp, "-S", ssh, *self._options(), "-b", "-", str(self.site.host)]
        reply = run_program(command, "\n".join(steps) + "\n")
        if reply.exit_code == SSH_FAILED:
            raise self._unreachable(reply.stderr)
        if reply.exit_code:
            cause = "".join(reply.stderr.splitlines()[-1:])
            raise CommandFailed(
                f"Could not copy files to or from {self.site.name}. sftp said: {cause}\n"
                "Check the file's name, its permissions and your disk quota."
            )

    def _ssh(self) -> str:
        if found := shutil.which(self.site.ssh_program):
            return found
        raise SiteUnreachable(f"{self.site.ssh_program} was not found. Install the OpenSSH client.")

    def _options(self) -> list[str]:
        config = self.site.ssh_config
        return [
            *(["-F", str(Path(config).expanduser())] if config else []),
            "-oBatchMode=yes",  # a notebook cannot show a prompt, so fail rather than wait at one
            "-oConnectTimeout=15",
            "-oServerAliveInterval=30",
        ]

    def _unreachable(self, words: str) -> SiteUnreachable:
        return SiteUnreachable(
            f"Cannot reach the site {self.site.name}. ssh said:\n{words.strip()}\n"
            f"{self.site.when_down}"
        )


def _quote(path: PurePosixPath | Path) -> str:
    """Inside double quotes sftp takes spaces and wildcards as they are."""
    if "\n" in str(path):
        raise CommandFailed(f"{str(path)!r} has a line break, which sftp cannot take. Rename it.")
    text = str(path) if path.is_absolute() else f"./{path}"
    return '"' + text.replace('"', '\\"') + '"'
