"""Stand-ins for commands that describe the node or the job, and the one for unknown commands."""

from labkit.exercises.exercise import CannotJudge
from labkit.exercises.shell.scene import Scene, say
from labkit.exercises.shell.supervisor import Call, Reply
from labkit.model import units

NODE_CPUS = 64

_LSCPU = f"""\
Architecture:        x86_64
CPU(s):              {NODE_CPUS}
Model name:          A pretend CPU
Thread(s) per core:  1
Core(s) per socket:  {NODE_CPUS // 2}
Socket(s):           2"""


def lscpu(call: Call, scene: Scene) -> Reply:
    """Describe the whole node, as the real one does even in a job."""
    if call.arguments:
        return (yield from information(call, scene))
    return (yield say(_LSCPU))


def show_job(call: Call, scene: Scene) -> Reply:
    """Print the main fields of `scontrol show job`."""
    if not (job := scene.allocation):
        return (yield from information(call, scene))
    known = call.environment
    lines = [
        f"JobId={known.get('SLURM_JOB_ID')} JobName={known.get('SLURM_JOB_NAME')}",
        "JobState=RUNNING Reason=None",
        f"TimeLimit={units.format_time(int(scene.time_limit))}",
        f"Partition={known.get('SLURM_JOB_PARTITION')}",
        f"NodeList={known.get('SLURM_JOB_NODELIST')}",
        f"BatchHost={job.nodes[0]}",
        f"NumNodes={job.node_count} NumCPUs={job.cpus * job.node_count} NumTasks={job.tasks} "
        f"CPUs/Task={job.request.cpus_per_task}",
        f"WorkDir={known.get('SLURM_SUBMIT_DIR')}",
    ]
    return (yield say((" " if {"-o", "--oneliner"} & set(call.arguments) else "\n   ").join(lines)))


def information(call: Call, scene: Scene) -> Reply:
    """Do nothing, for a command that only informs the reader of the log, such as squeue.

    If it prints into a pipe, as in `$(...)`, the script may use the text, so there is no verdict.
    """
    if (yield "[[ -p /dev/fd/1 ]]") == 0:
        yield from unknown(call, scene)
    return 0


def unknown(call: Call, _: Scene) -> Reply:
    """Give no verdict, for a command that a cluster has and the check cannot play."""
    yield 0.0
    raise CannotJudge(
        f"The check has no stand-in for this use of `{call.name}`, so it cannot tell what your "
        "script would do. The exercise can be solved without it."
    )
