"""Let threads run one at a time, in a fixed order, and notice when all of them wait."""

import threading
from collections.abc import Callable
from typing import Any

from labkit.exercises import Mistake


class _Abandoned(BaseException):
    """Ends a rank's thread, after another rank has failed."""


class Rank:
    """A thread that runs only during its turn. The turn lasts until it waits or returns."""

    def __init__(self, number: int, program: Callable[["Rank"], Any]) -> None:
        self.number, self.waits_in = number, ""
        self.is_ready: Callable[[], object] = lambda: True
        self.has_ended = self._is_abandoned = False
        self.result: Any = None
        self._error: BaseException | None = None
        self._turn_starts, self._turn_ends = threading.Semaphore(0), threading.Semaphore(0)
        self._thread = threading.Thread(target=self._run, args=(program,), daemon=True)
        self._thread.start()

    def _run(self, program: Callable[["Rank"], Any]) -> None:
        try:
            self._wait_for_a_turn()
            self.result = program(self)
        except BaseException as error:
            self._error = error
        finally:
            self.has_ended = True
            self._turn_ends.release()

    def _wait_for_a_turn(self) -> None:
        if not self._is_abandoned:
            self._turn_starts.acquire()
        if self._is_abandoned:
            raise _Abandoned

    def wait(self, call: str, until: Callable[[], object]) -> None:
        """Let the other ranks run, until `until()` is true. `call` says what this one waits in."""
        self.waits_in, self.is_ready = call, until
        self._turn_ends.release()
        self._wait_for_a_turn()

    def take_a_turn(self) -> None:
        """Run this rank until it waits or returns, and raise its error if it has one."""
        self._turn_starts.release()
        self._turn_ends.acquire()
        if self._error:
            raise self._error

    def abandon(self) -> None:
        """End the thread, if it is still waiting."""
        self._is_abandoned = True
        self._turn_starts.release()
        self._thread.join()


def take_turns(size: int, program: Callable[[Rank], Any]) -> list[Any]:
    """Run a program on this many ranks, and return each one's result."""
    ranks = [Rank(number, program) for number in range(size)]
    try:
        while running := [rank for rank in ranks if not rank.has_ended]:
            if not any(rank.is_ready() for rank in running):
                raise Mistake(f"The stand-in ranks would wait for ever. {_who_does_what(ranks)}")
            for rank in running:
                if rank.is_ready():
                    rank.take_a_turn()
    finally:
        for rank in ranks:
            rank.abandon()
    return [rank.result for rank in ranks]


def _who_does_what(ranks: list[Rank]) -> str:
    groups: dict[str, list[str]] = {}
    for rank in ranks:
        state = "returned" if rank.has_ended else f"stopped to wait in `{rank.waits_in}`"
        groups.setdefault(state, []).append(str(rank.number))
    seen = (
        f"Rank{'s' * (len(numbers) > 1)} {', '.join(numbers)} {state}."
        for state, numbers in groups.items()
    )
    return (
        f"{' '.join(seen)} Every rank must make the same collective calls, in the same order, "
        "and each `recv` needs a `send`."
    )
