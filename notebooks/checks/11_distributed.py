"""The exercises of lesson 11."""

import math
from random import Random

from lab_checks import check_meeting_lab
from labkit.exercises import Exercise, Mistake, StudentFunction
from labkit.exercises.shell import Allocation, ScriptRun, run_script
from labkit.exercises.shell.allocation import address_of
from labkit.model import units
from labkit.schedulers.slurm.gres import count_gres
from script_requirements import (
    read_job,
    require,
    require_memory,
    require_minutes,
    require_ran,
    require_ranks,
    require_started,
    require_two_nodes,
)

BROKEN_SCRIPT = """
#!/bin/bash
#SBATCH --partition=gpu
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus=4
#SBATCH --cpus-per-task=2
#SBATCH --mem=16G
#SBATCH --time=00:30:00
export MASTER_ADDR=localhost
export MASTER_PORT=29500
python train.py
"""


# These are always tried. The first ends in 0089, which bash takes for a wrong octal number.
JOB_IDS = (4_310_089, 4_310_090, 10_000, 59_999, 67_043_327)


def check_gpus_in_job(answer: StudentFunction, inputs: Random) -> None:
    drawn = (5 * inputs.randrange(2, 99), 5, 7)
    for number, nodes, tasks_per_node in ((6, 3, 5), (3, 2, 4), (1, 1, 2), (2, 2, 1), drawn):
        for option, times, meaning in (
            ("--gres", nodes, "on each node"),
            ("--gpus-per-node", nodes, "on each node"),
            ("--gpus", 1, "of the whole job"),
            ("--gpus-per-task", nodes * tasks_per_node, "for each task, on every node"),
        ):
            answer.expect(
                answer(option, number, nodes, tasks_per_node),
                number * times,
                advice=f"`{option}` counts the GPUs {meaning}.",
            )


def check_place_of(answer: StudentFunction, inputs: Random) -> None:
    usual = [(rank, gpus) for gpus in (4, 3, 1) for rank in (29, 11, gpus, gpus - 1, 0)]
    for rank, gpus in (*usual, (1023, 8), (8 * inputs.randrange(9, 99) + 1, 8)):
        node, local = divmod(rank, gpus)
        answer.expect(
            answer(rank, gpus),
            [node, local],
            ([local, node], "Return the node rank first."),
            ([node, rank], "The local rank starts again from 0 on each node. Use `%`."),
            ([rank / gpus, local], "A node rank is a whole number. Divide with `//`."),
            advice="Ranks of every kind are counted from 0.",
        )


def check_whole_gradient(answer: StudentFunction, inputs: Random) -> None:
    for gradients, counts in (
        ([2.5, -1.25, 4.0], [10, 30, 7]),
        ([-0.013, -0.013, 0.0, 0.002, -0.04], [5, 64, 64, 1, 9]),
        ([0.7], [12]),
        ([inputs.uniform(1, 9) for _ in range(4)], inputs.sample(range(5, 200), 4)),
    ):
        total = sum(gradient * count for gradient, count in zip(gradients, counts, strict=True))
        ranks = len(counts)
        answer.expect(
            answer(gradients, counts),
            total / sum(counts),
            (sum(gradients) / ranks, "That is the plain mean. A larger share must count for more."),
            (total, "That is the sum over all the examples. The gradient is their mean."),
            (total / ranks, "Divide by the number of examples, not by the number of ranks."),
        )


def check_ddp_script(text: str, _: Random) -> None:
    job = read_job(text)
    require(job.request.partition == "gpu", "Keep `--partition=gpu`: that is where the GPUs are.")
    require_two_nodes(job, tasks_on_each=4)
    require(job.request.cpus_per_task == 2, "Keep the two CPUs for each task.")
    require_memory(job, 16 * units.GIB)
    require_minutes(job, 30)
    run = run_script(text, ["train.py"], job_id=JOB_IDS[0])
    _check_gpus(job, run)
    if "value too great for base" in run.errors:
        _port_in(run, JOB_IDS[0])
    starts = require_ran(run, "python train.py", copies=8)
    require_ranks(starts, on_each_node=4)
    require(
        run.steps[0].launcher == "srun",
        "`train.py` reads its rank from `SLURM_PROCID`, which only `srun` sets for each task.",
    )
    address = _shared_variable(run, "MASTER_ADDR")
    require(
        address in (job.nodes[0], address_of(job.nodes[0])),
        f"`MASTER_ADDR` was `{address[:60]}`, but rank 0 ran on `{job.nodes[0]}`. You cannot know "
        "that node in advance, and `localhost` is another computer on each node. Write "
        "`$SLURM_JOB_NODELIST` out with `scontrol show hostnames`, and keep the first name.",
    )
    _check_ports(text, {JOB_IDS[0]: _port_in(run, JOB_IDS[0])})


def _check_gpus(job: Allocation, run: ScriptRun) -> None:
    options, ask = job.options, "Ask by node, with `--gres=gpu:4` or `--gpus-per-node=4`."
    for step in run.steps:
        both = options | step.options
        hidden = "gpus-per-task" in both or "gpu-bind" in both
        require(
            not hidden or both.get("gpu-bind") == "none",
            f"`--gpus-per-task` and `--gpu-bind` hide the other GPUs, and NCCL needs them. {ask}",
        )
    counts = {
        name: count_gres(options[name] if name == "gres" else f"gpu:{options[name]}", "gpu")
        for name in options.keys() & {"gres", "gpus-per-node", "gpus", "gpus-per-task"}
    }
    in_all = counts.pop("gpus", None)
    require(
        in_all is None or (in_all == 8 and counts),
        f"`--gpus` counts for the whole job, and Slurm may share them unevenly. {ask}",
    )
    on_a_node = max(counts.get("gres", 0), counts.get("gpus-per-node", 0))
    on_a_node = on_a_node or 4 * counts.get("gpus-per-task", 0)
    require(on_a_node == 4, f"That gives {on_a_node} whole GPUs on each node. {ask}")


def _shared_variable(run: ScriptRun, name: str) -> str:
    values = {start.environment.get(name, "") for start in run.starts}
    require(
        "" not in values,
        f"The ranks got no `{name}`. Set it and `export` it before `srun`.{run.last_errors()}",
    )
    require(len(values) == 1, f"The ranks got different values of `{name}`, so they cannot meet.")
    return values.pop()


def _port_in(run: ScriptRun, job_id: int) -> int:
    try:
        require_started(run, "python train.py", copies=8)
        port = _shared_variable(run, "MASTER_PORT")
    except Mistake as mistake:
        octal = "value too great for base" in run.errors
        advice = " To bash, a number with a 0 in front is octal. Use `% 10000`." if octal else ""
        raise Mistake(f"The check ran it as job {job_id}. {mistake}{advice}") from None
    require(
        port.strip().isdecimal() and 1024 <= int(port.strip()[:9]) <= 65535,
        f"In job {job_id}, `MASTER_PORT` was `{port[:60]}`. A port is a number from 1024 to 65535. "
        "Inside `$((` and `))`, make the id smaller with `%`, and add a start such as 10000.",
    )
    return int(port)


def _check_ports(text: str, ports: dict[int, int]) -> None:
    """Run the script as other jobs. Each needs a valid port, and neighbours need different ones."""

    def port_of(job_id: int) -> int:
        return _port_in(run_script(text, ["train.py"], job_id=job_id), job_id)

    first = JOB_IDS[0]
    require(
        port_of(first) == ports[first],
        "Two runs with the same job id got different ports. Work the port out from `SLURM_JOB_ID`.",
    )
    ports |= {job_id: port_of(job_id) for job_id in JOB_IDS[1:]}
    # For a port such as START + id % N, this finds N. The hardest ids are beside its multiples.
    period = math.gcd(*(job_id - port - first + ports[first] for job_id, port in ports.items()))
    if period > 1:
        edge = (first // period + 1) * period
        hardest = (first + period,) if period < 200 else (edge - 1, edge)
        ports |= {job_id: port_of(job_id) for job_id in hardest}
    for job_id, port in ports.items():
        require(
            not (0 < job_id - first < 200 and port == ports[first]),
            f"Jobs {first} and {job_id} both got port {port}, and they could share a node. Use the "
            "last four digits of `SLURM_JOB_ID`.",
        )


EXERCISES = (
    Exercise(
        id="11.1",
        name="gpus_in_job",
        kind="function",
        points=2,
        check=check_gpus_in_job,
        hint="Two of the options count for each node. The job has `nodes * tasks_per_node` tasks.",
    ),
    Exercise(
        id="11.2",
        name="place_of",
        kind="function",
        points=1,
        check=check_place_of,
        hint="With 4 GPUs on a node, rank 9 has two full nodes before it, and 1 is left over.",
    ),
    Exercise(
        id="11.3",
        name="whole_gradient",
        kind="function",
        points=2,
        check=check_whole_gradient,
        hint="A mean times its count is a sum. Add the ranks' sums, and take the mean of all.",
    ),
    Exercise(
        id="11.4",
        name="ddp_script",
        kind="script",
        points=3,
        check=check_ddp_script,
        hint="Count both tasks and GPUs for each node. `train.sh` has the other three lines.",
        starter=BROKEN_SCRIPT,
    ),
    Exercise(
        id="11.5",
        name="eight_gpus",
        kind="prose",
        points=2,
        hint="How many processes does this job start, and on how many nodes can one process run?",
    ),
    Exercise(
        id="11.6",
        name="lab_script",
        kind="lab",
        points=4,
        check=check_meeting_lab,
        hint="Export `MASTER_ADDR` and `MASTER_PORT` as in section 3, and start it with `srun`.",
    ),
)
