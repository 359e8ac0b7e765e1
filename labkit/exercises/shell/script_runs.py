"""Run a batch script as a job, or a command as on the login node, and return what was seen."""

import re
import shlex
import signal
from collections.abc import Mapping, Sequence

from labkit.exercises.exercise import Mistake
from labkit.exercises.shell import this_computer
from labkit.exercises.shell.allocation import Allocation
from labkit.exercises.shell.box import WORK, WRITABLE, Box
from labkit.exercises.shell.observations import ScriptRun
from labkit.exercises.shell.scene import Accident, Scene, with_variables
from labkit.exercises.shell.scheduler_commands import warning_signal
from labkit.exercises.shell.script_environment import JOBS_OF, Job, login_variables
from labkit.exercises.shell.software_modules import install_modules
from labkit.exercises.shell.stand_ins import STAND_INS, play, shell_functions
from labkit.exercises.shell.supervisor import Call, Reply
from labkit.schedulers.choice import scheduler_named

JOB_ID = 4_310_089  # its last four digits begin with a zero, which bash reads as octal
MOST_NODES = 64
LONGEST_LOG = 100_000
_PYTHON_FILE = "def main():\n    exit('The check starts this only as python FILE.')\nmain()\n"
_NOT_THE_SCRIPTS_FAULT = r"(?m)^(shell-init: .*|.*/etc/profile: Permission denied)\n"


def run_script(
    text: str,
    programs: Sequence[str],
    *,
    inputs: Sequence[str] = (),
    results: Sequence[str] = (),
    files: Mapping[str, str] | None = None,
    modules: Mapping[str, Sequence[str]] | None = None,
    accident: Accident = "none",
    job_id: int = JOB_ID,
    scheduler: str = "slurm",
) -> ScriptRun:
    """Run a batch script in real bash, as the job that its directives ask for.

    The work folder holds `programs`, `inputs` and `files`. Each program is a stand-in, which needs
    the `inputs` in its current folder and writes the `results` there. docs/scripts.md has the rest.
    """
    script = scheduler_named(scheduler).parse_script(text)
    if script.problems:
        raise Mistake(f"The scheduler would refuse this script. {script.problems[0]}")
    allocation = Allocation(script.request, script.options)
    if allocation.node_count > MOST_NODES or allocation.tasks > 100 * MOST_NODES:
        raise Mistake("This script asks for far more nodes or tasks than the exercise needs.")
    with (
        this_computer.ready_to_run(),
        Box(STAND_INS, dict.fromkeys(inputs, "input\n") | dict(files or {})) as box,
    ):
        for name in programs:
            if name.endswith(".py"):
                box.write(name, _PYTHON_FILE)
            else:
                box.write(name, box.path("/stand-in").read_text(encoding="utf-8"), mode=0o755)
        install_modules(box, modules or {})
        limit = float(script.request.time_seconds or Scene.time_limit)
        scene = Scene(box, allocation, limit, programs, inputs, results, modules, accident)
        return _run(text, scene, list(JOBS_OF[scheduler](allocation, job_id, box)))


def run_command(
    text: str,
    *,
    files: Mapping[str, str] | None = None,
    away_hosts: Sequence[str] = (),
    away_folder: str = "",
) -> ScriptRun:
    """Run commands in real bash, as if they were typed in the work folder, outside any job.

    Only `away_hosts` can see `away_folder`, through srun, ssh or scp. It is a folder directly
    inside /home or /scratch, and some of the `files` are in it.
    """
    with this_computer.ready_to_run(), Box(STAND_INS, files or {}) as box:
        if away_folder:
            box.path(away_folder).rename(box.path("/away"))
        scene = Scene(box, None, away_hosts=away_hosts, away_folder=away_folder)
        return _run(f"#!/bin/bash\n{text}", scene, [(WORK, {})])


def _run(text: str, scene: Scene, jobs: list[Job]) -> ScriptRun:
    box, run = scene.box, scene.run
    box.write("/job.sh", box.inward(text), mode=0o755)
    writable = [str(box.path(path)) for path in (*WRITABLE, "/bell")]
    command = this_computer.confined([str(box.path("/stand-in"))], writable, [box.root])

    def answer(call: Call) -> Reply:
        if scene.root:
            return play(call, scene)
        scene.root = call.pid  # the first to ring is the command above
        return _run_jobs(scene, jobs)

    scene.supervisor.cpu_seconds += 0.1 * len(jobs)
    scene.supervisor.run(command, box.bell, answer)
    run.output, run.errors = (box.read(f"/log/{name}", LONGEST_LOG) for name in ("out", "err"))
    run.errors = re.sub(_NOT_THE_SCRIPTS_FAULT, "", run.errors).replace("/job.sh: ", "")
    run.files, run.folders = box.contents()
    return run


def _run_jobs(scene: Scene, jobs: list[Job]) -> Reply:
    """Play slurmstepd: start each job's script in turn, and kill whatever it leaves running."""
    box, run = scene.box, scene.run
    node = scene.allocation.nodes[0] if scene.allocation else "login"
    environment = with_variables(login_variables(box, node) | shell_functions(box))
    logs = f">>{box.path('/log/out')} 2>>{box.path('/log/err')} 9<&-"
    yield "trap 'kill -KILL 0' TERM"  # TERM comes if the checker dies
    yield f'start() {{ cd "$1"; shift; exec {environment} "$@" {box.path("/job.sh")} {logs}; }}'
    for folder, variables in jobs:
        scene.begin_job()
        scene.supervisor.set_alarm(_time_limit(scene))
        if scene.allocation and (option := scene.allocation.options.get("signal")):
            scene.supervisor.set_alarm(warning_signal(scene, option))
        words = [str(box.path(folder)), *(f"{name}={value}" for name, value in variables.items())]
        run.exit_code = 128 + signal.SIGKILL  # this stays if the script kills its own starter
        run.exit_code = yield f"start {shlex.join(words)} & wait $!"
        yield 0.0  # until all that it began has come to rest, so that none of that goes unseen
        scene.signal_all(signal.SIGKILL)
        if run.exit_code:
            break
    return 0


def _time_limit(scene: Scene) -> Reply:
    yield scene.time_limit
    scene.run.timed_out = True
    return (yield from scene.cancel())
