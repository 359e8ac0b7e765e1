"""Tiny programs that are known to be right. If one fails too, the fault is not the student's."""

import re
from pathlib import PurePosixPath

from labkit.exercises.programs.program_command import Command

_COMPILER = re.compile(r"(cc|gcc|clang|mpicc)|c\+\+|g\+\+|clang\+\+|mpicxx|mpic\+\+")
_TOOLCHAIN_FLAG = re.compile(r"-(f|l|m|std=|pthread$).*")


def mpi_trial(ranks: int) -> Command:
    """Return a command in which this many ranks start and meet."""
    code = "from mpi4py import MPI; MPI.COMM_WORLD.Barrier()"
    return Command(["python", "-c", code], {}, ranks=ranks)


def compiler_trial(words: list[str]) -> Command | None:
    """Return a command that tries a C or C++ compiler as `words` use it, or None for other tools.

    Its last word is the name of its source.
    """
    name = re.sub(r"-[0-9]+$", "", PurePosixPath(words[0]).name)
    if not (compiler := _COMPILER.fullmatch(name)):
        return None
    flags = [word for word in words[1:] if _TOOLCHAIN_FLAG.fullmatch(word)]
    if any(word.startswith("-L") for word in words):  # the trial lacks the check's own libraries
        flags = [flag for flag in flags if not flag.startswith("-l")]
    wanted = {"stdio.h": True, "mpi.h": name.startswith("mpi"), "omp.h": "-fopenmp" in flags}
    lines = [f"#include <{header}>" for header, is_wanted in wanted.items() if is_wanted]
    source = "\n".join([*lines, "int main(void) { return 0; }\n"])
    file = "trial.c" if compiler[1] else "trial.cpp"
    return Command([words[0], *flags, file], {file: (source.encode(), False)})
