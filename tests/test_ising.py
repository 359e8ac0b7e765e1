"""The Ising programs of lessons 12 to 14, against the exact solution and against each other."""

import importlib
import re
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

import ising_reference
from tests import course
from tests.lessons import source_files
from tests.solutions import PROGRAMS

pytestmark = pytest.mark.slow

TOOLS = Path(sys.executable).parent
# Onsager's energy and Yang's magnetisation of a spin, in an endless lattice.
EXACT = {2.0: (-1.745565, 0.911319), 2.5: (-1.106079, 0), 3.0: (-0.817310, 0)}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """A folder with the lessons' files and the model answers, from which Python imports."""
    folder = tmp_path_factory.mktemp("ising")
    for lesson in course.LESSONS[12:15]:
        for name, text in source_files(course.read(lesson)).items():
            (folder / name).write_text(text, encoding="utf-8")
    shutil.copytree(PROGRAMS, folder, dirs_exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield folder


def on_ranks(ranks, folder, *words):
    command = [TOOLS / "mpiexec", "-n", ranks, sys.executable, *words]
    return subprocess.check_output(list(map(str, command)), cwd=folder, text=True, timeout=200)


def reference_lattice(size, sweeps, seed, model=ising_reference):
    spins = model.random_spins(size, seed)
    for number in range(1, sweeps + 1):
        model.sweep(spins, 2.0, seed, number)
    return spins.astype(np.int8)


@pytest.mark.parametrize("temperature", EXACT)
def test_the_energy_and_the_magnetisation_are_the_exact_ones(programs, temperature):
    """The error comes from 30 blocks of sweeps, each far longer than the lattice's memory."""
    ising = importlib.import_module("ising")
    strip, limits, readings = np.ones((130, 128), np.int8), ising.flip_limits(temperature), []
    for sweep in range(1, 10_001):
        for colour in (0, 1):
            strip[0], strip[-1] = strip[-2], strip[1]
            ising.update(strip, 0, 2026, limits, sweep, colour, 1, 128)
        readings.append((ising_reference.energy(strip[1:-1]), strip[1:-1].sum()))
    blocks = (np.array(readings[1000:]) / 128**2).reshape(30, -1, 2).mean(axis=1)
    error = blocks.std(axis=0, ddof=1) / np.sqrt(30)
    assert (error < (0.001, 0.005)).all()  # or agreeing would mean little
    assert (abs(blocks.mean(axis=0) - EXACT[temperature]) < 4 * error).all()


@pytest.mark.parametrize(
    ("program", "ranks"),
    [*(("ising_swap.py", n) for n in (1, 2, 3, 4)), *(("ising_overlap.py", n) for n in (1, 2, 3))],
)
def test_the_lattice_is_the_same_bit_for_bit_on_uneven_strips(programs, program, ranks):
    printed = on_ranks(ranks, programs, program, 22, 15, 4_000_000_007)
    right = reference_lattice(22, 15, 4_000_000_007)
    assert np.load(programs / "ising_ranks.npy").tobytes() == right.tobytes()
    assert f"checksum: {zlib.crc32(right)}  magnetisation: {right.mean():.4f}" in printed


def test_the_lessons_numpy_models_are_the_one_that_the_checks_use(programs):
    for name in ("spins_model", "scan_model"):
        lattice = reference_lattice(18, 25, 7, importlib.import_module(name))
        assert (lattice == reference_lattice(18, 25, 7)).all()
    slow = importlib.import_module("spins_slow").energy(lattice.astype(int))
    assert slow == ising_reference.energy(lattice)
    scan = importlib.import_module("scan_model").simulate
    assert scan(10, 31, 2.3, 5) == ising_reference.simulate(10, 31, 2.3, 5)


def test_the_mend_that_the_lesson_asks_for_ends_the_deadlock(programs):
    mend = "comm.Sendrecv(outgoing, dest=other, recvbuf=incoming, source=other)"
    mended = re.sub(r"comm\.Send\(.*\n.*", mend, (programs / "deadlock.py").read_text())
    assert on_ranks(2, programs, "-c", mended).endswith("Swapped 10,000,000 bytes\n")


@pytest.mark.needs("g++")
def test_the_exchange_in_c_gives_the_same_lattice(programs, tmp_path):
    prose = "\n".join(cell.source for cell in course.read(course.LESSONS[13]).cells)
    (tmp_path / "halo.c").write_text(re.search(r"(?s)```c\n(.*?)```", prose)[1])
    prefix = Path(sys.prefix)
    [library] = (prefix / "lib").glob("libmpi.so.12")
    build = ["gcc", "-Wall", "-Werror", "-shared", "-fPIC", f"-I{prefix}/include", "halo.c"]
    subprocess.run([*build, library, "-o", "halo.so"], cwd=tmp_path, check=True)
    from_c = f"""
import ctypes, halo
from mpi4py import MPI
in_c = ctypes.CDLL({str(tmp_path / "halo.so")!r}).swap_halos
halo.swap_halos = lambda comm, strip: in_c(
    ctypes.c_int(comm.handle), ctypes.c_void_p(strip.ctypes.data), len(strip) - 2, strip.shape[1]
)
import ising_swap
"""
    printed = on_ranks(3, programs, "-c", from_c, 22, 15, 9)
    assert f"checksum: {zlib.crc32(reference_lattice(22, 15, 9))} " in printed
