"""What both connections share: commands reach a site as a bash script on standard input.

That way nothing passes through the quoting rules of the user's login shell.
"""

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol, cast

from labkit.bash import may_need
from labkit.errors import SiteUnreachable
from labkit.model.site import Site, in_bash
from labkit.schedulers.choice import scheduler_named
from labkit.schedulers.job_variables import CLEAN_UP, FORGET_OTHER_CLUSTERS

# Many sites set up their scheduler and `module` only in a login shell, which is slow to start and
# may be csh or zsh. So one is started only if something is missing, and just its settings are kept.
_FROM_A_LOGIN = """\
for shell in "$SHELL" bash; do
    type {needed} >/dev/null 2>&1 && break
    before=$PATH
    eval "$(echo "exec bash -c 'echo; echo =labkit=; export -p; declare -f'" |
        "$shell" -l 2>/dev/null | sed '1,/^=labkit=$/d')" 2>/dev/null
    export PATH={path}"$PATH:$before"
done
"""


# Two quick interrupts, as from a keyboard, make srun cancel its job. TERM alone would leave the job
# FAILED and killed, which looks like a lack of memory.
_WATCHDOG = """\
while read -r _; do :; done
trap '' INT TERM; kill -INT 0; sleep 0.2; kill -INT 0; sleep 2; kill -TERM 0"""
SECONDS_TO_END = 3

Meanwhile = Callable[[str], None]  # is given what the commands have printed so far


@dataclass(frozen=True)
class Reply:
    """What a command printed, and the status with which it ended."""

    exit_code: int
    stdout: str
    stderr: str


class Connection(Protocol):
    """The way to a site's login node. There are two: local.py and ssh.py."""

    def work_folder(self) -> str:
        """The site's work folder, as a path that the site understands."""

    def run(self, commands: str, folder: str | None = None, timeout: float | None = None) -> Reply:
        """Run lines of bash in `folder`, or else in the work folder."""

    def watch(self, commands: str, folder: str, meanwhile: Meanwhile) -> Reply:
        """Like `run`, and call `meanwhile` every second. If that raises, the commands are ended."""

    def send(self, here: Path, names: Sequence[str], there: str) -> None:
        """Copy files or folders from `here` to the same names in the site's folder `there`."""

    def fetch(self, there: str, names: Sequence[str], here: Path) -> None:
        """The opposite of `send`."""


def uses_modules(commands: str) -> bool:
    """Whether the commands call `module` or `ml`, which may exist only in a login shell."""
    return may_need("module", commands) or may_need("ml", commands)


def preamble(site: Site, folder: str, commands: str = "") -> str:
    """Lines of bash that find the programs which `commands` needs, and then enter `folder`."""
    path = "".join(f"{shlex.quote(entry)}:" for entry in site.path)
    needed = scheduler_named(site.scheduler).program
    if uses_modules(commands):
        needed += " module"
    init = f". {in_bash(site.module_init)}\n" if site.module_init else ""
    there = shlex.quote(folder)
    return (
        f'{init}export PATH={path}"$PATH"\n'
        f"{_FROM_A_LOGIN.format(needed=needed, path=path)}{CLEAN_UP}"
        f"{FORGET_OTHER_CLUSTERS if site.is_practice else ''}"
        f"{{ [ -d {there} ] || mkdir -p -- {there}; }} && cd -- {there} || exit 1\n"
    )


def with_set_up(set_up: Sequence[str], commands: str) -> str:
    """Put set-up lines before the commands. What they print goes to stderr, not into the answer."""
    return "\n".join(["{ :", *set_up, "} >&2", commands])


def interruptible(commands: str) -> str:
    """Make commands end at an interrupt. bash would go on if the running program handles it."""
    return f"trap 'exit 130' INT\n{commands}"


def bash_script(site: Site, folder: str, commands: str) -> str:
    """The whole script that a connection feeds to bash in order to run `commands` in `folder`."""
    return preamble(site, folder, commands) + without_input(commands)


def without_input(commands: str) -> str:
    """A line that runs commands with no input. srun would swallow the rest of the script."""
    return f"(eval {shlex.quote(commands)}) </dev/null\n"


def tethered(script: str) -> str:
    """Wrap a script so that all its processes are ended if its standard input closes early.

    Ending an SSH client does not end what it started on the site, but does close that input. The
    braces make bash read the whole script before the watchdog takes over the input.
    """
    return (
        f"{{\n{{ {_WATCHDOG}; }} <&0 >/dev/null 2>&1 &\n"
        f"watchdog=$!; disown\n(\n{script})\nstatus=$?; kill $watchdog; exit $status\n}}\n"
    )


@contextmanager
def started(
    command: Sequence[str], stdout: int | IO[bytes], stderr: int | IO[bytes]
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a program with no terminal, so that it cannot wait at a prompt.

    If the block raises, as on Ctrl-C, the program and all that it started are ended.
    """
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        env=os.environ | {"SSH_ASKPASS_REQUIRE": "never"},
        start_new_session=True,
    ) as process:
        try:
            yield process
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM) if os.name == "posix" else process.kill()
            raise


def run_program(command: Sequence[str], script: str, timeout: float | None = None) -> Reply:
    """Run a program with `script` as its input, and return what it printed."""
    try:
        with started(command, subprocess.PIPE, subprocess.PIPE) as process:
            said = process.communicate(script.encode(errors="surrogateescape"), timeout)
    except subprocess.TimeoutExpired:
        raise SiteUnreachable(
            f"The site gave no answer in {timeout:g} seconds. Try again in a moment."
        ) from None
    return Reply(process.returncode, *map(_as_text, said))


def watch_program(command: Sequence[str], script: str, meanwhile: Meanwhile) -> Reply:
    """Like `run_program`, but the input stays open, and `meanwhile` is called every second."""
    with started(command, subprocess.PIPE, subprocess.PIPE) as process:
        stdin, process.stdin = cast(IO[bytes], process.stdin), None  # communicate would close it
        try:
            with suppress(BrokenPipeError):
                os.write(stdin.fileno(), script.encode(errors="surrogateescape"))
            while True:
                try:
                    said = process.communicate(timeout=1)
                    return Reply(process.returncode, *map(_as_text, said))
                except subprocess.TimeoutExpired as so_far:
                    meanwhile(_as_text(so_far.stdout or b""))
        finally:
            stdin.close()
            with suppress(subprocess.TimeoutExpired):  # a tethered script now ends by itself
                process.wait(SECONDS_TO_END)


def _as_text(output: bytes) -> str:
    return re.sub(r"\r\n?", "\n", output.decode(errors="replace"))
