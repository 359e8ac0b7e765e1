"""Tell a script's real work from the lines around it, and fill in the variables that are plain.

A line such as `srun hostname` or `echo $SLURM_NTASKS` says nothing of how the work is run, so the
checks must not take it for a sign that all is well.
"""

import re
from collections import Counter
from dataclasses import dataclass

from labkit.advice.check.grant import Grant
from labkit.bash import LAUNCHER, Command, unquoted

# These only prepare for the work, or are bash's grammar. The empty name is a plain assignment.
_SET_UP = """
    set export unset ulimit umask shopt trap declare local readonly let cd pushd popd module ml
    exit return wait deactivate for select case esac done fi } [ [[ test read shift break continue
"""
# These look something up or move files about. A job may well consist of nothing else.
_CHORES = """
    echo printf date hostname pwd whoami id uname which whereis type command hash printenv nproc
    lscpu free df du ps top vmstat nvidia-smi sleep true : scontrol squeue sinfo sacct sstat seff
    qstat ls cat tee head tail wc uniq sort cut tr paste grep sed awk seq expr bc basename dirname
    readlink realpath mktemp mkdir rmdir cp mv rm ln touch chmod rsync tar source . conda mamba
    micromamba ssh-agent
"""
SET_UP, CHORES = {"", *_SET_UP.split()}, set(_CHORES.split())

_VARIABLE = re.compile(r"(?<!\\)\$(?:(\w+)|\{(\w+)(?::?-[\w$]*)?\})")
_THREADS = re.compile(r"(OMP|MKL|OPENBLAS|BLIS|NUMBA|NUMEXPR|JULIA|RAYON)_NUM_THREADS")
# The variables and programs from which a script can learn the size of its job.
_SIZES = re.compile(
    r"SLURM_(NTASKS|NPROCS|CPUS_ON|JOB_CPUS|TASKS_PER|(JOB_)?NODELIST)|NCPUS|PBS_(NODEFILE|NP|NUM_P)"
    r"|^nproc\b"
)
_LONGEST_VALUE = 200


@dataclass(frozen=True)
class Threads:
    """A number of threads or workers, with the variable or option that sets it."""

    line: int
    name: str
    count: int


@dataclass(frozen=True)
class Work:
    """A command that runs a program, with the variables whose values are known filled in."""

    command: Command
    program: str
    arguments: list[str]  # without their quotes
    threads: list[Threads]  # those that the environment sets for it
    is_told_size: bool  # whether an argument comes from the job's count of tasks or list of nodes

    @property
    def is_launch(self) -> bool:
        return bool(LAUNCHER.fullmatch(self.program))

    @property
    def is_chore(self) -> bool:
        """Whether it only looks something up or moves files, with or without a launcher."""
        sets_up = self.program == "eval" and self.arguments == ["$(...)"]
        if sets_up or self.arguments in (["--version"], ["-V"]):
            return True
        program = self.program
        if self.is_launch:
            program = next((w for w in self.arguments if not re.match(r"-|[0-9]+$", w)), "")
        return program in CHORES and not (
            re.search("conda|mamba", program) and "run" in self.arguments
        )


def work_in(commands: list[Command], grant: Grant) -> list[Work]:
    """Go through the commands in order, and keep those that run a program."""
    values = {name: str(value) for name, value in grant.values.items()}
    unsure, sized = _unsure_names(commands), names_from(_SIZES, commands)
    threads: dict[str, Threads] = {}
    found = []
    for command in commands:
        given = {name: _filled(value, values) for name, value in _assignments(command)}
        own_threads = threads | {
            name: Threads(command.line, name, 0 if name in unsure else number(value) or 0)
            for name, value in given.items()
            if _THREADS.fullmatch(name)
        }
        if command.program in SET_UP or command.program.startswith("(("):
            threads = own_threads
            for name in command.assigned | set(command.arguments) & values.keys():
                values.pop(name, None)
            values |= {n: v for n, v in given.items() if n not in unsure and _is_plain(v)}
        else:
            is_told_size = any(use.name in sized for use in command.variables) or bool(
                _SIZES.search(command.text)
            )
            found.append(_work(command, values, list(own_threads.values()), is_told_size))
    return found


def number(word: str) -> int | None:
    """The whole number that a word holds, if it holds one."""
    return int(word) if re.fullmatch("[0-9]{1,9}", word) else None


def _work(command: Command, values: dict[str, str], threads: list[Threads], told: bool) -> Work:
    arguments = [_filled(word, values) for word in command.arguments]
    first, *rest = _filled(command.program, values).split() or [""]
    return Work(command, first.rpartition("/")[2], rest + arguments, threads, told)


def _assignments(command: Command) -> list[tuple[str, str]]:
    """The NAME=value words that set a variable, for this command or from here on."""
    words = command.words
    if command.program not in SET_UP and command.arguments:
        words = words[: words.index(command.arguments[0])]
    pairs = (word.partition("=") for word in words)
    return [(name, value) for name, equals, value in pairs if equals and name.isidentifier()]


def _filled(word: str, values: dict[str, str]) -> str:
    if "'" not in word:
        word = _VARIABLE.sub(lambda use: values.get(use[1] or use[2], use[0]), word)
    return unquoted(word)


def _is_plain(value: str) -> bool:
    return 0 < len(value) <= _LONGEST_VALUE


def _unsure_names(commands: list[Command]) -> set[str]:
    """The variables whose value depends on which way the script goes."""
    changes = [(name, command) for command in commands for name in changed_by(command)]
    times = Counter(name for name, _ in changes)
    return {name for name, command in changes if command.is_nested and times[name] > 1}


def changed_by(command: Command) -> set[str]:
    """The variables that a command may set, in any way."""
    is_sum = command.program == "let" or "((" in (
        command.program[:2],
        *(w[:2] for w in command.arguments[:1]),
    )
    if (
        is_sum
        or command.program in ("declare", "local", "typeset")
        or "-v" in command.arguments[:1]
    ):
        return set(re.findall(r"(?<![\w${])\w+", command.text))
    return command.assigned | set(re.findall(r"^(\w+)\[", command.text))


def names_from(source: re.Pattern[str], commands: list[Command]) -> set[str]:
    """The script's own variables whose values come, however indirectly, from such text."""
    names, lines = set[str](), set[int]()
    for command in commands:
        if source.search(command.text) or any(use.name in names for use in command.variables):
            lines.add(command.line)  # which is also that of a command around a $(...)
        if command.line in lines and command.program in SET_UP:
            names |= {name for name, _ in _assignments(command)}
    return names
