"""The course of docs/programs.md, and answers to its exercises."""

import copy
import functools

from labkit.course.handout import lesson_as_taught
from labkit.course.loading import load_course
from tests.commands import ROOT
from tests.manual import blocks
from tests.submissions import write_folder

PAGE = ROOT / "docs/programs.md"
FILES = dict(
    zip(
        ("course.toml", "openmp_tasks.py", "mpi_tasks.py", "hidden_tests.py"),
        blocks(PAGE, "(?:toml|python)"),
        strict=True,
    )
)
HIDDEN = "2666668666667000000"
FILES |= {"cases/none.txt": "0 0\n", "cases/many.txt": f"2000000 {HIDDEN}\n"}

SQUARES = r"""#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    long n = atol(argv[1]), total = 0;
    #pragma omp parallel for reduction(+:total)
    for (long i = 1; i <= n; i++) total += i * i;
    printf("%ld\n", total);
}
"""
LARGEST_C = r"""#include <limits.h>
#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
    int rank, size, n, all[99], mine = INT_MIN, best;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0 && scanf("%d", &n)) for (int i = 0; i < n; i++) scanf("%d", all + i);
    MPI_Bcast(&n, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Bcast(all, n, MPI_INT, 0, MPI_COMM_WORLD);
    for (int i = rank; i < n; i += size) if (all[i] > mine) mine = all[i];
    MPI_Reduce(&mine, &best, 1, MPI_INT, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%d\n", best);
    MPI_Finalize();
}
"""
LARGEST_PY = """import sys
from mpi4py import MPI
world = MPI.COMM_WORLD
numbers = world.bcast([int(word) for word in sys.stdin.read().split()[1:]])
best = world.reduce(max(numbers[world.rank :: world.size]), op=MPI.MAX)
if world.rank == 0:
    print(best)
"""


def write_course(folder):
    return write_folder(folder, {name: text.encode() for name, text in FILES.items()})


@functools.cache
def _handed_out(file, number):
    return lesson_as_taught(load_course(file).lessons[number])


def lesson(course, number, cells=()):
    """A lesson of the handout. `cells` gives other text for answer cells, or None to delete one."""
    notebook = copy.deepcopy(_handed_out(course / "course.toml", number))
    for exercise_id, source in dict(cells).items():
        [cell] = [
            c for c in notebook["cells"] if c["id"] == f"exercise-{exercise_id}".replace(".", "-")
        ]
        cell["source"] = source
        if source is None:
            notebook["cells"].remove(cell)
    return notebook
