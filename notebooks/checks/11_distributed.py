"""The exercises of lesson 11."""

import re
from random import Random

from lab_checks import check_meeting_lab
from labkit.exercises import Exercise, StudentFunction
from labkit.model.script import Script
from labkit.schedulers.slurm.gres import count_gres
from script_requirements import launcher_of, read_script, require
from script_variables import exported_to, number_in_job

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


def check_ddp_script(text: str, inputs: Random) -> None:
    script = read_script(text)
    _check_tasks(script)
    launcher = launcher_of(script, "python train.py")
    _check_gpus(script, launcher)
    _check_launcher(launcher)
    variables = exported_to(script, "train.py")
    for name in ("MASTER_ADDR", "MASTER_PORT"):
        require(name in variables, f"It needs `{name}`. Set and `export` it before `srun`.")
    _check_address(variables["MASTER_ADDR"])
    _check_port(variables["MASTER_PORT"], inputs)


def _check_tasks(script: Script) -> None:
    require(script.request.nodes == 2, "Keep the two nodes: `--nodes=2`.")
    require(
        script.options.get("ntasks-per-node") == "4" and script.request.tasks == 8,
        "Each GPU needs a task on its own node: `--ntasks-per-node=4`, which makes 8 in all.",
    )


def _check_gpus(script: Script, launcher: list[str]) -> None:
    options, ask = script.options, "Ask by node, with `--gres=gpu:4` or `--gpus-per-node=4`."
    if "gpus-per-task" in options:
        unhidden = options.get("gpu-bind") == "none" or "--gpu-bind=none" in launcher
        require(unhidden, f"`--gpus-per-task` hides the other GPUs, and NCCL needs them. {ask}")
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


def _check_launcher(words: list[str]) -> None:
    require("srun" in words, "Plain `python` starts one rank, which waits for ever. Use `srun`.")
    right = {"-n|--ntasks": "8", "-N|--nodes": "2", "--ntasks-per-node": "4"}
    for flags, value in right.items():
        if given := re.search(rf" ({flags})[ =]?([0-9]+)", " ".join(words)):
            require(given[2] == value, f"`{given[0].strip()}` does not match. Leave it out.")


def _check_address(value: str) -> None:
    # The script itself runs on the first node, so that node's own name is right too.
    if re.search(r"(\$\(|`)\s*hostname\b|\$\{?(SLURMD_NODENAME|HOSTNAME)\b", value):
        return
    require(
        re.search(r"\$\{?SLURM_(JOB_)?NODELIST\b", value),
        "You cannot know the first node in advance, and `localhost` is another computer on each "
        "node. Work `MASTER_ADDR` out from `$SLURM_JOB_NODELIST`, as `train.sh` does.",
    )
    keeps_first = r"\|\s*(head +(-n *|-|--lines=)1\b|sed +(-n +)?.?1[pq]|awk .*NR ?== ?1)"
    require(
        re.search(r"scontrol +show +hostnames?\b", value) and re.search(keeps_first, value),
        "The list has all the nodes, as in `gpu[1-2]`. Write it out with `scontrol show "
        "hostnames`, and keep the first with `head -n 1`.",
    )


def _check_port(value: str, inputs: Random) -> None:
    first = inputs.randrange(100_000, 60_000_000)
    neighbours = [number_in_job(value, job_id) for job_id in range(first, first + 200)]
    ports = [*neighbours, *(number_in_job(value, job_id) for job_id in (10_000, 99_999, 59_999))]
    require(
        None not in ports,
        "Write the port as a sum with `SLURM_JOB_ID` in it, inside `$((` and `))`.",
    )
    require(
        len(set(neighbours)) == len(neighbours),
        "Two jobs on one node could get the same port. Use the last four digits of `SLURM_JOB_ID`.",
    )
    require(
        all(port and 1024 <= port <= 65535 for port in ports),
        "A port must be from 1024 to 65535, and a job's id can be any number up to many millions. "
        "Make it smaller with `%`, and add a start such as 10000.",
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
