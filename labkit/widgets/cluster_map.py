"""The cluster map: what is free on each node."""

import ipywidgets

from labkit.cluster import Cluster, connect
from labkit.display.node_map import NodeMap
from labkit.model.records import Status
from labkit.widgets.live_view import LiveView


def cluster_map(cluster: Cluster | None = None) -> "ClusterMap":
    """The nodes by partition, with their free CPUs, memory and GPUs."""
    return ClusterMap(cluster or connect())


class ClusterMap(LiveView):
    """A widget that shows what is free on each node."""

    def __init__(self, cluster: Cluster) -> None:
        self._picture = ipywidgets.HTML().add_class("labkit-map")
        self._drawn_for: set[tuple[str, str, str]] | None = None
        super().__init__(cluster, self._picture)
        self._start()

    def refresh(self) -> None:
        self._drawn_for = None
        super().refresh()

    def __str__(self) -> str:
        return str(self._map)

    def _show(self, queue: list[Status]) -> None:
        # Listing every node is costly on a large site, so do it only when your own jobs change.
        live = {(task.id, task.state, task.nodes) for task in queue if not task.ended}
        if live != self._drawn_for:
            cluster = self._cluster
            asked = cluster.scheduler.node_loads().command
            self._map = NodeMap(cluster.node_loads(), cluster.site.gpu_warning, asked)
            self._picture.value = self._map.html()
            self._drawn_for = live
