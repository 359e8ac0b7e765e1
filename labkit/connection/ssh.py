"""A site behind SSH. The system's client does the work, so the user's config and agent apply."""

import re
import shlex
import subprocess
import tarfile
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO, cast

from labkit.connection import copying
from labkit.connection.shell import (
    Meanwhile,
    Reply,
    bash_script,
    preamble,
    run_program,
    started,
    tethered,
    watch_program,
)
from labkit.connection.ssh_client import CAN_SHARE, SshClient
from labkit.errors import CommandFailed, LoginNeeded, SiteUnreachable
from labkit.model.site import Site

SSH_FAILED = 255

# Whatever comes before this line is a banner, or the chatter of a shell's start-up files.
_START = "--- labkit starts here ---\n"
_WANTS_A_PERSON = re.compile("Permission denied|Host key verification failed|Too many auth")


class SshConnection:
    """Runs commands in a bash on the login node. `Connection` says what each method is for."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.client = SshClient(site)

    def work_folder(self) -> str:
        # A login starts in the home folder, so a relative path is all that ~/ means.
        return str(PurePosixPath((self.site.work_folder or "labkit").removeprefix("~/")))

    def run(self, commands: str, folder: str | None = None, timeout: float | None = None) -> Reply:
        script = _framed(bash_script(self.site, folder or self.work_folder(), commands))
        return self._unframed(run_program(self.client.command("bash -s"), script, timeout))

    def watch(self, commands: str, folder: str, meanwhile: Meanwhile) -> Reply:
        def without_the_banner(so_far: str) -> None:
            meanwhile(so_far.partition(_START)[2])

        script = tethered(_framed(bash_script(self.site, folder, commands)))
        ssh = self.client.command("bash -s")
        return self._unframed(watch_program(ssh, script, without_the_banner))

    def _unframed(self, reply: Reply) -> Reply:
        if reply.exit_code == SSH_FAILED or _START not in reply.stdout:
            raise self._unreachable(reply.stderr)
        stdout, stderr = (text.split(_START, 1)[-1] for text in (reply.stdout, reply.stderr))
        return Reply(reply.exit_code, stdout, stderr)

    # Files are copied with tar, because sftp breaks if a shell's start-up file prints anything.

    def send(self, here: Path, names: Sequence[str], there: str) -> None:
        if not names:
            return
        script = _framed(f"{preamble(self.site, there)}{copying.RECEIVE}")
        with (
            tempfile.TemporaryFile() as said,
            started(self.client.command("bash -s"), subprocess.DEVNULL, said) as ssh,
        ):
            with suppress(BrokenPipeError), cast(IO[bytes], ssh.stdin) as stream:
                stream.write(script.encode())
                copying.pack(here, names, stream)
            self._check_copy(ssh.wait(), said)

    def fetch(self, there: str, names: Sequence[str], here: Path) -> None:
        if not names:
            return
        tar = f"tar -chf - --hard-dereference -- {shlex.join(names)}"
        script = _framed(bash_script(self.site, there, tar))
        with (
            copying.arriving_in(here) as draft,
            tempfile.TemporaryFile() as said,
            started(self.client.command("bash -s"), subprocess.PIPE, said) as ssh,
        ):
            with suppress(BrokenPipeError), cast(IO[bytes], ssh.stdin) as request:
                request.write(script.encode())
            stream, is_whole = cast(IO[bytes], ssh.stdout), False
            with suppress(tarfile.TarError):
                if any(line.endswith(_START.encode()) for line in stream):
                    copying.unpack(stream, names, draft)
                    is_whole = True
            stream.read()
            # tar ends with 1 when a file grew as it was read, as a running job's log does.
            self._check_copy(
                0 if ssh.wait() == 1 and is_whole else ssh.wait() or not is_whole, said
            )

    def _check_copy(self, exit_code: int, said: IO[bytes]) -> None:
        said.seek(0)
        words = said.read().decode(errors="replace")
        if exit_code == SSH_FAILED or _START not in words:
            raise self._unreachable(words)
        if exit_code:
            cause = "".join(words.partition(_START)[2].splitlines()[:1])
            raise CommandFailed(
                f"Could not copy files to or from {self.site.name}: {cause}\n"
                "Check the file's name, its permissions and your disk quota."
            )

    def _unreachable(self, words: str) -> SiteUnreachable:
        had_started, words = _START in words, words.split(_START, 1)[-1].strip()
        if had_started:
            return SiteUnreachable(f"The connection to {self.site.name} dropped. {words}".strip())
        start = f"Cannot reach the site {self.site.name}. ssh said:\n{words}\n"
        if not _WANTS_A_PERSON.search(words):
            return SiteUnreachable(start + self.site.when_down)
        advice = "It asks for a password or a second factor once, and shows a new host key."
        if not CAN_SHARE:
            advice = "Windows cannot share a login, so you also need a key in ssh-agent, or WSL."
        return LoginNeeded(f"{start}In a terminal, run `labkit login --user YOUR_NAME`. {advice}")


def _framed(script: str) -> str:
    """Wrap a script so that its output is marked, and so that bash runs all of it or none.

    bash reads a block in braces to its end before it starts, so a script that a dropped connection
    has cut short does nothing.
    """
    return (
        f"{{\nprintf %s '{_START}'; printf %s '{_START}' >&2\n{script}"
        # sbatch also ends with 255 at times, which must not pass for a broken connection.
        f"exit $(( $? == {SSH_FAILED} ? {SSH_FAILED - 1} : $? ))\n}}\n"
    )
