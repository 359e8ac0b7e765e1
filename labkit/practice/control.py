"""Start, inspect and stop the practice cluster. It is safe to do any of these twice."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass

from labkit.errors import PracticeError, SiteUnreachable
from labkit.model.site_choice import START_PRACTICE
from labkit.practice import config, daemons, gpus, processes, programs, recovery
from labkit.practice.daemons import ask_slurm
from labkit.practice.state import NODES, State, locked_state, port_is_free, practice_folder


@dataclass(frozen=True)
class Status:
    """Whether the practice cluster is running, with its processes, ports and folder."""

    running: bool
    daemons: dict[str, int | None]  # each daemon's process id, or None if it is not running
    ports: dict[str, int]
    simulated_gpu: bool
    folder: str


def status() -> Status:
    """Return the practice cluster's status, without starting or changing anything."""
    state = State.load()
    dead = _dead(state)
    return Status(
        running=not dead and state.owns_scratch(),
        daemons={name: None if name in dead else state.daemons[name].pid for name in daemons.NAMES},
        ports={name: port for name, port in state.ports.items() if name not in dead},
        simulated_gpu=not state.real_gpus,
        folder=str(practice_folder()),
    )


def up(say: Callable[[str], None] = print) -> Status:
    """Start whichever daemons are not running, and return once jobs can be submitted."""
    with locked_state() as state:
        config.user_name()  # fail before the download if there is none
        programs.provide(say, in_use=len(_dead(state)) < len(daemons.NAMES))
        if "slurmctld" in state.daemons and "slurmctld" in _dead(state):
            say("Slurm was cut off. A job that was submitted in its last five seconds may be LOST.")
        if _can_be_mended(state):
            _mend(state, say)
        else:
            say("Starting the practice cluster ...")
            _start_afresh(state, say)
        config.write_sites()
        say(f"The practice cluster is running. {gpus.describe(state.real_gpus)}")
    return status()


def down() -> Status:
    """Cancel every job and stop every process. Accounting and the work folder are kept."""
    with locked_state() as state:
        if state.owns_scratch() and not {"munged", "slurmctld"} & set(_dead(state)):
            ask_slurm("scancel", "--full", "--signal=KILL", f"--user={os.getuid()}")
            ask_slurm("scancel", f"--user={os.getuid()}")
            processes.wait_until(lambda: not ask_slurm("squeue", "--noheader"), 8, pause=0.2)
        started = list(state.daemons.values())
        _stop(state)
        processes.wait_until_collected(started)
    return status()


def may_have_jobs() -> bool:
    """Return whether stopping the cluster could cancel a job. Part of it may have died."""
    state = State.load()
    if len(_dead(state)) == len(daemons.NAMES):
        return bool(processes.strays(state))  # jobs can outlive every daemon
    return ask_slurm("squeue", "--noheader") != []


def environment(force: bool = False) -> dict[str, str]:
    """Return the variables that make plain `sbatch` and `python` use the practice cluster.

    On a machine that belongs to a real cluster, they would hide its Slurm, so this raises
    PracticeError there unless `force` is true.
    """
    if not status().running:
        raise SiteUnreachable(f"The practice cluster is not running. {START_PRACTICE}")
    if not force and (sbatch := programs.real_site_sbatch()):
        raise PracticeError(
            f"This machine has a real cluster's Slurm ({sbatch}), which these settings would hide. "
            "Use labkit's commands with --site practice, or add --force to hide it in this shell."
        )
    first = config.path_folders()
    return {"PATH": os.pathsep.join([*first, *(f for f in os.get_exec_path() if f not in first)])}


def _dead(state: State) -> list[str]:
    """Return the names of the daemons that are not running."""
    return [name for name in daemons.NAMES if not processes.is_alive(state.daemons.get(name))]


def _lost_a_port(state: State) -> bool:
    """Return whether another program has taken the port of a daemon that is not running."""
    return any(not port_is_free(state.ports[name]) for name in _dead(state) if name in state.ports)


def _can_be_mended(state: State) -> bool:
    """Return whether it is enough to restart the stopped daemons, which keeps jobs running."""
    return (
        state.owns_scratch() and len(_dead(state)) < len(daemons.NAMES) and not _lost_a_port(state)
    )


def _mend(state: State, say: Callable[[str], None]) -> None:
    """Restart the daemons that have stopped, beside those that still run."""
    if "slurmctld" in _dead(state):
        # Stop the nodes, so that none starts a job before we have found which jobs slurmctld has
        # forgotten. The jobs that are running go on.
        nodes = [state.daemons[name] for name in NODES if name in state.daemons]
        processes.stop(nodes, with_children=False)
        _configure(state)
    _start_daemons(state, say)


def _configure(state: State) -> None:
    """Write the configuration, with a first job id above every id that was used before."""
    state.first_job_id = max(state.first_job_id, recovery.last_job_id() + 1)
    state.save()
    config.write_all(state)


def _start_afresh(state: State, say: Callable[[str], None], tries: int = 3) -> None:
    """Stop whatever is left of the cluster, and start all of it. A failure leaves it stopped."""
    _stop(state)
    try:
        state.make_scratch()
        state.choose_ports()
        state.real_gpus = gpus.count_usable()
        _configure(state)
        _start_daemons(state, say, afresh=True)
    except BaseException as error:  # also after Ctrl-C, leave no half-started cluster
        # Another program can take a port between our choosing it and a daemon binding it.
        unlucky = isinstance(error, PracticeError) and _lost_a_port(state)
        _stop(state)
        if not unlucky or tries == 1:
            raise
        _start_afresh(state, say, tries - 1)


def _start_daemons(state: State, say: Callable[[str], None], afresh: bool = False) -> None:
    """Start the missing daemons in order, and cancel the jobs that a crash has left stranded."""
    dead = _dead(state)
    orphans: list[str] = []
    for stage in daemons.STAGES:
        if stage == NODES and set(NODES) <= set(dead):
            why = "Slurm forgot how far they had come, and they must not run twice"
            _cancel(recovery.jobs_set_back(), why, say)
        if afresh and stage == NODES:
            # Jobs that died with their node would stay RUNNING, and keep its CPUs.
            orphans = ask_slurm("squeue", "--noheader", "--states=RUNNING", "--format=%i") or []
        daemons.start_stage([name for name in stage if name in dead], state)
    if not processes.wait_until(_takes_jobs, daemons.SECONDS_TO_START, pause=0.1):
        raise PracticeError(
            f"The practice cluster's nodes did not report for work. The logs are in "
            f"{practice_folder() / 'log'}. Try: labkit cluster down, then labkit cluster up"
        )
    _cancel(orphans, "they died when the cluster stopped", say)


def _cancel(ids: list[str], why: str, say: Callable[[str], None]) -> None:
    if ids:
        ask_slurm("scancel", *ids)
        say(f"These jobs are cancelled, because {why}: {', '.join(ids)}. See their output.")


def _takes_jobs() -> bool:
    """Return whether every node has reported to Slurm, and a job would start at once."""
    states = ask_slurm("sinfo", "--Node", "--noheader", "--format=%t")
    if not states or any("*" in state or "unk" in state for state in states):
        return False
    # Wait for the scheduler's first cycle, in which it reads our settings. A job that is submitted
    # before that waits for several seconds.
    cycles = next((line for line in ask_slurm("sdiag") or () if "Total cycles" in line), "0")
    return cycles.split()[-1] != "0"


def _stop(state: State) -> None:
    """End every process of the cluster, and delete its temporary folder."""
    config.remove_sites()
    for stage in reversed(daemons.STAGES):
        processes.stop([state.daemons[name] for name in stage if name in state.daemons])
    processes.stop(processes.strays(state), patience=0)
    if state.scratch and state.owns_scratch():
        shutil.rmtree(state.scratch)
    state.scratch, state.daemons = None, {}
    state.save()
