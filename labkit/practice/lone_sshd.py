"""An SSH server by itself, for lesson 01 on a computer that cannot run the practice cluster.

macOS has one that any user may run. It ends with the program that started it.
"""

import getpass
import shlex
import socket
import subprocess
from pathlib import Path

from labkit.practice import config, processes, programs
from labkit.practice.state import port_is_free

_SFTP_SERVERS = ("/usr/libexec", "/usr/libexec/openssh", "/usr/lib/openssh", "/usr/lib/ssh")
_CONFIG = """\
ListenAddress 127.0.0.1:{port}
HostKey "{folder}/host_key"
AuthorizedKeysFile "{folder}/home/.ssh/authorized_keys"
AllowUsers {user}
AuthenticationMethods publickey
PidFile none
StrictModes no
Subsystem sftp ../sftp-server
# A login starts in the throwaway home, so that the lesson never touches the real one.
ForceCommand cd {home} && HOME=$PWD exec /bin/sh -c "${{SSH_ORIGINAL_COMMAND:-/bin/sh -i}}"
"""
# `read` returns when our end of its pipe closes, however we end.
_UNTIL_WE_END = '"$0" -D -e -f "$1/sshd_config" & read -r _; kill $!; rm -rf "$1"'
_running: list["subprocess.Popen[bytes]"] = []  # this keeps the pipes open


def start(folder: Path) -> int | None:
    """Start it with its host key and its home in `folder`. Return its port, or None if it fails."""
    sshd = programs.installed("sshd", "/usr/sbin")
    sftp = programs.installed("sftp-server", *_SFTP_SERVERS)
    if not (sshd and sftp and programs.installed("ssh")):
        return None
    (folder / "home/.ssh").mkdir(parents=True)
    (folder / "sftp-server").symlink_to(sftp)  # its own path may have spaces
    config.make_ssh_key(folder / "host_key", "-t", "ed25519")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
    names = {"user": getpass.getuser(), "home": shlex.quote(str(folder / "home"))}
    (folder / "sshd_config").write_text(_CONFIG.format(port=port, folder=folder, **names))
    command = ["/bin/sh", "-c", _UNTIL_WE_END, str(sshd), str(folder)]
    with (folder / "sshd.log").open("wb") as log:
        _running.append(
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
            )
        )
    return port if processes.wait_until(lambda: not port_is_free(port), 10) else None
