"""The cluster map: what is free on each node."""

import ipywidgets

from labkit.cluster import Cluster, connect
from labkit.display.node_map import NodeMap
from labkit.errors import SiteUnreachable
from labkit.model.records import Status
from labkit.widgets.live_view import LiveView

MOST_REDRAWS = 20  # while the nodes report, after an outage


def cluster_map(cluster: Cluster | None = None) -> "ClusterMap":
    """The nodes by partition, with their free CPUs, memory and GPUs."""
    return ClusterMap(cluster or connect())


class ClusterMap(LiveView):
    """A widget that shows what is free on each node."""

    def __init__(self, cluster: Cluster) -> None:
        self._picture = ipywidgets.HTML().add_class("labkit-map")
        self._drawn_for: set[tuple[str, str, str]] | None = None
        self._tries_left = 0
        super().__init__(cluster, self._picture)
        self._start(cluster.jobs())

    def refresh(self) -> None:
        self._drawn_for = None
        super().refresh()

    def complain(self, error: Exception) -> None:
        self._drawn_for = None
        self._tries_left = MOST_REDRAWS if isinstance(error, SiteUnreachable) else 0
        super().complain(error)

    @property
    def expects_changes(self) -> bool:
        return self._tries_left > 0

    def __str__(self) -> str:
        return str(self._map)

    def _show(self, queue: list[Status]) -> None:
        # Listing every node is costly on a large site, so do it only when your own jobs change.
        live = {(task.id, task.state, task.nodes) for task in queue if not task.ended}
        if live != self._drawn_for:
            cluster = self._cluster
            asked = cluster.scheduler.node_loads().command
            loads = cluster.node_loads()
            self._map = NodeMap(loads, cluster.site.gpu_warning, asked)
            self._picture.value = self._map.html()
            # A scheduler that has just come back answers before its nodes have reported.
            is_starting = any(load.node.state == "unknown" for load in loads)
            self._tries_left = max(0, self._tries_left - 1) if is_starting else 0
            self._drawn_for = None if self._tries_left else live
