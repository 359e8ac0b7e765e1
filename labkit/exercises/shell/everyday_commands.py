"""Stand-ins for ordinary commands that would be slow, forbidden, or about the wrong computer."""

import os
import posixpath
import re
import shlex
import signal
from pathlib import Path

from labkit.exercises.exercise import CannotJudge, Mistake
from labkit.exercises.shell.allocation import address_of
from labkit.exercises.shell.informing_commands import NODE_CPUS
from labkit.exercises.shell.scene import Failure, Scene, hand_over, say
from labkit.exercises.shell.supervisor import Call, Reply
from labkit.exercises.shell.this_computer import allows_signals, real_program

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def sleep(call: Call, scene: Scene) -> Reply:
    """Wait by the pretend clock. A loop that sleeps again and again takes longer strides."""
    parts = [
        re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+|inf(?:inity)?)([smhd]?)", word)
        for word in call.arguments
    ]
    if not parts or not all(parts):
        raise Failure("sleep: invalid time interval")
    seconds = sum(float(part[1]) * _SECONDS[part[2]] for part in parts if part)
    scene.sleeps += 1
    stride = min(scene.time_limit / 50, scene.supervisor.seconds_to_next_event())
    yield max(seconds, stride) if scene.sleeps > 10 else seconds
    return 0


def signal_number(name: str) -> int | None:
    """The number of a signal that is written as USR1, SIGUSR1 or 10."""
    known = {s.name[3:]: s.value for s in signal.Signals} | {
        str(s.value): s.value for s in signal.Signals
    }
    return (known | {"0": 0}).get(name.upper().removeprefix("SIG"))


def kill(call: Call, scene: Scene) -> Reply:
    """Signal the script's own processes, and no others."""
    words = [word for word in call.arguments if word != "--"]
    if words[:1] in (["-s"], ["-n"]) and words[1:]:
        words[:2] = [f"-{words[1]}"]
    number = signal_number(words.pop(0)[1:] if words and words[0].startswith("-") else "TERM")
    if number is None or not words:
        raise Failure("kill: usage: kill [-SIGNAL] PID...", 2)
    for word in words:
        if word == "0":
            scene.signal_all(number)
        elif not (word.isdecimal() and len(word) < 9 and scene.signal(int(word), number)):
            raise Failure(f"kill: ({word}) - No such process")
    return (yield "true")


def time(call: Call, _: Scene) -> Reply:
    """Run the command, as /usr/bin/time does. Many computers lack that program."""
    words = list(call.arguments)
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in ("-f", "-o", "--format", "--output") else 1 :]
    return (yield from hand_over(*words))


def hostname(call: Call, scene: Scene) -> Reply:
    """Print the node's name or address. This also answers `uname -n`."""
    if call.name == "uname" and call.arguments not in (["-n"], ["--nodename"]):
        return (yield from hand_over(*real_program("uname"), *call.arguments))
    wants_address = {"-i", "-I", "--ip-address", "--all-ip-addresses"} & set(call.arguments)
    node = scene.node_of(call)
    return (yield say(address_of(node) if wants_address else node))


def nproc(call: Call, scene: Scene) -> Reply:
    """Print the number of CPUs that the job has on this node, or that the whole node has."""
    in_job = scene.allocation and "--all" not in call.arguments
    return (yield say(str(scene.allocation.cpus if scene.allocation and in_job else NODE_CPUS)))


def chmod(call: Call, scene: Scene) -> Reply:
    """Make files executable, by copying each into an executable one. Modes cannot change here."""
    mode, *files = [word for word in call.arguments if not word.startswith("-")] or [""]
    for file in files if re.search(r"[+=][rw]*x|^0?[1357]..$", mode) else ():
        if os.path.isfile(Path(call.folder, file)):  # noqa: PTH113
            old, new = shlex.quote(file), shlex.quote(f"{file}.new")
            template = scene.box.path("/executable")
            yield f"command -p cp -- {template} {new} && command -p cat <{old} >{new}"
            yield f"command -p mv -f -- {new} {old}"
    return 0


def rm(call: Call, scene: Scene) -> Reply:
    """Run the real rm. A path such as /* would do no harm here, but it would on a cluster."""
    for word in call.arguments:
        inside = posixpath.normpath(scene.box.outward(word))
        if (
            word.startswith("/")
            and word == scene.box.outward(word)
            and inside in ("/", "//", "/*", "/usr")
        ):
            raise Mistake(
                "Your script ran `rm` on `/*`, the top of the whole disk. On a cluster that can "
                "delete all your files. Is a variable empty, or its name misspelt?"
            )
    return (yield from hand_over(*real_program("rm"), *call.arguments))


def rsync(call: Call, _: Scene) -> Reply:
    """Run the real rsync, where it can work."""
    if not allows_signals():
        raise CannotJudge("The check cannot run `rsync` safely on Linux before 6.12. Use `cp`.")
    return (yield from optional_tool(call, _))


def optional_tool(call: Call, _: Scene) -> Reply:
    """Run a program that most clusters have. If this computer lacks it, there is no verdict."""
    return (yield from hand_over(*real_program(call.name), *call.arguments))


def sudo(call: Call, _: Scene) -> Reply:
    """Refuse, as every cluster does."""
    yield f"{say(f'{call.name}: student is not in the sudoers file.')} >&2"
    return 1
