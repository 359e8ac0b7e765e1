"""Find the commands that work in a terminal, but not inside a batch job."""

import re
from collections.abc import Iterator

from labkit.advice.check.findings import Finding, note, warning
from labkit.advice.check.grant import Grant
from labkit.advice.check.in_commands.real_work import SET_UP, Work
from labkit.bash import LAUNCHER, Command

_CONDAS = ("conda", "mamba", "micromamba")
_ABOUT_CONDA = re.compile("(?i)conda|mamba|forge")


def job_mistakes(
    commands: list[Command], work: list[Work], grant: Grant, shebang: str
) -> Iterator[Finding]:
    """Find a script with no work, misused GPUs, and commands that need what a job lacks."""
    yield from _nothing_to_do(commands, work)
    yield from _unwaited(commands)
    yield from _own_folder(commands, grant)
    for command in commands:
        yield from _gpus(command, grant)
        yield from _needs_a_person(command)
    # A login or interactive shell reads the user's start-up files, which may set conda up.
    if not re.search(r"\s(-\w*[li]\w*|--login)\b", shebang):
        yield from _conda(commands)


def _activates(command: Command) -> bool:
    return command.program in _CONDAS and "activate" in command.arguments


def _only_prepares(work: Work) -> bool:
    command = work.command
    if work.program in ("source", ".", "eval"):
        return bool(re.search(r"activate|rc$|profile|conda.sh|^eval \"?\$\(", command.text))
    return _activates(command) or (work.is_chore and command.is_substituted)


def _nothing_to_do(commands: list[Command], work: list[Work]) -> Iterator[Finding]:
    real = [each for each in work if not _only_prepares(each)]
    launches = re.compile(rf"""\w+=["']({LAUNCHER.pattern}) """)
    stored = [command for command in commands if launches.match(command.text)]
    if stored and all(each.command.only_prints for each in real):
        name = stored[-1].text.partition("=")[0]
        message = f"The command is only stored in {name}, so the job ends with nothing done."
        yield warning(stored[-1].line, "nothing-to-do", message, f"Run it, with a line: ${name}")
    elif not real and not any(command.here_documents for command in commands):
        message = "The script runs no program, so the job ends at once with nothing done."
        line = commands[-1].line if commands else 1
        yield warning(line, "nothing-to-do", message, "Add its command below the directives.")


def _unwaited(commands: list[Command]) -> Iterator[Finding]:
    """Warn if the script ends just after starting work with &, because that work is then killed.

    A background command with other work after it is fine: it may be a monitor, for example.
    """
    takes_no_time = SET_UP - {"wait", "read"} | {"echo", "printf", "date", "hostname", "ls", "pwd"}
    for command in reversed([command for command in commands if not command.is_substituted]):
        if command.in_background:
            message = "The job ends with its script, and kills what & left running."
            yield warning(command.line, "no-wait", message, "Add a last line: wait")
        is_quick = command.program in takes_no_time or "deactivate" in command.arguments
        if command.in_background or not is_quick or command.words[0] in ("while", "until"):
            return


def _own_folder(commands: list[Command], grant: Grant) -> Iterator[Finding]:
    """Warn of `dirname $0`: a scheduler runs a copy of the script, from a folder of its own."""
    uses = [use for command in commands if not command.only_prints for use in command.variables]
    folder = grant.wording.submit_folder
    if any(
        (use.is_tested and re.fullmatch("(SLURM|PBS)_(JOB_?ID|SUBMIT_DIR|O_WORKDIR)", use.name))
        or (use.has_default and use.name == folder)
        for use in uses
    ):
        return  # the script has one way for a job, and another for a terminal
    takes_a_folder = any(command.program == "dirname" for command in commands)
    for command in commands:
        is_own = any(
            u.name in ("0", "BASH_SOURCE") and not u.is_for_later for u in command.variables
        )
        cuts = command.program in ("dirname", "readlink", "realpath") and takes_a_folder
        if is_own and (cuts or re.search(r"\{(0|BASH_SOURCE(\[0\])?)%/\*\}", command.text)):
            message = f"{grant.wording.scheduler} runs a copy of the script from its own spool "
            message += "folder, so this is not the folder with your files."
            fix = f"Use ${folder}, the folder from which you submit."
            yield warning(command.line, "script-folder", message, fix)


def _gpus(command: Command, grant: Grant) -> Iterator[Finding]:
    scheduler, gpus = grant.wording.scheduler, grant.gpus_on_a_node
    chooses = any(re.match(r"""CUDA_VISIBLE_DEVICES=['"]?[0-9]""", word) for word in command.words)
    if chooses and not command.only_prints:
        message = f"{scheduler} sets CUDA_VISIBLE_DEVICES to your GPUs. "
        message += "This may name someone else's."
        # With several GPUs, a script may be sharing them out among its programs.
        kind = warning if gpus in (0, 1) else note
        yield kind(command.line, "gpu-chosen-by-hand", message, f"Leave it to {scheduler}.")
    looks = command.program == "nvidia-smi" and not command.is_nested
    needs_one = re.search(r""" --nv\b| --device[= ]["']?cuda""", command.text)
    if gpus == 0 and (looks or needs_one) and not command.only_prints:
        message = "This command will find no GPU: the job asks for none."
        yield warning(command.line, "no-gpu-requested", message, grant.wording.ask_for_gpu)


def _needs_a_person(command: Command) -> Iterator[Finding]:
    if command.program == "sudo":
        message = "Nobody has root on a shared cluster, and a job cannot ask for a password."
        yield warning(command.line, "needs-root", message, "Install into your own folders.")
    elif command.program == "srun" and "--pty" in command.arguments:
        message = "--pty needs a terminal, and a batch job has none."
        yield warning(command.line, "needs-terminal", message, "Remove --pty.")


def _conda(commands: list[Command]) -> Iterator[Finding]:
    for command in commands:
        if _may_set_conda_up(command):
            return
        if _activates(command):
            tool = command.program
            hook = "conda shell.bash hook" if tool == "conda" else f"{tool} shell hook -s bash"
            message = f"A batch job's shell is not set up for `{tool} activate`, so it fails."
            fix = f'Put this line before it: `eval "$({hook})"`'
            yield warning(command.line, "conda-not-initialised", message, fix)


def _may_set_conda_up(command: Command) -> bool:
    words = " ".join(command.arguments)
    if command.program in ("source", "."):  # any file may, but for those with another known job
        return not re.search(r"env\w*/bin/activate|/(z00_)?(modules|lmod)\.sh|/init/bash", words)
    if command.program in ("module", "ml"):
        return bool(_ABOUT_CONDA.search(words) or "restore" in words or "$" in words)
    return "hook" in words or (command.program == "eval" and "$(" not in words)
