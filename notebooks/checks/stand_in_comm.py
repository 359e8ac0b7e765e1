"""The communicator of a stand-in rank. It has mpi4py's usual calls, with the same arguments.

Calls with a small letter carry any Python object, and those with a capital fill arrays. As MPI
allows, a collective call waits for every rank, and `send` does not wait for its `recv`.
tests/test_stand_in_ranks.py compares all this with mpi4py under mpiexec.
"""

import functools
import importlib
import operator
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from labkit.exercises import CannotJudge
from rank_turns import Rank

_NOT_GIVEN: Any = object()


def _mpi() -> Any:
    """Import the real MPI. Most answers never need it, so they do not wait for it to start."""
    return importlib.import_module("mpi4py.MPI")


@dataclass(eq=False)
class _Message:
    source: int
    tag: int
    content: bytes


class Network:
    """What the ranks have sent: each one's unread messages, and each one's collective calls."""

    def __init__(self, size: int) -> None:
        self.inboxes: list[list[_Message]] = [[] for _ in range(size)]
        self.collectives: list[list[tuple[str, bytes]]] = [[] for _ in range(size)]


class Request:
    """What `isend` and `irecv` return."""

    def __init__(self, rank: Rank, call: str, is_done: Any, finish: Any) -> None:
        self._rank, self._call, self._is_done, self._finish = rank, call, is_done, finish

    def wait(self, status: Any = None) -> Any:
        self._rank.wait(self._call, self._is_done)
        return self._finish(status)

    def test(self, status: Any = None) -> tuple[bool, Any]:
        self._rank.wait(self._call, lambda: True)
        return (True, self._finish(status)) if self._is_done() else (False, None)

    def Test(self, status: Any = None) -> bool:
        return self.test(status)[0]

    @staticmethod
    def waitall(requests: list["Request"], statuses: Any = None) -> list[Any]:
        return [request.wait() for request in requests]

    Wait, Waitall = wait, waitall


class Communicator:
    """One rank's `comm`."""

    def __init__(self, network: Network, rank: Rank) -> None:
        self._network, self._me = network, rank
        self.rank, self.size = rank.number, len(network.inboxes)
        self._receives: list[Callable[[], object]] = []

    def Get_rank(self) -> int:
        return self.rank

    def Get_size(self) -> int:
        return self.size

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(_mpi().Intracomm, name):
            raise AttributeError(f"a communicator has no {name!r}")
        raise CannotJudge(
            f"mpi4py has `{name}`, but the stand-in ranks do not, so this answer was not judged. "
            "`bcast` and `reduce` are enough."
        )

    def _a_rank(self, number: Any) -> int:
        if operator.index(number) not in range(self.size):
            raise ValueError(f"there is no rank {number}: the last one is {self.size - 1}")
        return int(number)

    def _meet(self, name: str, value: Any, root: int | None = None) -> list[Any]:
        """Wait until every rank has made this same call, and return a copy of each one's value."""
        call = name if root is None else f"{name}(root={self._a_rank(root)})"
        everyone = self._network.collectives
        turn = len(everyone[self.rank])
        everyone[self.rank].append((call, pickle.dumps(value)))
        self._me.wait(call, lambda: all(len(c) > turn and c[turn][0] == call for c in everyone))
        return [pickle.loads(calls[turn][1]) for calls in everyone]

    # Collective calls for Python objects

    def barrier(self) -> None:
        self._meet("barrier", None)

    Barrier = barrier

    def bcast(self, obj: Any, root: int = 0) -> Any:
        return self._meet("bcast", obj if self.rank == root else None, root)[root]

    def scatter(self, sendobj: Any, root: int = 0) -> Any:
        items = list(sendobj or [None] * self.size) if self.rank == root else None
        if items and len(items) != self.size:
            raise ValueError(f"expecting {self.size} items, got {len(items)}")
        return self._meet("scatter", items, root)[root][self.rank]

    def gather(self, sendobj: Any, root: int = 0) -> list[Any] | None:
        values = self._meet("gather", sendobj, root)
        return values if self.rank == root else None

    def allgather(self, sendobj: Any) -> list[Any]:
        return self._meet("allgather", sendobj)

    def reduce(self, sendobj: Any, op: Any = _NOT_GIVEN, root: int = 0) -> Any:
        combine, values = _operation(op), self._meet("reduce", sendobj, root)
        return functools.reduce(combine, values) if self.rank == root else None

    def allreduce(self, sendobj: Any, op: Any = _NOT_GIVEN) -> Any:
        return functools.reduce(_operation(op), self._meet("allreduce", sendobj))

    def scan(self, sendobj: Any, op: Any = _NOT_GIVEN) -> Any:
        return functools.reduce(_operation(op), self._meet("scan", sendobj)[: self.rank + 1])

    # Collective calls for arrays

    def _rows(self, buffer: Any) -> Any:
        """View a buffer as a table with a row for each rank."""
        if (array := _array(buffer)).size % self.size:
            raise ValueError(f"an array of {array.size} has no equal parts for {self.size} ranks")
        return array.reshape(self.size, -1)

    def Bcast(self, buf: Any, root: int = 0) -> None:
        sent = self._meet("Bcast", _array(buf).tobytes(), root)[root]
        if self.rank != root:
            _fill(buf, sent)

    def Scatter(self, sendbuf: Any, recvbuf: Any, root: int = 0) -> None:
        rows = self._rows(sendbuf) if self.rank == root else None
        _fill(recvbuf, self._meet("Scatter", rows, root)[root][self.rank].tobytes())

    def Gather(self, sendbuf: Any, recvbuf: Any, root: int = 0) -> None:
        self._gather_arrays("Gather", sendbuf, recvbuf, root)

    def Allgather(self, sendbuf: Any, recvbuf: Any) -> None:
        self._gather_arrays("Allgather", sendbuf, recvbuf, None)

    def _gather_arrays(self, name: str, sendbuf: Any, recvbuf: Any, root: int | None) -> None:
        rows = self._rows(recvbuf) if root in (None, self.rank) else []
        mine = rows[self.rank] if len(rows) and _is_in_place(sendbuf) else _array(sendbuf)
        for row, sent in zip(rows, self._meet(name, mine.tobytes(), root), strict=False):
            _fill(row, sent)

    def Reduce(self, sendbuf: Any, recvbuf: Any, op: Any = _NOT_GIVEN, root: int = 0) -> None:
        self._reduce_arrays("Reduce", sendbuf, recvbuf, op, root)

    def Allreduce(self, sendbuf: Any, recvbuf: Any, op: Any = _NOT_GIVEN) -> None:
        self._reduce_arrays("Allreduce", sendbuf, recvbuf, op, None)

    def _reduce_arrays(
        self, name: str, sendbuf: Any, recvbuf: Any, op: Any, root: int | None
    ) -> None:
        op = _operation(_mpi().SUM if op is _NOT_GIVEN else op)
        receives = root in (None, self.rank)
        mine = _array(recvbuf if receives and _is_in_place(sendbuf) else sendbuf)
        if receives and (mine.dtype, mine.size) != (_array(recvbuf).dtype, _array(recvbuf).size):
            raise ValueError(f"the two arrays of {name} differ in their dtype or their size")
        if receives and sendbuf is recvbuf:
            raise ValueError(f"{name} needs two arrays, or MPI.IN_PLACE for the first")
        sent = self._meet(name, mine.tobytes(), root)
        if receives:
            _fill(recvbuf, sent.pop())
            for content in reversed(sent):
                _fill(other := mine.copy(), content)
                op.Reduce_local(other, _array(recvbuf))

    # From one rank to another

    def _post(self, content: bytes, dest: int, tag: int) -> _Message:
        message = _Message(self.rank, operator.index(tag), content)
        if dest >= 0 or dest != _mpi().PROC_NULL:
            self._network.inboxes[self._a_rank(dest)].append(message)
        return message

    def _post_and_wait(self, name: str, content: bytes, dest: int, tag: int) -> None:
        message = self._post(content, dest, tag)
        inbox = self._network.inboxes[dest]
        self._me.wait(f"{name}(dest={dest})", lambda: message not in inbox)

    def _expect(self, name: str, source: int, tag: int, unpack: Callable[[bytes], Any]) -> Request:
        """Start a receive. It takes the oldest message that fits and that no earlier one takes."""
        inbox = self._network.inboxes[self.rank]
        taken: list[_Message] = []
        any_source = source is _NOT_GIVEN or (source < 0 and source == _mpi().ANY_SOURCE)
        any_tag = tag is _NOT_GIVEN or (tag < 0 and tag == _mpi().ANY_TAG)
        if not any_source and source < 0 and source == _mpi().PROC_NULL:
            return self._done()
        sources = range(self.size) if any_source else [self._a_rank(source)]

        def take() -> None:
            for message in inbox:
                if not taken and message.source in sources and (any_tag or message.tag == tag):
                    taken.append(message)
                    inbox.remove(message)

        def has_arrived() -> bool:
            for earlier in self._receives:
                earlier()
            return bool(taken)

        def finish(status: Any) -> Any:
            if status is not None:
                status.source, status.tag = taken[0].source, taken[0].tag
            return unpack(taken[0].content)

        self._receives.append(take)
        asked = [f"source={source}"] * (not any_source) + [f"tag={tag}"] * (not any_tag)
        return Request(self._me, f"{name}({', '.join(asked)})", has_arrived, finish)

    def _done(self) -> Request:
        return Request(self._me, "wait", lambda: True, lambda _: None)

    def isend(self, obj: Any, dest: int, tag: int = 0) -> Request:
        self._post(pickle.dumps(obj), dest, tag)
        return self._done()

    def Isend(self, buf: Any, dest: int, tag: int = 0) -> Request:
        self._post(_array(buf).tobytes(), dest, tag)
        return self._done()

    def send(self, obj: Any, dest: int, tag: int = 0) -> None:
        self.isend(obj, dest, tag)

    def Send(self, buf: Any, dest: int, tag: int = 0) -> None:
        self.Isend(buf, dest, tag)

    def ssend(self, obj: Any, dest: int, tag: int = 0) -> None:
        self._post_and_wait("ssend", pickle.dumps(obj), dest, tag)

    def Ssend(self, buf: Any, dest: int, tag: int = 0) -> None:
        self._post_and_wait("Ssend", _array(buf).tobytes(), dest, tag)

    def irecv(self, buf: Any = None, source: int = _NOT_GIVEN, tag: int = _NOT_GIVEN) -> Request:
        def unpack(content: bytes) -> Any:
            if buf is not None and len(content) > (buf if isinstance(buf, int) else len(buf)):
                raise ValueError(
                    f"the message does not fit in the buffer, {buf!r:.20}. That is the first "
                    "argument, so name the sender with source="
                )
            return pickle.loads(content)

        return self._expect("recv", source, tag, unpack)

    def Irecv(self, buf: Any, source: int = _NOT_GIVEN, tag: int = _NOT_GIVEN) -> Request:
        return self._expect("Recv", source, tag, functools.partial(_fill, _array(buf)))

    def recv(
        self, buf: Any = None, source: int = _NOT_GIVEN, tag: int = _NOT_GIVEN, status: Any = None
    ) -> Any:
        return self.irecv(buf, source, tag).wait(status)

    def Recv(
        self, buf: Any, source: int = _NOT_GIVEN, tag: int = _NOT_GIVEN, status: Any = None
    ) -> None:
        self.Irecv(buf, source, tag).wait(status)

    def sendrecv(
        self,
        sendobj: Any,
        dest: int,
        sendtag: int = 0,
        recvbuf: Any = None,
        source: int = _NOT_GIVEN,
        recvtag: int = _NOT_GIVEN,
        status: Any = None,
    ) -> Any:
        self.send(sendobj, dest, sendtag)
        return self.recv(recvbuf, source, recvtag, status)

    def Sendrecv(
        self,
        sendbuf: Any,
        dest: int,
        sendtag: int = 0,
        recvbuf: Any = None,
        source: int = _NOT_GIVEN,
        recvtag: int = _NOT_GIVEN,
        status: Any = None,
    ) -> None:
        self.Send(sendbuf, dest, sendtag)
        self.Recv(recvbuf, source, recvtag, status)


def _operation(op: Any) -> Any:
    """Return what combines two values. mpi4py's own `MPI.SUM`, `MPI.MAX` and so on can do that."""
    if op is _NOT_GIVEN:
        return operator.add
    if not callable(op):
        raise TypeError(f"op must be an operation such as MPI.SUM, but it is {op!r}")
    return op


def _is_in_place(buffer: Any) -> bool:
    return buffer is None or buffer is _mpi().IN_PLACE


def _array(buffer: Any) -> Any:
    """View a buffer as a flat array. It may be `[array, type]` or `[array, count, type]`."""
    import numpy

    data, *details = buffer if isinstance(buffer, list | tuple) else [buffer]
    try:
        array = numpy.asarray(memoryview(data))
    except TypeError:
        raise TypeError(f"a call with a capital letter needs an array, but got {data!r}") from None
    if array.dtype == object or not array.flags.forc:
        raise TypeError(f"the array must hold numbers with no gaps, but it is {data!r}")
    array = array.ravel("K")
    for detail in reversed(details):
        is_count = isinstance(detail, int)
        array = array[:detail] if is_count else array.view(getattr(detail, "typechar", detail))
    return array


def _fill(buffer: Any, content: bytes) -> None:
    """Copy bytes into a buffer. MPI converts nothing, so a wrong dtype gives a wrong number."""
    room = _array(buffer).view("B")
    if len(content) > len(room):
        raise ValueError(f"{len(content)} bytes came for an array that has room for {len(room)}")
    room[: len(content)] = memoryview(content)
