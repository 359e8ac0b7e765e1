"""The program that runs one answer inside the sandbox. It is sent no check and no right result.

Each line of its input is JSON. The first is the task, with the answer's statements. Each later one
has the arguments for a call of the student's function.
"""

import __future__

import importlib
import json
import os
import random
import resource
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from labkit.exercises.exercise import Exercise, Mistake, NotYet
from labkit.exercises.local_imports import run_file
from labkit.exercises.student_function import StudentFunction, run_function
from labkit.exercises.verdict import prepare

# An answer cannot reach a cluster, but this lets it call `cluster.site.partition("gpu")`.
STAND_IN_SITE = 'version = 1\n[partitions]\ncpu = "normal"\ngpu = "gpu"\n'
HARNESS_FOLDER = Path(".harness")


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


def run_statements(task: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """Run the answer's statements. Return the names that they define, and the first error.

    An error stops only its own statement.
    """
    for name, source in task["files"].items():
        Path(name).write_text(source)
    Path("site.toml").write_text(STAND_IN_SITE)
    sys.path.append(str(Path.cwd()))
    random.seed(0)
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


def main() -> None:
    """Read the task, run its statements, and then answer calls until the input ends."""
    # The answer gets no input, and what it prints goes nowhere.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    task = json.loads(requests.readline())
    exercise = exercise_of(task)
    if any("count_hits" in code for code in task["statements"]):
        count_without_compiling()
    restrain(task)
    me = os.getpid()

    def reply(**message: Any) -> None:
        if os.getpid() != me:  # this is a process that the answer forked, so it must not reply
            os._exit(0)
        print(json.dumps(message), file=replies, flush=True)

    def reply_with(work: Any, *arguments: Any) -> None:
        try:
            result = work(*arguments)
            reply(value=None if isinstance(result, StudentFunction) else result)
        except NotYet:
            reply(not_yet=True)
        except Mistake as mistake:
            reply(mistake=str(mistake)[:1000])

    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    reply(value="ready")
    names, first_error = run_statements(task)
    reply(value=first_error[:1000])
    if exercise.name not in names:
        reply(mistake=f"`{exercise.name}` was not defined.")
        return
    answer = names[exercise.name]
    reply_with(prepare, exercise, answer)
    for line in requests:
        reply_with(run_function, exercise, answer, json.loads(line))


if __name__ == "__main__":
    # Import this file again under its real name, because the student's code takes over __main__.
    importlib.import_module("labkit.grading.run.inside_sandbox").main()
