"""The checks of `labkit doctor` that need no job: the key, the login, the folders and Python."""

import os
import re
import shlex
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from labkit.advice.explain.causes import causes_in_reply
from labkit.cluster import Cluster, session_of
from labkit.connection import connection_to
from labkit.connection.ssh_client import SshClient
from labkit.errors import CommandFailed, JobRefused, LabkitError, LoginNeeded
from labkit.jobs.room import reservations_on
from labkit.model.job import Job
from labkit.model.limits import largest
from labkit.model.records import Hardware
from labkit.model.replies import UserLimits
from labkit.model.units import KIB, MIB, describe_memory
from labkit.site_setup.install import INSTALL, lies_in, missing_on_site
from labkit.text import counted

LEAST_ROOM = 100 * MIB
LESSONS_NEED = UserLimits(submitted_jobs=4, running_jobs=2, time_seconds=600)


@dataclass(frozen=True)
class Checked:
    """The outcome of one of the doctor's checks."""

    name: str
    ok: bool  # also where the site simply lacks the thing
    message: str
    fix: str = ""


class Failed(LabkitError):
    """Raised by a check that has failed and knows the fix."""

    def __init__(self, message: str, fix: str) -> None:
        super().__init__(message)
        self.fix = fix


def checked(name: str, check: Callable[[], str], usual_fix: str) -> Checked:
    """Run one check, which returns what it found or raises, and choose the best fix for it."""
    try:
        return Checked(name, True, check())
    except Failed as failure:
        return Checked(name, False, str(failure), failure.fix)
    except LabkitError as error:
        is_ours = name in ("work folder", "scheduler")  # the site file is the likeliest cause
        fixes = [] if is_ours else [cause.fix for cause in causes_in_reply(str(error))[:1]]
        if isinstance(error, LoginNeeded):
            fixes.insert(0, "Run `labkit login --user YOUR_NAME` in a terminal. If that fails too:")
        if isinstance(error, JobRefused):  # the script was ours, so the site file is at fault
            return Checked(
                name, False, re.split("\n(?:Line |Your script)", str(error))[0], usual_fix
            )
        return Checked(name, False, str(error), " ".join(fixes) or usual_fix)


def check_the_way_in(cluster: Cluster) -> Iterator[Checked]:
    """Run each check in turn. Stop after a failure that would make the later ones fail too."""
    site = cluster.site
    yield checked("key", lambda: _key(cluster), "Fix your SSH config.")
    yield (login := checked("login", lambda: _login(cluster), site.when_down))
    if not login.ok:
        return
    yield (folder := checked("work folder", lambda: _work_folder(cluster), "Change `work_folder`."))
    if not folder.ok:
        return
    yield checked("quota", lambda: _quota(cluster), "Delete files, or ask for more room.")
    advice = "Check `scheduler` and `path` in the site file, and the site's status page."
    yield (scheduler := checked("scheduler", lambda: _scheduler(cluster), advice))
    if not scheduler.ok:
        return
    yield checked("set-up", lambda: _set_up(cluster), "Fix `setup` in the site file.")
    yield checked("partitions", lambda: _partitions(cluster, cluster.hardware()), advice)
    yield checked("reservations", lambda: _reservations(cluster), advice)
    yield checked("limits", lambda: _limits(cluster), advice)
    yield checked(
        "account", lambda: _account(cluster), "Check `account` and `qos` in the site file."
    )
    yield checked("python", lambda: _python(cluster), INSTALL)


def _key(cluster: Cluster) -> str:
    if not cluster.site.host:
        return "None is needed: the site is this machine."
    named = SshClient(cluster.site).settings().get("identityfile", [])
    keys = [key for key in (Path(name).expanduser() for name in named) if key.is_file()]
    for key in keys if os.name == "posix" else ():  # Windows has no such modes
        if key.suffix != ".pub" and stat.S_IMODE(key.stat().st_mode) & 0o077:
            fix = f"Run: chmod 600 {shlex.quote(str(key))}"
            raise Failed(f"Others may read {key}, so ssh will not use it.", fix)
    if not keys:
        return "There is no key file. An agent, a password or Kerberos may serve instead."
    return f"ssh can use {', '.join(map(str, keys))}."


def _login(cluster: Cluster) -> str:
    reply = connection_to(cluster.site).run('echo "$USER on $HOSTNAME"', "/", timeout=60)
    return f"You are {reply.stdout.strip()}."


def _work_folder(cluster: Cluster) -> str:
    test = 'file=$(mktemp .labkit-XXXXXX) && echo test > "$file" && rm "$file" && pwd'
    reply = connection_to(cluster.site).run(test, timeout=60)
    if reply.exit_code:
        raise CommandFailed(f"You cannot write there: {reply.stderr.strip()}")
    return f"You can write in {reply.stdout.strip()}."


def _quota(cluster: Cluster) -> str:
    ask = session_of(cluster).output_of
    free = int(ask("df -Pk . | awk 'END {print $(NF - 2)}'")) * KIB
    # quota marks with * each figure that is over its limit.
    over = ask(r"timeout 20 quota -w 2>/dev/null | grep '[0-9]\*' || true").strip()
    if over or free < LEAST_ROOM:
        what = f"You are over your quota: {over}" if over else f"{describe_memory(free)} is free."
        raise Failed(what, "Delete files, or move `work_folder`. `du -sh ~/* ~/.cache` finds them.")
    return f"{describe_memory(free)} is free, and `quota` reports no limit passed."


def _scheduler(cluster: Cluster) -> str:
    version = session_of(cluster).output_of(cluster.scheduler.version_command).strip()
    return f"{version} answers. You have {counted(len(cluster.jobs()), 'job')} in its queue."


def _set_up(cluster: Cluster) -> str:
    """Try the site's set-up lines. A job would go on after one that fails, and hide it."""
    on_error = """trap 'echo "It stopped at: $BASH_COMMAND" >&2; exit 1' ERR"""
    reply = connection_to(cluster.site).run("\n".join([on_error, *cluster.site.setup]), timeout=120)
    if reply.exit_code:
        raise Failed(reply.stderr.strip()[-500:], "Fix that line of `setup` in the site file.")
    return f"{counted(len(cluster.site.setup), 'line')} ran."


def _partitions(cluster: Cluster, hardware: Hardware) -> str:
    names = [partition.name for partition in hardware.partitions]
    fix = f"Under [partitions] in the site file, choose from: {', '.join(names)}."
    for role, name in cluster.site.partitions.items():
        if (partition := hardware.partition(name)) is None:
            raise Failed(f"The site has no partition {name}, for the role {role}.", fix)
        if role == "gpu" and not any(node.gpus or node.shards for node in partition.nodes):
            having = [
                p.name for p in hardware.partitions if largest(p, "gpus") or largest(p, "shards")
            ]
            advice = (
                f"Set gpu to one of: {', '.join(having)}." if having else "Remove the role gpu."
            )
            raise Failed(f"No node of {name} has a GPU.", advice)
    if "cpu" not in cluster.site.partitions:
        raise Failed("The site file names no partition for the role cpu.", fix)
    return ", ".join(f"{role}: {name}" for role, name in cluster.site.partitions.items())


def _reservations(cluster: Cluster) -> str:
    shown = {each.name: each for each in reservations_on(session_of(cluster))}
    lines = []
    for role, name in cluster.site.reservations.items():
        if name not in shown:
            fix = f"Choose from: {', '.join(shown) or 'none'}. When the class is over, remove it."
            raise Failed(f"The site shows no reservation {name}, for the role {role}.", fix)
        waits = "" if shown[name].is_active else " It has not begun, so jobs wait until then."
        lines.append(f"{role}: {shown[name]}.{waits}")
    others = f" The site has: {', '.join(shown)}." if shown else ""
    return "\n".join(lines) or f"The site file names none.{others}"


def too_strict(limits: UserLimits) -> str:
    """What to ask the centre for, if the lessons do not fit in these limits."""
    if limits & LESSONS_NEED == LESSONS_NEED:
        return ""
    return "The lessons need 4 jobs in the queue, 2 of them running, and 10 minutes for one."


def _limits(cluster: Cluster) -> str:
    if need := too_strict(limits := cluster.limits()):
        raise Failed(f"{limits} {need}", "Ask the centre for a QOS or a queue that allows that.")
    return (
        f"{limits} Lessons and sweeps fit themselves to that."
        if limits != UserLimits()
        else str(limits)
    )


def _account(cluster: Cluster) -> str:
    site = cluster.site
    named = " and ".join(f"{k} {v}" for k, v in (("account", site.account), ("QOS", site.qos)) if v)
    if not cluster.scheduler.has_dry_run:
        title = cluster.scheduler.title
        return f"{title} has no dry run, so the jobs below try {named or 'your default account'}."
    check = cluster.check(Job("true", time="1"))
    for error in check.of("error"):
        raise Failed(
            f"{error.message} {check.sbatch_said}",
            f"{error.fix} See the site file's account, qos and memory_per_cpu.",
        )
    return f"sbatch takes a small job, with {named or 'your default account'}."


def _python(cluster: Cluster) -> str:
    version, missing = missing_on_site(cluster)
    if missing:
        raise Failed(f"{version} It lacks {', '.join(missing)}.", INSTALL)
    if (folder := cluster.site.environment) and not lies_in(version, folder):
        raise Failed(f"{version} The environment {folder} is missing.", INSTALL)
    return version
