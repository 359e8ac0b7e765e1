"""Run commands on a site and copy files, on this machine or through SSH."""

from labkit.connection.local import LocalConnection
from labkit.connection.shell import Connection, Reply
from labkit.connection.ssh import SshConnection
from labkit.model.site import Site

__all__ = ["Connection", "Reply", "connection_to"]


def connection_to(site: Site) -> Connection:
    return SshConnection(site) if site.host else LocalConnection(site)
