"""The program that runs answers inside the sandbox. It is sent no check and no right result.

Each line of its input is JSON, and the first is the task. A task is either one answer's statements,
or a second hearing, whose cells follow one by one. A line that is a list has the arguments for a
call of the student's function.
"""

import __future__

import importlib
import json
import os
import random
import re
import resource
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from labkit.exercises.exercise import Exercise, Mistake, NotYet
from labkit.exercises.local_imports import run_file
from labkit.exercises.student_function import StudentFunction, run_function
from labkit.exercises.verdict import prepare

# An answer cannot reach a cluster, but this lets it call `cluster.site.partition("gpu")`.
STAND_IN_SITE = 'version = 1\n[partitions]\ncpu = "normal"\ngpu = "gpu"\n'
LARGEST_COPY = 40_000  # bytes; a course's thousand files must fit into /tmp
HARNESS_FOLDER = Path(".harness")
# How Python, NumPy, numba, C++, mmap, the loader and a new thread say that memory was refused.
OUT_OF_MEMORY = re.compile(
    "MemoryError|Unable to allocate|Allocation failed|bad_alloc|[Cc]annot allocate memory"
    "|failed to map segment|can't start new thread"
)


class Grader:
    """This end of the pipes to the grader. The student's code gets no input, and prints nowhere."""

    def __init__(self) -> None:
        self._requests, self._replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
        self._me = os.getpid()
        self._out_of_memory = False

    def ready(self) -> None:
        """Report that the start has succeeded. Until now, an error would reach the instructor."""
        for descriptor in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        # An error in a thread stops no call, but may be why the result is wrong.
        threading.excepthook = lambda thread: self.note(f"{thread.exc_type} {thread.exc_value}")
        self.reply(value="ready")

    def request(self) -> Any:
        """Wait for the next request. If the grader has gone, end."""
        return json.loads(self._requests.readline() or os._exit(0))

    def note(self, error: str) -> None:
        """Look at an error's text. If it met the memory limit, later replies tell the grader."""
        self._out_of_memory |= bool(OUT_OF_MEMORY.search(error))

    def reply(self, **message: Any) -> None:
        """Send one reply."""
        if os.getpid() != self._me:  # this is a process that the answer forked
            os._exit(0)
        message["out_of_memory"] = self._out_of_memory
        print(json.dumps(message), file=self._replies, flush=True)

    def present(self, exercise: Exercise, answer: object) -> None:
        """Send an answer's value, and then call it for as long as the grader sends arguments."""
        self._reply_with(prepare, exercise, answer)
        while isinstance(arguments := self.request(), list):
            self._reply_with(run_function, exercise, answer, arguments)

    def _reply_with(self, work: Callable[..., Any], *arguments: Any) -> None:
        try:
            result = work(*arguments)
            self.reply(value=None if isinstance(result, StudentFunction) else result)
        except NotYet:
            self.reply(not_yet=True)
        except Mistake as mistake:
            self.note(str(mistake))
            self.reply(mistake=str(mistake)[:1000])


class _NoIPython:
    """A stand-in for IPython, on which `display` and any other call do nothing."""

    def __call__(self, *_: Any, **__: Any) -> "_NoIPython":
        return self

    def __getattr__(self, _: str) -> "_NoIPython":
        return self


def restrain(task: dict[str, Any]) -> None:
    """Switch to the task's user, if it names one, and apply the resource limits."""
    with suppress(OSError):  # if the machine runs out of memory, Linux should end this process
        Path("/proc/self/oom_score_adj").write_text("1000")
    if user := task["user"]:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    for name, (soft, hard) in task["limits"].items():
        with suppress(ValueError):  # the instructor's own limit is lower already
            resource.setrlimit(getattr(resource, name), (soft, hard))


def bring(source: Path, name: Path) -> None:
    """Put one of the course's files here. A large one is only linked, and cannot be changed."""
    name.parent.mkdir(parents=True, exist_ok=True)
    if source.stat().st_size > LARGEST_COPY:
        name.symlink_to(source)
    else:
        name.write_bytes(source.read_bytes())
        name.chmod(0o755)


def furnish(beside: str | None) -> None:
    """Give the student's code the course's files, a site, and repeatable random numbers."""
    for source in filter(Path.is_file, Path(beside).rglob("*") if beside else ()):
        bring(source, source.relative_to(beside or ""))
    Path("site.toml").unlink(missing_ok=True)
    Path("site.toml").write_text(STAND_IN_SITE)
    os.environ["LABKIT_SITE"] = str(Path("site.toml").absolute())
    sys.path.append(str(Path.cwd()))
    random.seed(0)
    # NumPy takes the seeds that it is not given from here. Each forked worker gets other ones.
    seeds = random.Random(0)
    vars(random)["_urandom"] = seeds.randbytes
    os.register_at_fork(before=seeds.random, after_in_child=lambda: seeds.seed(seeds.random()))


def run_statements(task: dict[str, Any], grader: Grader) -> tuple[dict[str, Any], str]:
    """Run the answer's statements. Return the names that they define, and the first error.

    An error stops only its own statement.
    """
    for name, source in task["files"].items():
        Path(name).unlink(missing_ok=True)
        Path(name).write_text(source)
    # A real __main__, because multiprocessing and dataclasses look the student's names up there.
    main = sys.modules["__main__"] = type(sys)("__main__")
    names = vars(main)
    names.update(get_ipython=_NoIPython(), display=_NoIPython(), exit=sys.exit, quit=sys.exit)
    first_error = ""
    for number, code in enumerate(task["statements"]):
        try:
            file = Path(f"statement-{number}.py").absolute()
            if "def " in code:  # numba's `cache=True` and `inspect` look for a function's file
                file.write_text(code)
            exec(compile(code, file, "exec", __future__.annotations.compiler_flag), names)
        except BaseException as error:
            grader.note(f"{type(error).__name__}: {error}")
            line = code.partition("\n")[0][:80]
            first_error = first_error or f"`{line}` stopped with `{type(error).__name__}: {error}`."
    return names, first_error


def exercise_of(task: dict[str, Any]) -> Exercise:
    """Rebuild the part of the exercise that calling the answer needs. It has no real check."""
    return Exercise(
        id=task["id"],
        name=task["name"],
        kind=task["kind"],
        points=0,
        check=lambda *_: None,
        harness=task["harness"] and load_harness(**task["harness"]),
    )


def load_harness(file: str, name: str, sources: dict[str, str]) -> Any:
    """Load a harness from the source that was sent. No folder of the course is visible here."""
    for path, source in sources.items():
        (HARNESS_FOLDER / path).parent.mkdir(parents=True, exist_ok=True)
        (HARNESS_FOLDER / path).write_bytes(bytes.fromhex(source))
    return run_file(HARNESS_FOLDER / file)[name]


def count_without_compiling() -> None:
    """Make `count_hits` use NumPy by default, which saves loading and compiling with numba.

    Every back end counts the same hits, and a check asks for only a few.
    """
    from labkit.montecarlo import count_hits

    count_hits.__defaults__ = (0, "numpy")


def run_answer(task: dict[str, Any], grader: Grader) -> None:
    """Run one answer's statements, and present the answer to the grader."""
    exercise = exercise_of(task)
    if any("count_hits" in code for code in task["statements"]):
        count_without_compiling()
    restrain(task)
    furnish(task["beside"])
    grader.ready()
    names, first_error = run_statements(task, grader)
    grader.reply(value=first_error[:1000])
    if exercise.name in names:
        grader.present(exercise, names[exercise.name])
    else:
        grader.reply(mistake=f"`{exercise.name}` was not defined.")


def run_hearing(task: dict[str, Any], grader: Grader) -> None:
    """Run each cell that the grader sends in IPython, and present each answer that it checks."""
    from labkit.grading.run.notebook_shell import start_shell  # only a hearing needs IPython

    exercises = {each["id"]: exercise_of(each) for each in task["exercises"]}
    if task["counts_hits"]:
        count_without_compiling()
    restrain(task)
    furnish(task["beside"])

    def offer(exercise_id: str, answer: object) -> None:
        if exercise_id in exercises:
            grader.reply(value={"offer": exercise_id, "trouble": shell.trouble})
            if grader.request() == "present":
                grader.present(exercises[exercise_id], answer)

    shell = start_shell(task["seconds"], task["waiting_factor"], offer, grader.note)
    grader.ready()
    while True:
        match grader.request():
            case {"run": code}:
                shell.run_in_time(code)
            case {"look_up": exercise_id} if exercises[exercise_id].name in shell.user_ns:
                shell.check_answer(exercise_id, shell.user_ns[exercises[exercise_id].name])
        grader.reply(value={"trouble": shell.trouble, "interrupted": shell.interrupted})


def main() -> None:
    """Read the task, and carry it out."""
    grader = Grader()
    task = grader.request()
    (run_hearing if "exercises" in task else run_answer)(task, grader)


if __name__ == "__main__":
    # Import this file again under its real name, because the student's code takes over __main__.
    importlib.import_module("labkit.grading.run.inside_sandbox").main()
