"""The real scp and `ssh -G`, and a stand-in for ssh that runs the command without a network."""

import functools
import getopt
import shlex
import subprocess

from labkit.exercises.shell.box import HOME
from labkit.exercises.shell.scene import Failure, Scene, hand_over, with_variables
from labkit.exercises.shell.supervisor import Call, Reply
from labkit.exercises.shell.this_computer import real_program

_SSH_OPTIONS = "46AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w:"


def ssh(call: Call, scene: Scene) -> Reply:
    """Run the command as if on that host. With -G, the real ssh prints its settings."""
    try:
        options, words = getopt.getopt(call.arguments, _SSH_OPTIONS)
    except getopt.GetoptError as error:
        raise Failure(f"ssh: {error}", 255) from None
    if ("-G", "") in options or not words:
        return (yield from hand_over(*real_program("ssh"), "-G", *call.arguments))
    host = words[0].rpartition("@")[2]
    if host not in scene.away_hosts:
        raise Failure(f"ssh: Could not resolve hostname {host}: Name or service not known", 255)
    has_own_home = scene.away_folder.startswith("/home/")
    home = str(scene.box.path(scene.away_folder if has_own_home else HOME))
    command = scene.box.inward(scene.box.outward(" ".join(words[1:])))
    login = with_variables({"HOME": home, "LABKIT_NODE": host})
    with scene.on_host(host):
        return (yield f"cd {home} && {login} /bin/bash -c {shlex.quote(command)} 9<&-")


def scp(call: Call, scene: Scene) -> Reply:
    """Run the real scp, through the stand-in for ssh."""
    program = real_program("scp")
    through = ["-S", str(scene.box.path("/bin/ssh"))]
    return (yield from hand_over(*program, *_no_sftp(*program), *through, *call.arguments))


@functools.cache
def _no_sftp(*scp: str) -> list[str]:
    """The option that makes scp work without an SFTP server. Before OpenSSH 8.7 it always did."""
    usage = subprocess.run(scp, capture_output=True, text=True).stderr
    return ["-O"] if "O" in usage.partition("]")[0] else []


def tclsh(call: Call, _: Scene) -> Reply:
    """Run the real Tcl, the language of modulefiles."""
    return (yield from hand_over(*real_program("tclsh", "tclsh8.6"), *call.arguments))
