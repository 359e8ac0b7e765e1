"""Find a Slurm script's mistakes by reading it. No cluster is needed."""

import os
import re
import shlex
from collections.abc import Callable, Iterator

from labkit.advice.check.bash_mistakes import bash_mistakes
from labkit.advice.check.findings import Check, Finding, errors_in, in_order, note, warning
from labkit.advice.check.for_slurm.command_mistakes import command_mistakes, wants_gpu
from labkit.advice.check.for_slurm.directive_mistakes import (
    directive_mistakes,
    ignored_directive,
    log_folders,
)
from labkit.advice.check.for_slurm.launch_mistakes import launch_mistakes
from labkit.advice.check.for_slurm.repair import repaired
from labkit.bash import MOST_CHARACTERS_OF_COMMANDS, read_shell
from labkit.model.script import Script
from labkit.text import quoted

_NEARLY_BASH = re.compile(r"/(bin|usr/|user/bin/|bin\.)?bash|/bin/(bash/|bsh|bahs|bach|Bash)")


def check_offline(script: Script, text: str) -> Check:
    """Check a script with no site to ask. Its log folders and its partition are guessed at."""
    partition = script.request.partition or ""
    guesses = [
        *missing_log_folders(script, os.path.isdir, certain=False),
        *(gpu_partition_unused(script) if re.fullmatch(r"(?i)[^,]*gpu[^,]*", partition) else ()),
    ]
    findings = in_order([*findings_in(script, text), *guesses])
    return Check(findings, script.request, repairable=repaired(text) != text)


def findings_in(script: Script, text: str) -> list[Finding]:
    """The mistakes that are mistakes on every site."""
    errors = errors_in(script)
    if ends_lines_in_cr(text):
        message = "The lines end in CR alone, so sbatch sees one long line, and the job fails."
        return [*errors, warning(1, "script-cr", message, "Save the file with LF endings.")]
    if "\0" in text or not text.strip():
        return errors
    wrong_lines = {finding.line for finding in errors if finding.code != "script-crlf"} - {1}
    mistakes = _accepted_mistakes(script, text.removeprefix("\ufeff").replace("\r\n", "\n"))
    # A request with a mistake in it is not the one that was meant, so style can wait.
    return errors + [
        mistake
        for mistake in mistakes
        if mistake.line not in wrong_lines and not (wrong_lines and mistake.severity == "note")
    ]


def ends_lines_in_cr(text: str) -> bool:
    """Whether the text has the line ends of an old Mac, which make it one long line to bash."""
    return "\r" in text and "\n" not in text


def _accepted_mistakes(script: Script, text: str) -> Iterator[Finding]:
    lines = text.split("\n")
    shebang = lines[0] if text.startswith("#!") else "#!/bin/bash"
    yield from _interpreter(shebang)
    yield from directive_mistakes(script, lines)
    shell = read_shell(text[:MOST_CHARACTERS_OF_COMMANDS])
    is_shell = re.search(r"\b(ba|z|k|da)?sh\b", shebang)
    for number in script.ignored_lines:
        if number in shell.comment_lines or not is_shell:  # not those in a script that it writes
            yield ignored_directive(number, lines[number - 1])
    if is_shell and not script.heterogeneous and len(text) <= MOST_CHARACTERS_OF_COMMANDS:
        yield from command_mistakes(script, shell.commands, shebang)
        yield from launch_mistakes(script, shell.commands)
        yield from bash_mistakes(shell.commands)


def _interpreter(shebang: str) -> Iterator[Finding]:
    program = re.split("[ \t]", shebang[2:].strip(" \t"))[0]
    if not program.startswith("/") or not program.isascii() or _NEARLY_BASH.fullmatch(program):
        message = (
            f"sbatch takes this, but the node has no program {quoted(program)} to run it with."
        )
        yield warning(1, "bad-interpreter", message, "Make the first line #!/bin/bash.")


def gpu_partition_unused(script: Script) -> Iterator[Finding]:
    """For a job in a GPU partition: warn if it asks for no GPU."""
    if not wants_gpu(script):
        message = "A GPU partition gives no GPU by itself, and this job asks for none."
        fix = "Add #SBATCH --gres=gpu:1, or choose a CPU partition."
        yield warning(script.line_of("partition"), "gpu-partition-without-gpu", message, fix)


def missing_log_folders(
    script: Script, exists: Callable[[str], bool], certain: bool
) -> Iterator[Finding]:
    """Report log folders that do not exist. Unless `certain`, an absolute path is only a note."""
    for folder, line in log_folders(script).items():
        if not exists(folder):
            message = (
                f"The folder {quoted(folder)} is missing. Before 23.02 Slurm does not make it, "
            )
            message += "and the job fails with no log at all."
            fix = (
                f"Run `mkdir -p {shlex.quote(folder)}` before sbatch. In the script it is too late."
            )
            kind = warning if certain or not folder.startswith("/") else note
            yield kind(line, "missing-log-folder", message, fix)
