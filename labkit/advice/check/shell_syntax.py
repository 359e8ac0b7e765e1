"""Let bash itself judge a script's syntax. With -n it reads the commands, and runs none."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator

from labkit.advice.check.findings import Finding, warning
from labkit.advice.check.in_commands.all_commands import shell_of
from labkit.bash import MOST_CHARACTERS_OF_COMMANDS

_COMPLAINT = re.compile(r"line (\d+): ((?:syntax error|unexpected EOF|warning: here-doc).*)")
_SECONDS = 5
ONE_LONG_LINE = warning(
    1,
    "script-cr",
    "The lines end in CR alone, so they are read as one long line, and the job fails.",
    "Save the file with LF endings.",
)


def ends_lines_in_cr(text: str) -> bool:
    """Whether the text has the line ends of an old Mac, which make it one long line to bash."""
    return "\r" in text and "\n" not in text


def syntax_mistakes(text: str, shebang: str, ask_bash: Callable[[str], str]) -> Iterator[Finding]:
    """Report where bash cannot read the script. `ask_bash` gives a text to `bash -n`."""
    is_plain = "\r" not in text and "\0" not in text and len(text) <= MOST_CHARACTERS_OF_COMMANDS
    if shell_of(shebang) not in ("bash", "sh") or not is_plain:
        return
    if not (found := _COMPLAINT.search(ask_bash(text))):
        return
    lines = text.rstrip("\n").split("\n")
    line = min(int(found[1]), len(lines))
    exits = [
        n for n, each in enumerate(lines[: line - 1], 1) if re.fullmatch(r"exit( \S+)? *", each)
    ]
    if exits and not ask_bash("\n".join(lines[: exits[-1]])):
        return  # bash stops before it comes to the mistake
    if opened := re.match(r"warning: here-document at line (\d+)", found[2]):
        message = "This here-document never ends, so it swallows the rest of the script."
        fix = "Put its closing word alone on a line, with no spaces before or after it."
        yield warning(int(opened[1]), "shell-syntax", message, fix)
    else:
        fix = "Look here and above for a missing quote, bracket, `fi` or `done`."
        yield warning(line, "shell-syntax", f"bash cannot read the script: {found[2][:200]}.", fix)


def ask_this_computers_bash(text: str) -> str:
    """What `bash -n` says of a text here, or nothing if there is no bash that is fit to ask.

    The bash of macOS is version 3, which refuses some of what a cluster's bash takes.
    """
    if os.name != "posix" or not (bash := shutil.which("bash")):
        return ""
    try:
        said = _run([bash, "-n", "-O", "extglob"], text)
        return said if said and not _run([bash, "-n"], "true |& true") else ""
    except (OSError, subprocess.TimeoutExpired):
        return ""


def _run(command: list[str], text: str) -> str:
    data = text.encode(errors="replace")
    done = subprocess.run(
        command, input=data, capture_output=True, env={"LC_ALL": "C"}, timeout=_SECONDS
    )
    return done.stderr.decode(errors="replace")
