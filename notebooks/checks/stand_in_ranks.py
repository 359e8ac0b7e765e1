"""Run a student's function on stand-in ranks, which are threads that take turns.

mpiexec can start only a program in a file, and its ranks hang when they wait for each other. These
run a function of the notebook, always in the same order, and report who was waiting for what.
"""

import copy
import importlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from labkit.exercises import Mistake
from labkit.exercises.exercise import CannotJudge, NotYet
from labkit.exercises.student_function import globals_used
from rank_turns import Rank, take_turns
from stand_in_comm import Communicator, Network, Request

_this_thread = threading.local()


def on_every_rank(function: Callable[..., Any], shares: list[list[int]], limit: int) -> list[Any]:
    """Give each rank its own numbers, and only rank 0 the limit. Return [rank 0's result]."""
    network = Network(len(shares))

    def program(rank: Rank) -> Any:
        comm = _this_thread.comm = Communicator(network, rank)
        try:
            return _own_copy(function)(comm, shares[comm.rank], None if comm.rank else limit)
        except (Mistake, CannotJudge, NotYet, NotImplementedError):
            raise
        except Exception as error:
            stopped = f"Rank {comm.rank} stopped with `{type(error).__name__}: {error}`."
            raise Mistake(stopped + _advice_on(error, comm.rank)) from None

    with _mpi4py_uses_the_stand_ins(function):
        return take_turns(len(shares), program)[:1]


def _advice_on(error: Exception, rank: int) -> str:
    if isinstance(error, NameError) and error.name == "MPI":
        return " `MPI` comes from `from mpi4py import MPI`. `reduce` adds without it, by default."
    if rank and "NoneType" in str(error):
        return (
            " Except on rank 0, two things are None: `limit`, until it is set to what "
            "`comm.bcast` returns, and the result of `comm.reduce` or `comm.gather`."
        )
    return ""


def _own_copy(function: Any) -> Any:
    """Copy a function with the notebook's variables that it uses, since ranks share no memory."""
    if not isinstance(function, FunctionType):
        return function
    names = dict(function.__globals__)

    def copied(value: Any) -> Any:
        if isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
            twin = FunctionType(value.__code__, names, None, value.__defaults__, value.__closure__)
            twin.__kwdefaults__ = value.__kwdefaults__
            return twin
        if type(value).__name__ == "Intracomm" and value.name == "MPI_COMM_WORLD":
            return _this_thread.comm
        is_changeable = type(value).__name__ in ("list", "dict", "set", "ndarray")
        return copy.copy(value) if is_changeable else value

    names.update({name: copied(value) for name, value in globals_used(function).items()})
    return copied(function)


class _CommWorld:
    """`MPI.COMM_WORLD`, which is another communicator on each rank."""

    def __getattr__(self, name: str) -> Any:
        return getattr(_this_thread.comm, name)


@contextmanager
def _mpi4py_uses_the_stand_ins(function: object) -> Iterator[None]:
    """Let an answer use `MPI.COMM_WORLD` and `MPI.Request`, as the lesson's programs may."""
    codes = (getattr(f, "__code__", None) for f in (function, *globals_used(function).values()))
    if any("mpi4py" in code.co_names for code in codes if code):
        importlib.import_module("mpi4py.MPI")  # the answer would do so, too late for this
    names = vars(sys.modules["mpi4py.MPI"]) if "mpi4py.MPI" in sys.modules else {}
    real = dict(names)
    names.update(COMM_WORLD=_CommWorld(), Request=Request)
    try:
        yield
    finally:
        names.update(real)
