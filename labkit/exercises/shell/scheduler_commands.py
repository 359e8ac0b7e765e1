"""Stand-ins for the scheduler's commands, other than srun, and the signal of --signal."""

import shlex
from dataclasses import replace

from labkit.exercises.shell.allocation import address_of, expand_hosts
from labkit.exercises.shell.everyday_commands import signal_number
from labkit.exercises.shell.informing_commands import information, show_job
from labkit.exercises.shell.scene import Failure, Scene, say
from labkit.exercises.shell.srun_stand_in import srun
from labkit.exercises.shell.supervisor import Call, Reply


def scontrol(call: Call, scene: Scene) -> Reply:
    """Answer `scontrol show`, for `hostnames`, `job` and `node`."""
    words = [word for word in call.arguments if not word.startswith("-")]
    action, topic, *names = [*words, "", ""][: max(len(words), 2)]
    if action not in ("show", "sho", "requeue", "update", "write", "notify", "ping"):
        raise Failure(f"scontrol: invalid keyword: {action}")
    if len(topic) > 4 and "hostnames".startswith(topic):
        listed = names[0] if names else call.environment.get("SLURM_JOB_NODELIST", "")
        return (yield say("\n".join(expand_hosts(listed))))
    topic, _, name = topic.partition("=")
    if topic.lower() in ("job", "jobs", "jobid"):
        return (yield from show_job(call, scene))
    if topic.lower() not in ("node", "nodes", "nodename"):
        return (yield from information(call, scene))
    in_job = scene.allocation.nodes if scene.allocation else []
    for node in expand_hosts(" ".join([name, *names[:1]])) or ["node01", *in_job]:
        if node not in ("node01", *in_job):
            yield say(f"Node {node} not found")
            return 1
        between = " " if {"-o", "--oneliner"} & set(call.arguments) else "\n   "
        lines = [
            f"NodeName={node} Arch=x86_64 CoresPerSocket=32",
            f"NodeAddr={address_of(node)} NodeHostName={node} Version=22.05.8",
            "State=MIXED ThreadsPerCore=1\n",
        ]
        yield say(between.join(lines))
    return 0


def sbatch(call: Call, scene: Scene) -> Reply:
    """Take a job. Only one that is typed on the login node with --wrap runs, and it does at once.

    The check sees any other among the run's `commands`.
    """
    words = [word for word in call.arguments if word not in ("--wait", "-W", "--parsable")]
    place = next((n for n, word in enumerate(words) if word.partition("=")[0] == "--wrap"), None)
    if place is not None and not scene.allocation:
        _, equals, commands = words.pop(place).partition("=")
        commands = commands if equals or place == len(words) else words.pop(place)
        yield from srun(replace(call, arguments=[*words, "/bin/sh", "-c", commands]), scene)
    return (yield say("Submitted batch job 2"))


def scancel(call: Call, scene: Scene) -> Reply:
    """Cancel this job, or send its steps a signal."""
    words = " ".join(call.arguments).replace("=", " ").split()
    if not any(word.startswith(call.environment.get("SLURM_JOB_ID", "none")) for word in words):
        raise Failure("scancel: error: Invalid job id")
    for option in {"-s", "--signal"} & set(words[:-1]):
        number = signal_number(words[words.index(option) + 1]) or 0
        send_to_job(scene, number, to_script=bool({"-b", "--batch"} & set(words)))
        return (yield "true")
    scene.supervisor.set_alarm(scene.cancel())
    return (yield "true")


def clean_scratch(call: Call, _: Scene) -> Reply:
    """Empty $SCRATCHDIR, as this command does on the PBS sites that have it."""
    if not (folder := call.environment.get("SCRATCHDIR")):
        raise Failure("clean_scratch: SCRATCHDIR is not set")
    return (yield f"/usr/bin/find {shlex.quote(folder)} -mindepth 1 -delete")


def send_to_job(scene: Scene, number: int, to_script: bool) -> None:
    """Signal the job's steps, or else the batch script alone. Slurm never signals both."""
    for pid in scene.below(scene.root, generations=1) if to_script else list(scene.busy):
        scene.signal(pid, number)


def warning_signal(scene: Scene, option: str) -> Reply:
    """Send the signal of an option such as --signal=B:USR1@60, that long before the limit."""
    flags, _, rest = option.upper().rpartition(":")
    name, at, seconds = rest.partition("@")
    yield max(0.0, scene.time_limit - (int(seconds[:9] or 0) if at else 60))
    send_to_job(scene, signal_number(name) or 0, to_script="B" in flags)
    return 0
