"""The stand-in ranks of exercise 06.1 give the verdict that real ranks give under mpiexec."""

import os
import threading

import pytest

from tests.one_verdict.mpi_answers import BCAST, BODIES, COUNT, REDUCE, RIGHT
from tests.one_verdict.real_ranks import on_real_ranks, on_stand_ins

# Real ranks take seconds for each answer, so only a few are tried unless this variable is set.
ON_REAL_RANKS = BODIES if os.environ.get("LABKIT_TEST_RANKS") else BODIES[20::32]


def test_each_answer_gets_its_verdict_and_leaves_no_thread():
    threads = set(threading.enumerate())
    for body in BODIES:
        verdict = on_stand_ins(body)
        assert verdict.outcome == ("passed" if body in RIGHT else "wrong"), f"{body}\n{verdict}"
    assert set(threading.enumerate()) <= threads


@pytest.mark.slow
@pytest.mark.parametrize("body", ON_REAL_RANKS, ids=BODIES.index)
def test_real_ranks_give_the_same_verdict(body):
    verdict = on_real_ranks(body, seconds=120 if body in RIGHT else 15)
    assert bool(verdict) == (body in RIGHT), verdict.message


@pytest.mark.parametrize(
    ("ending", "seen"),
    [
        (
            "if comm.rank == 0:\n    " + REDUCE,
            "Rank 0 stopped to wait in `reduce(root=0)`. Ranks 1, 2 returned.",
        ),
        (
            "comm.recv(source=0, tag=4) if comm.rank == 2 else comm.barrier()",
            "Ranks 0, 1 stopped to wait in `barrier`. "
            "Rank 2 stopped to wait in `recv(source=0, tag=4)`.",
        ),
        (  # MPI forbids this, although MPICH happens to finish it
            "return comm.reduce(mine) if comm.rank else comm.allreduce(mine)",
            "Rank 0 stopped to wait in `allreduce`.",
        ),
        ("return int(comm.reduce(mine))", "Rank 1 stopped with `TypeError"),
        ("return comm.reduce(mine, op=MPI.MAX)", "the largest of the ranks' counts"),
    ],
)
def test_the_message_says_what_each_rank_did(ending, seen):
    assert seen in on_stand_ins(BCAST + COUNT + ending).message


def test_a_real_call_that_the_stand_ins_lack_is_not_called_wrong():
    verdict = on_stand_ins("comm = comm.Dup()\n" + BCAST + COUNT + REDUCE)
    assert (verdict.outcome, "`Dup`" in verdict.message) == ("not checked", True)


def test_mpi4py_is_left_as_it_was():
    from mpi4py import MPI

    on_stand_ins("1 / 0")
    assert isinstance(MPI.COMM_WORLD, MPI.Intracomm)
    assert MPI.Request.__module__ == "mpi4py.MPI"
