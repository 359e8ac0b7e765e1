"""Run commands on a site and copy files, on this machine or through SSH."""

from labkit.connection.debug import DebugConnection
from labkit.connection.shell import Connection, Reply
from labkit.model.site import Site

__all__ = ["Connection", "Reply", "connection_to"]


def connection_to(site: Site) -> Connection:
    """The connection for a site: SSH if its file names a host, and otherwise this machine."""
    if site.host:
        from labkit.connection.ssh import SshConnection

        return DebugConnection(SshConnection(site), site.name)
    from labkit.connection.local import LocalConnection

    return DebugConnection(LocalConnection(site), site.name)
