"""The one loop in which labkit waits: repeat a query, and pause between the repeats.

A real scheduler serves thousands of people, so nothing may ask it in a tight loop. Whatever
follows a job, from `wait` to the dashboard, iterates over `Poller.answers`.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from labkit.errors import LoginNeeded, SiteUnreachable

T = TypeVar("T")

SLOWDOWN = 1.3  # each pause is this much longer than the last ...
LONGEST_PAUSE = 8  # ... up to this many times the first
MOST_FAILURES = 3  # after this many failed queries in a row, give up
LONGEST_NAP = 0.25  # seconds. Another thread may bring an answer, or shorten the pause.


def backing_off(first_pause: float) -> Callable[[int], float]:
    """Pauses that start short and grow, since a job that has waited long will likely wait on."""
    return lambda queries: first_pause * min(SLOWDOWN ** min(queries, 100), LONGEST_PAUSE)


class Poller(Generic[T]):
    """Repeats `query`. `pause_after(n)` gives the seconds to wait after n queries.

    Several threads can share a poller, and then they share its queries too.
    """

    def __init__(self, query: Callable[[], T], pause_after: Callable[[int], float]) -> None:
        self.lock = threading.Lock()  # held during a query
        self.failures = 0  # queries in a row that got no answer
        self._query = query
        self._pause_after = pause_after
        self._queries = 0
        self._asked_at = -math.inf
        self._answers = 0  # how many queries were answered
        self._latest: T

    def start_with_a_pause(self) -> None:
        """Make the first query wait as if one had just been made."""
        self._asked_at = time.monotonic()

    def hurry(self) -> None:
        """Go back to the shortest pause."""
        self._queries = 0

    def seconds_until_due(self) -> float:
        return max(0.0, self._asked_at + self._pause_after(self._queries) - time.monotonic())

    def ask_if_due(self) -> None:
        """Make the query, unless the pause after the last one is still going on."""
        with self.lock:
            if self.seconds_until_due() > 0:
                return
            try:
                self._latest, self.failures = self._query(), 0
                self._answers += 1
            except Exception:
                self.failures += 1
                raise
            finally:  # a scheduler that is in trouble needs the pause most of all
                self._asked_at = time.monotonic()
                self._queries += 1

    def answers(
        self,
        timeout: float | None = None,
        on_failure: Callable[[SiteUnreachable], None] | None = None,
    ) -> Iterator[T]:
        """Yield each new answer, for ever or until `timeout` seconds have passed.

        With `on_failure`, a site that is briefly out of reach is reported there, and asked again.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        seen = self._answers
        while True:
            try:
                self.ask_if_due()
            except SiteUnreachable as error:
                # A refused login is never repeated, because a site may lock the user out for it.
                if (
                    not on_failure
                    or self.failures >= MOST_FAILURES
                    or isinstance(error, LoginNeeded)
                ):
                    raise
                on_failure(error)
            if self._answers > seen:
                seen = self._answers
                yield self._latest
            if (left := deadline - time.monotonic()) <= 0:
                return
            time.sleep(min(self.seconds_until_due(), left, LONGEST_NAP))
