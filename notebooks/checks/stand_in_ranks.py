"""Stand-in ranks for checking an answer: threads, with the collective calls of lesson 06.

A check must run anywhere in a moment, and must survive an answer that deadlocks.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from labkit.exercises import Mistake

SECONDS_TO_MEET = 60


class _Deadlock(Mistake):
    """A rank waits for one that will never come."""


class _Meeting:
    """Where ranks exchange values. A rank that has returned can never come, so nobody waits."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._calls: list[list[tuple[str, Any]]] = [[] for _ in range(size)]
        self._gone: set[int] = set()
        self._changed = threading.Condition()

    def exchange(self, rank: int, call: str, value: Any) -> list[Any]:
        with self._changed:
            turn = len(self._calls[rank])
            self._calls[rank].append((call, value))
            self._changed.notify_all()

            def absent() -> set[int]:
                return {other for other, calls in enumerate(self._calls) if len(calls) <= turn}

            self._changed.wait_for(lambda: not absent() or absent() & self._gone, SECONDS_TO_MEET)
            if absent() or any(calls[turn][0] != call for calls in self._calls):
                raise _Deadlock(
                    f"Not every rank calls `{call}`, so real MPI would wait for ever. Every rank "
                    "must make the same collective calls: take them out of the `if`."
                )
            return [calls[turn][1] for calls in self._calls]

    def leave(self, rank: int) -> None:
        with self._changed:
            self._gone.add(rank)
            self._changed.notify_all()


class Communicator:
    """The same names as mpi4py's."""

    def __init__(self, meeting: _Meeting, rank: int) -> None:
        self._meeting = meeting
        self.rank, self.size = rank, meeting.size

    def Get_rank(self) -> int:
        return self.rank

    def Get_size(self) -> int:
        return self.size

    def barrier(self) -> None:
        self._meeting.exchange(self.rank, "barrier", None)

    Barrier = barrier

    def bcast(self, obj: Any = None, root: int = 0) -> Any:
        return self._meeting.exchange(self.rank, "bcast", obj)[root]

    def gather(self, sendobj: Any, root: int = 0) -> list[Any] | None:
        values = self._meeting.exchange(self.rank, "gather", sendobj)
        return values if self.rank == root else None

    def allgather(self, sendobj: Any) -> list[Any]:
        return self._meeting.exchange(self.rank, "allgather", sendobj)

    def __getattr__(self, name: str) -> Any:
        raise Mistake(f"These stand-in ranks have no `{name}`. Use `bcast` and `reduce`.")

    def reduce(self, sendobj: Any, op: Any = None, root: int = 0) -> Any:
        values = self._meeting.exchange(self.rank, "reduce", sendobj)
        return sum(values) if self.rank == root else None

    def allreduce(self, sendobj: Any, op: Any = None) -> Any:
        return sum(self._meeting.exchange(self.rank, "allreduce", sendobj))


def run_ranks(size: int, program: Callable[[Communicator], Any]) -> list[Any]:
    """What each rank returns."""
    meeting = _Meeting(size)

    def run(rank: int) -> Any:
        try:
            return program(Communicator(meeting, rank))
        finally:
            meeting.leave(rank)

    with ThreadPoolExecutor(size) as pool:
        futures = [pool.submit(run, rank) for rank in range(size)]
    # A rank that crashed leaves the others waiting. Its own error is the one to report.
    for error in sorted(filter(None, (f.exception() for f in futures)), key=_is_deadlock):
        raise error
    return [future.result() for future in futures]


def _is_deadlock(error: BaseException) -> bool:
    return isinstance(error, _Deadlock)


def on_every_rank(function: Callable[..., Any], shares: list[list[int]], limit: int) -> Any:
    """Each rank gets its own numbers, and only rank 0 gets the limit."""

    def program(comm: Communicator) -> Any:
        try:
            return function(comm, shares[comm.rank], None if comm.rank else limit)
        except TypeError as error:
            if comm.rank and "NoneType" in str(error):
                raise Mistake(
                    f"`limit` is still None on rank {comm.rank}. Every rank must run "
                    "`limit = comm.bcast(limit, root=0)`, and keep what it returns."
                ) from None
            raise
        except NameError as error:
            if error.name == "MPI":
                raise Mistake("Leave out `op=MPI.SUM` here: adding is the default.") from None
            raise

    return run_ranks(len(shares), program)[:1]
