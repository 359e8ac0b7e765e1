"""Find a Slurm script's mistakes by reading it. No cluster is needed."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace

from labkit.advice.check.findings import Check, Finding, errors_in, in_order, note, warning
from labkit.advice.check.for_slurm.directive_mistakes import (
    directive_mistakes,
    ignored_directive,
    lacks_a_dash,
    log_folders,
    no_time_limit,
)
from labkit.advice.check.for_slurm.repair import repaired
from labkit.advice.check.for_slurm.slurm_grant import grant_for, step_of, wants_gpu
from labkit.advice.check.in_commands.all_commands import (
    command_mistakes,
    interpreter_mistakes,
    only_submits,
    shell_of,
)
from labkit.advice.check.placeholders import with_placeholders
from labkit.advice.check.shell_syntax import (
    ONE_LONG_LINE,
    ask_this_computers_bash,
    ends_lines_in_cr,
    syntax_mistakes,
)
from labkit.bash import MOST_CHARACTERS_OF_COMMANDS, read_shell
from labkit.model.script import Script
from labkit.text import quoted


def check_offline(script: Script, text: str) -> Check:
    """Check a script with no site to ask. Its log folders and its partition are guessed at."""
    partition = script.request.partition or ""
    guesses = [
        *missing_log_folders(script, os.path.isdir, certain=False),
        *(gpu_partition_unused(script) if re.fullmatch(r"(?i)[^,]*gpu[^,]*", partition) else ()),
    ]
    findings = in_order([*findings_here(script, text), *guesses])
    return Check(findings, script.request, repairable=repaired(text) != text)


def findings_here(script: Script, text: str) -> list[Finding]:
    """The mistakes that are mistakes on every site, with those that this computer's bash finds."""
    syntax = syntax_mistakes(text, shebang_of(text), ask_this_computers_bash)
    return [*findings_in(script, text), *syntax]


def findings_in(script: Script, text: str) -> list[Finding]:
    """The mistakes that are mistakes on every site."""
    errors = errors_in(script)
    if ends_lines_in_cr(text):
        return [*errors, ONE_LONG_LINE]
    if "\0" in text or not text.strip():
        return errors
    wrong_lines = {finding.line for finding in errors if finding.code != "script-crlf"} - {1}
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    # A request with a mistake in it is not the one that was meant, so style can wait.
    mistakes = [
        mistake
        for mistake in _accepted_mistakes(script, text)
        if mistake.line not in wrong_lines and not (wrong_lines and mistake.severity == "note")
    ]
    lines = text.split("\n")
    errors = [_with_two_dashes(error, lines[error.line - 1]) for error in errors]
    return with_placeholders(script, lines, errors + mistakes)


def _with_two_dashes(error: Finding, line: str) -> Finding:
    """Give the real fix for -time=5, of which sbatch says only that "ime=5" is no time."""
    name = lacks_a_dash(line)
    return replace(error, fix=f"Write --{name}, with two dashes.") if name else error


def shebang_of(text: str) -> str:
    """The script's first line, or the one that it should have had."""
    return text.partition("\n")[0] if text.startswith("#!") else "#!/bin/bash"


def _accepted_mistakes(script: Script, text: str) -> Iterator[Finding]:
    lines, shebang = text.split("\n"), shebang_of(text)
    yield from interpreter_mistakes(shebang)
    yield from directive_mistakes(script, lines)
    shell = read_shell(text[:MOST_CHARACTERS_OF_COMMANDS])
    is_shell = shell_of(shebang)
    # A directive in a script that this one writes is not ignored.
    ignored = [n for n in script.ignored_lines if n in shell.comment_lines or not is_shell]
    yield from (ignored_directive(script, number, lines[number - 1]) for number in ignored)
    if not only_submits(script, shell.commands):
        stray = [command.text for command in shell.commands[:10] if command.text.startswith("-")]
        yield from no_time_limit(script, [*(lines[number - 1] for number in ignored), *stray])
    if is_shell and len(text) <= MOST_CHARACTERS_OF_COMMANDS:
        yield from command_mistakes(script, shell.commands, shebang, grant_for(script), step_of)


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
