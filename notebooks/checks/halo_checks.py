"""Try the halo exchanges of lesson 13 under real MPI, so that a deadlock is a real one."""

import json
import re
from random import Random

from labkit.exercises import Mistake, StudentProgram

# Every rank runs this. It swaps short rows and then long ones, and prints where each row of its
# strip has come from. It holds no right result, because the student's code could read that.
DRIVER = '''
import faulthandler, json, sys
import numpy as np
from mpi4py import MPI

world, started = MPI.COMM_WORLD, []


class Watched(MPI.Intracomm):
    """A communicator that remembers the requests that it has given out."""


def watched(name):
    def call(self, *arguments, **named):
        started.append(getattr(MPI.Intracomm, name)(self, *arguments, **named))
        return started[-1]
    return call


for name in ("Isend", "Issend", "Irecv", "isend", "irecv"):
    setattr(Watched, name, watched(name))
comm = Watched(world.Dup())

if sys.argv[1] == "halo.py":
    from halo import swap_halos as swap
else:
    from halo_start import start_swap

    def swap(comm, strip):
        # The others start only after rank 0 has returned, so a call that waits is stuck.
        if world.rank:
            world.recv(source=0)
        requests = start_swap(comm, strip)
        for other in range(1, 1 if world.rank else world.size):
            world.send(None, dest=other)
        is_a_list = isinstance(requests, (list, tuple))
        if not (is_a_list and all(isinstance(each, MPI.Request) for each in requests)):
            sys.exit("start_swap must return a list of requests.")
        MPI.Request.Waitall(list(requests))
        if any(started):
            sys.exit("Return every request, those of the sends too.")


def strip_of(rank, size):
    draw = np.random.default_rng([int(sys.argv[2]), rank, size])
    return draw.integers(-128, 128, (5 + rank % 2, size), dtype=np.int8)


for size in (20, 1_000_000):
    known = {}
    for rank in range(world.size):
        rows = strip_of(rank, size)
        names = ["upper halo", "first own row", *["inner row"] * (len(rows) - 4)]
        for row, name in zip(rows, [*names, "last own row", "lower halo"]):
            known[row.tobytes()] = f"rank {rank}'s {name}"
    strip = strip_of(world.rank, size)
    own = strip[1:-1].copy()
    world.Barrier()
    faulthandler.dump_traceback_later(6, exit=True)
    swap(comm, strip)
    faulthandler.cancel_dump_traceback_later()
    halos = [known.get(row.tobytes(), "no row of the lattice") for row in strip[[0, -1]]]
    is_kept = bool((own == strip[1:-1]).all())
    print("\\nswapped", json.dumps([world.rank, *halos, is_kept]), flush=True)
'''


def check_swap_halos(program: StudentProgram, inputs: Random) -> None:
    _try_ranks(program, inputs, "halo.py", "In one call, send one way and receive from the other.")


def check_start_swap(program: StudentProgram, inputs: Random) -> None:
    advice = "`start_swap` must not wait, and each receive needs a send with the same tag."
    _try_ranks(program, inputs, "halo_start.py", advice)


def _try_ranks(program: StudentProgram, inputs: Random, file: str, when_stuck: str) -> None:
    for ranks in (3, 2, 1):
        run = program.run(
            ["python", "-m", "mpi4py", "try_halos.py", file, str(inputs.getrandbits(32))],
            ranks=ranks,
            files={"try_halos.py": DRIVER},
            any_status=True,
            show=True,
        )
        where = f"On {ranks} rank{'s' * (ranks > 1)}"
        reports = [json.loads(each) for each in re.findall(r"(?m)^swapped (.*)", run.stdout)]
        for report in reports:
            _require_halos(where, ranks, *report)
        if "Timeout (" in run.stderr:
            raise Mistake(
                f"{where} {_deadlock(run.stderr, file, len(reports) >= ranks, when_stuck)}"
            )
        if run.status or len(reports) != 2 * ranks:
            raise Mistake(f"{where} it stopped. {_error_in(run.stderr, file)}")


def _require_halos(where: str, ranks: int, rank: int, upper: str, lower: str, kept: bool) -> None:
    if not kept:
        raise Mistake(f"{where}, rank {rank}'s own rows changed. Receive only into the halo.")
    for halo, found, right in (
        ("upper halo", upper, f"rank {(rank - 1) % ranks}'s last own row"),
        ("lower halo", lower, f"rank {(rank + 1) % ranks}'s first own row"),
    ):
        if found != right:
            seen = "was not filled" if found == f"rank {rank}'s {halo}" else f"got {found}"
            advice = " With so few ranks, both neighbours are the same rank." * (ranks < 3)
            if rank == 0 and seen == "was not filled":
                advice += " To MPI, rank -1 is not the last rank, so close the ring with `%`."
            raise Mistake(f"{where}, rank {rank}'s {halo} {seen}. It needs {right}.{advice}")


def _deadlock(stderr: str, file: str, short_rows_work: bool, advice: str) -> str:
    lines = sorted(set(re.findall(rf'{re.escape(file)}", line ([0-9]+)', stderr)), key=int)
    place = f" in line {' and '.join(lines)} of `{file}`" if lines else ""
    if short_rows_work:
        return (
            f"it works for short rows, but with long ones it is a deadlock: it waited{place}. "
            "`Send` waits for its `Recv` when a message is large, as in section 2."
        )
    return f"it is a deadlock: it waited{place} for a message that never came. {advice}"


def _error_in(stderr: str, file: str) -> str:
    """The error's own line, without the traceback through the driver or MPI's farewell."""
    lines = re.findall(rf'{re.escape(file)}", line ([0-9]+)', stderr)
    said = re.search(r"(?m)^(?:[\w.]+(?:Error|Exception)\b|start_swap must|Return every).*", stderr)
    place = (
        f" That was in line {lines[0]} of `{file}`, not counting `%%writefile`." if lines else ""
    )
    if not said:
        return "It gave no reason."
    advice = " Name the arguments, as in `recvbuf=`." if said[0].startswith("TypeError") else ""
    return f"`{said[0][:300].replace('`', '')}`{place}{advice}"
