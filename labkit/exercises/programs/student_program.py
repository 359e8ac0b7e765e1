"""Build and run a student's program from a check.

Each command gets a new folder and new processes. So a program cannot keep a hidden input from one
run, and print it in another whose output is shown.
"""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath

from labkit.errors import BadInput
from labkit.exercises.exercise import CannotJudge, Mistake
from labkit.exercises.programs.program_command import Command, Ending, Files, as_block
from labkit.exercises.programs.program_run import ProgramRun
from labkit.exercises.programs.toolchain_trials import compiler_trial, mpi_trial

MOST_RANKS = 16
MOST_THREADS = 64
LARGEST_INPUT = 16 * 2**20
NOT_FOUND = 127  # the status with which a shell, or make, says that a command does not exist

# These are to Python what a failed build is to C.
_PYTHON_CANNOT_START = re.compile(r"(?m)^(ModuleNotFound|Syntax|Indentation)Error")
_FIRST_ERROR = re.compile(r"(?im)^.*(\berror\b|undefined reference)")


class StudentProgram:
    """A student's source file, as a check sees it: `build` it, `run` it, or read its `source`."""

    def __init__(
        self,
        name: str,
        content: bytes,
        runner: Callable[[Command], Ending],
        doubt: Callable[[str], object] = str,
    ) -> None:
        """`doubt` is told of each failure that a person should look at, such as a crash."""
        self.source = content.decode(errors="replace")
        self._name, self._runner, self._doubt = name, runner, doubt
        self._files: Files = {name: (content, True)}  # and whatever has been built from it
        self._holds_secrets = False
        self._mpi_works = False

    def build(
        self,
        command: str | Sequence[str],
        *,
        files: Mapping[str, str | bytes] | None = None,
        show: bool = False,
    ) -> None:
        """Run a command that builds the program, and keep what it makes for later commands.

        A failure raises `Mistake` with the compiler's words. A program can take in the check's
        `files` while it is built, and print them later. So after a build with files, no message
        quotes the compiler or the program again, unless `show` says that students may see them.
        """
        self._holds_secrets |= bool(files) and not show
        task = Command(_words(command), self._with(files))
        if (ending := self._carry_out(task)).is_success:
            self._files |= ending.files
            return
        said = ending.stdout + ending.stderr
        error = _FIRST_ERROR.search(said)  # the warnings before it could fill the whole quote
        quote = as_block(said[error.start() if error else 0 :])
        if self._holds_secrets:
            quote = " What it printed is hidden."
        if ending.status == NOT_FOUND or said.rstrip().endswith(f"Error {NOT_FOUND}"):
            raise CannotJudge(f"`{task.words[0]}` needs a program that was not found.{quote}")
        if not ending.limit and (trial := compiler_trial(task.words)):
            self._require(trial, f"`{shlex.join(trial.words[:-1])}`")
        failure = f"`{self._name}` did not build: {task.as_subject(True)} {ending.as_predicate()}"
        self._doubt(failure)
        raise Mistake(failure + quote)

    def run(
        self,
        command: str | Sequence[str],
        *arguments: object,
        stdin: str | bytes = "",
        files: Mapping[str, str | bytes] | None = None,
        environment: Mapping[str, object] | None = None,
        threads: int = 1,
        ranks: int | None = None,
        seconds: float | None = None,
        any_status: bool = False,
        show: bool = False,
    ) -> ProgramRun:
        """Run the program, under mpiexec if `ranks` is given, and return what it did.

        A crash or a limit raises `Mistake`. So does an exit status other than 0, without
        `any_status`. No message quotes the run's input or output unless `show` is true.
        """
        if seconds is not None and not seconds > 0:
            raise BadInput(f"seconds must be above 0. It is {seconds!r}.")
        task = Command(
            [*_words(command), *map(str, arguments)],
            self._with(files),
            _as_bytes(stdin),
            {name: str(value) for name, value in (environment or {}).items()},
            _count("threads", threads, MOST_THREADS),
            0 if ranks is None else _count("ranks", ranks, MOST_RANKS),
            seconds,
        )
        ending, show = self._carry_out(task), show and not self._holds_secrets
        if ending.is_success or (any_status and not ending.is_accident):
            return ProgramRun(ending, task.as_subject(show), show)
        if task.ranks and not self._mpi_works:
            self._require(mpi_trial(task.ranks), "MPI")
            self._mpi_works = True
        failure = f"{task.as_subject(show)} {ending.as_predicate()}"
        if ending.is_accident or _PYTHON_CANNOT_START.search(ending.stderr):
            self._doubt(failure)
        raise Mistake(failure + (ending.last_words() if show else ""))

    def _with(self, files: Mapping[str, str | bytes] | None) -> Files:
        """Return the program's own files, together with those that the check gives one command."""
        given = {str(PurePosixPath(name)): _as_bytes(each) for name, each in (files or {}).items()}
        for name in given:
            if name.startswith("/") or ".." in name.split("/") or name in (".", self._name):
                raise BadInput(f"A check cannot give a file called {name!r}. Use another name.")
        if sum(map(len, given.values())) > LARGEST_INPUT:
            raise BadInput("A check may give one command at most 16 MiB of files.")
        return self._files | {name: (each, each.startswith(b"#!")) for name, each in given.items()}

    def _carry_out(self, command: Command) -> Ending:
        """Run a command. Raise `CannotJudge` if it could not be started or followed to its end."""
        ending, program = self._runner(command), command.words[0]
        if ending.missing == program and "/" in program and not program.startswith("/"):
            raise Mistake(f"There is no program `{program}` to run. No build made one.")
        if ending.missing:
            raise CannotJudge(f"The check needs `{ending.missing}`, which was not found.")
        if ending.status is None and not ending.limit:
            raise CannotJudge(f"The process that watches `{program}` ended without a report.")
        return ending

    def _require(self, trial: Command, tool: str) -> None:
        """Raise `CannotJudge` if a program that is known to be right fails here too."""
        if not (ending := self._carry_out(trial)).is_success:
            raise CannotJudge(
                f"{tool} does not work on this computer, even for a program that is known to be "
                f"right.{ending.last_words()}"
            )


def _words(command: str | Sequence[str]) -> list[str]:
    words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
    if not words or (isinstance(command, str) and {"&&", "||", "|", ";", "<", ">"} & set(words)):
        raise BadInput(
            f"{command!r} is not one plain command, and no shell reads it. "
            'Make a call for each command, or write ["sh", "-c", "..."].'
        )
    return words


def _count(name: str, count: int, most: int) -> int:
    if not hasattr(count, "__index__") or not 1 <= count <= most:
        raise BadInput(f"{name} must be a whole number from 1 to {most}. It is {count!r}.")
    return int(count)


def _as_bytes(content: str | bytes) -> bytes:
    if not isinstance(content, str | bytes) or len(content) > LARGEST_INPUT:
        raise BadInput("A program's stdin and its files must be text or bytes, of up to 16 MiB.")
    return content.encode() if isinstance(content, str) else content
