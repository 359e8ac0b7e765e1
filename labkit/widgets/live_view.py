"""What keeps a dashboard or a map up to date.

One thread for each cluster brings the queue to all of its views. The thread ends when the user
has no waiting or running job. A submission, a cancellation or a Refresh button starts it again.
A site that stops answering is asked on for a while, so that the views recover when it does.
"""

import functools
import math
import threading
import time
from html import escape
from typing import Any

import ipywidgets

from labkit.cluster import Cluster
from labkit.display import cards
from labkit.errors import LabkitError, LoginNeeded, SiteUnreachable
from labkit.jobs.watcher import Watcher
from labkit.model.records import Status
from labkit.widgets.notebook_view import NotebookView

MOST_VIEWS = 6  # running a cell again makes a new view, and leaves the old one behind
LONGEST_OUTAGE = 3600  # seconds, after which only Refresh asks again


class LiveView(NotebookView):
    """What the dashboard and the map share: a Refresh button, and a line on how fresh they are."""

    def __init__(self, cluster: Cluster, *parts: Any) -> None:
        self._cluster = cluster
        self._feed = _feed_of(cluster)
        self._freshness = ipywidgets.HTML().add_class("labkit-freshness")
        button = ipywidgets.Button(description="Refresh", layout={"flex": "0 0 90px"})
        button.on_click(lambda _: self.refresh())
        self.widget = ipywidgets.VBox([ipywidgets.HBox([button, self._freshness]), *parts])

    @property
    def expects_changes(self) -> bool:
        """Whether the view needs another reply, even if no job is live."""
        return False

    def _start(self, queue: list[Status]) -> None:
        """Show the first answer. The cell itself fetches it, so an error is the cell's own."""
        self.receive(queue)
        self._feed.join(self)
        if _is_live(queue):
            self._cluster.watcher.expect_news()

    def refresh(self) -> None:
        """Ask again, as soon as the site allows."""
        self.say("Asking ...")
        self._feed.join(self)
        self._cluster.watcher.expect_news()

    def close(self) -> None:
        """Stop updating this view."""
        self._feed.leave(self)
        self.say("This no longer updates. Press Refresh to go on.")

    def receive(self, queue: list[Status]) -> None:
        """Redraw the view from a new reply of the queue."""
        self._show(queue)
        title = self._cluster.scheduler.title
        resting = f"None of your jobs is live, so {title} is not asked again until you submit one."
        going = "It updates by itself while a job of yours is live."
        self.say(f"As of {time.strftime('%H:%M:%S')}. {going if _is_live(queue) else resting}")

    def say(self, words: str) -> None:
        """Show a line beside the Refresh button."""
        self._freshness.value = f'<div style="opacity:.7">{escape(words)}</div>'

    def complain(self, error: Exception) -> None:
        """Show an error beside the Refresh button."""
        card = cards.text_card(cards.RED, str(error))
        self._freshness.value = f'<div role="alert">{card}</div>'

    def _show(self, queue: list[Status]) -> None:
        raise NotImplementedError


def _is_live(queue: list[Status]) -> bool:
    return not all(task.ended for task in queue)


class Feed:
    """Brings each new reply from the queue to a cluster's views, from a thread of its own."""

    def __init__(self, watcher: Watcher) -> None:
        self.running = False
        self._watcher = watcher
        self._views: list[LiveView] = []
        self._news = False
        self._failing_since = math.inf
        self._lock = threading.Lock()
        watcher.on_news = self._wake

    def join(self, view: LiveView) -> None:
        """Keep a view up to date from now on. The oldest views are closed if there are too many."""
        self.leave(view)
        self._views = [*self._views, view]
        for old in self._views[:-MOST_VIEWS]:
            old.close()

    def leave(self, view: LiveView) -> None:
        self._views = [other for other in self._views if other is not view]

    def _wake(self) -> None:
        with self._lock:
            self._news = True
            if self._views and not self.running:
                self.running = True
                threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        while True:
            try:
                self._show_until_idle()
            except Exception as error:  # a thread has no cell in which to fail
                self._news = self._may_pass(error)
                self._complain(error)
            with self._lock:  # a job that was submitted during the last query needs another
                if not (self._views and self._news):
                    self.running, self._failing_since = False, math.inf
                    return

    def _may_pass(self, error: Exception) -> bool:
        """Whether to go on asking. A refused login is never repeated: it may lock the user out."""
        self._failing_since = min(self._failing_since, time.monotonic())
        is_outage = isinstance(error, SiteUnreachable) and not isinstance(error, LoginNeeded)
        return is_outage and time.monotonic() - self._failing_since < LONGEST_OUTAGE

    def _show_until_idle(self) -> None:
        self._news = False
        for queue in self._watcher.poller.answers():
            for view in self._views:
                try:
                    view.receive(queue)
                except SiteUnreachable:
                    raise
                except LabkitError as error:  # it could not read a log, say. The next may work.
                    view.complain(error)
            self._failing_since = math.inf
            if not any(_is_live(queue) or view.expects_changes for view in self._views):
                return

    def _complain(self, error: Exception) -> None:
        for view in self._views:
            view.complain(error)


@functools.cache
def _feed_of(cluster: Cluster) -> Feed:
    return Feed(cluster.watcher)
