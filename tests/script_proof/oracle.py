"""Decide from what really happened whether an answer does its task, as the lesson words it.

Each function gets `real`, which runs an answer, and yields the ways in which the task was not
done. Only the first is asked for, so later lines can rely on earlier ones. No code of labkit's
checks is used here.
"""

import re
import shlex
from collections import Counter
from itertools import combinations
from pathlib import PurePosixPath

from tests.script_proof import pbs_request, real_commands, real_jobs


def _differences(**pairs):
    for name, (seen, wanted) in pairs.items():
        if seen != wanted:
            yield f"{name.replace('_', ' ')}: {seen!r}, where the task needs {wanted!r}"


def _resources(record):
    """The amounts in a job's or step's record, with its memory in MiB."""
    amounts = dict(pair.split("=") for pair in record.get("TRES", "mem=0M").split(","))
    memory = amounts.get("mem", "0M")
    return amounts | {"mem": float(memory[:-1]) * 1024 ** "MGTP".index(memory[-1])}


def _minutes(record):
    limit = re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):\d+", record["TimeLimit"])
    return int(limit[1] or 0) * 1440 + int(limit[2]) * 60 + int(limit[3]) if limit else 10**9


def _shape(record, *, minutes, mib=None, cpus=1, tasks=1, nodes=1, at_most=False):
    """Hold Slurm's record against the request. `tasks` and `mib` are for each node."""
    yield from _differences(
        nodes=(int(record["NumNodes"].split("-")[0]), nodes),
        tasks=(int(record["NumTasks"]), tasks * nodes),
        CPUs_per_task=(int(record["CPUs/Task"]), cpus),
        CPUs=(int(record["NumCPUs"]), cpus * tasks * nodes),
    )
    if nodes > 1:
        yield from _differences(tasks_per_node=(record["NtasksPerN:B:S:C"][0], str(tasks)))
    if mib:
        yield from _differences(MiB_per_node=(_resources(record)["mem"] / nodes, mib))
    if not (at_most and _minutes(record) <= minutes):
        yield from _differences(minutes=(_minutes(record), minutes))


def _log(job):
    texts = (text for name, text in job["work"].items() if job["id"] in name)
    return "".join(filter(None, texts))


def _accepted(job, array=False):
    if "refused" in job:
        yield f"refused: {job['refused']}"
    if job["ignored"]:
        yield f"sbatch ignored the directive for {', '.join(job['ignored'])}"
    yield from _differences(is_an_array=("array" in job["options"], array))
    if job["records"][0]["JobState"] == "PENDING":
        yield f"the job does not start: {job['records'][0]['Reason']}"


def _ran(job, program, *calls):
    """The program ran to its end once for each list of arguments, and the job ended well."""
    seen = Counter(shlex.join([run["program"], *run["arguments"]]) for run in job["runs"])
    wanted = Counter(shlex.join([program, *call]) for call in calls)
    if seen != wanted:
        extra, missing = (list(c.elements())[:2] for c in (seen - wanted, wanted - seen))
        yield f"{seen.total()} runs, {extra=}, {missing=}. The log ends {_log(job)[-200:]!r}"
    if not all(run["finished"] for run in job["runs"]):
        yield "the program had not finished when the script ended"
    for record in job["records"]:
        if (record["JobState"], record["ExitCode"]) != ("COMPLETED", "0:0"):
            yield f"{record['JobState']}, {record['ExitCode']}. The log ends {_log(job)[-200:]!r}"


def _plain(job, command, **request):
    program, *arguments = command.split()
    copies = request.get("nodes", 1) * request.get("tasks", 1)
    yield from _accepted(job)
    yield from _shape(job["records"][0], **request)
    yield from _ran(job, program, *[arguments] * copies)


def _variable(job, name):
    """The values that the programs saw."""
    return {run["environment"].get(name) for run in job["runs"]}


def _ranks_on_each_node(job):
    nodes = [run["environment"]["SLURMD_NODENAME"] for run in job["runs"]]
    return [nodes.count(node) for node in set(nodes)]


def host_block(real, text):
    seen = real(real_commands.on_the_laptop, text, "ssh uni 'echo $USER; ls'")
    # Only the login node has this home, and the gateway is the only way there.
    if seen["output"] != "s1234\nproject\n":
        yield f"ssh uni did not log in: {seen['errors'][-200:]!r}"


def copy_command(real, text):
    seen = real(real_commands.on_the_laptop, real_commands.UNI, text)
    if seen["work"] != real_commands.RESULTS or seen["status"]:
        yield f"the folder has {sorted(seen['work'])}; {seen['status']}, {seen['errors'][-200:]!r}"


def shell_on_a_node(real, text):
    seen = real(real_commands.in_a_terminal, text)
    if not seen["records"]:
        yield f"no shell in a job: {seen['errors'][:200]!r}"
    record, run = seen["records"][0], seen["runs"][0]
    yield from _shape(record, minutes=30, mib=1024, cpus=2)
    yield from _differences(
        partition=(record["Partition"], "gpu"),
        GPUs=(_resources(record).get("gres/gpu"), "1"),
        shell=(run["arguments"], ["bash"]),
        has_a_terminal=(run["terminal"], True),
    )


def mended(real, text):
    job = real(real_jobs.job, text)
    yield from _plain(job, "pi_loop.py 1000000 1", minutes=2, mib=300)
    yield from _differences(said_CPUs=(job["options"].get("cpus-per-task"), "1"))


def pool(real, text):
    job = real(real_jobs.job, text)
    yield from _plain(job, "pi_stream.py 10000000 1", minutes=5, at_most=True, mib=900, cpus=3)
    yield from _differences(workers=(_variable(job, "SLURM_CPUS_PER_TASK"), {"3"}))


def shard(real, text):
    job = real(real_jobs.job, text)
    yield from _plain(job, "which_gpu.py", minutes=10, mib=2048)
    record = job["records"][0]
    yield from _differences(
        partition=(record["Partition"], "gpu"),
        shards=(_resources(record).get("gres/shard"), "1"),
        whole_GPUs=(_resources(record).get("gres/gpu"), None),
        said_CPUs=(job["options"].get("cpus-per-task"), "1"),
        devices=(_variable(job, "CUDA_VISIBLE_DEVICES"), _variable(job, "PROOF_GPUS_GIVEN")),
    )


def hybrid(real, text):
    job = real(real_jobs.job, text)
    yield from _plain(job, "pi_hybrid.py 10000000 1", minutes=5, mib=1024, nodes=2, tasks=2, cpus=2)
    yield from _differences(
        ranks_on_each_node=(_ranks_on_each_node(job), [2, 2]),
        threads=(_variable(job, "SLURM_CPUS_PER_TASK"), {"2"}),
        ranks=(_variable(job, "PMI_RANK"), set("0123")),
    )


def memory_and_mail(real, text):
    job = real(real_jobs.job, text)
    yield from _plain(job, "analyse.py", minutes=10, mib=2560, cpus=4)
    record = job["records"][0]
    yield from _differences(
        mail_at=({"END", "FAIL"} & set(record.get("MailType", "").split(",")), {"END", "FAIL"}),
        has_an_address=("@" in record.get("MailUser", ""), True),
    )


def steps(real, text):
    job = real(real_jobs.job, text, "step")
    yield from _accepted(job)
    yield from _shape(job["records"][0], minutes=10, mib=2048, tasks=2, cpus=2)
    yield from _ran(job, "simulate.py", ["hot"], ["cold"])
    for run in job["runs"]:
        step = _resources(real_jobs.fields(run.get("step", "")))
        yield from _differences(
            side_by_side=(run["side_by_side"], True),
            CPUs_of_the_step=(step.get("cpu"), "2"),
            MiB_of_the_step=(step["mem"], 1024),
        )


def array(real, text):
    job = real(real_jobs.job, text, "array")
    yield from _accepted(job, array=True)
    for record in job["records"]:
        yield from _shape(record, minutes=10, mib=500)
    if not 1 <= job["throttle"] <= 5:
        yield f"the throttle is {job['throttle']}"
    by_path = [run | {"arguments": run["paths"]} for run in job["runs"]]
    files = [[f"{job['case']}/work/data_{number}.csv"] for number in range(1, 51)]
    yield from _ran(job | {"runs": by_path}, "analyse.py", *files)
    numbers = [sorted(map(int, re.findall(r"\d+", name))) for name in job["work"]]
    for record in job["records"]:
        wanted = sorted([int(record["ArrayTaskId"]), int(job["id"])])
        if wanted not in numbers:
            yield f"no log of its own is named for {wanted}, among {sorted(job['work'])[:3]}"


def warned(real, text):
    job = real(real_jobs.job, text, "signal")
    yield from _plain(job, "train.py", minutes=240, mib=2048)
    yield from _differences(
        seconds_of_warning=(job["options"].get("signal", "").partition("@")[2], "300"),
        got_USR1=(job["runs"][0].get("told", False), True),
    )


def conda(real, text):
    job = real(real_jobs.job, text)
    yield from _plain(job, "train.py", minutes=30, mib=4096)
    if "/envs/vision/" not in job["runs"][0]["python"]:
        yield f"it ran outside the environment. The log ends {_log(job)[-200:]!r}"


def openmp(real, text):
    job = real(real_jobs.job, text)
    yield from _plain(job, "pi_openmp 1000000000 1", minutes=10, at_most=True, cpus=4)
    yield from _differences(
        OMP_NUM_THREADS=(_variable(job, "OMP_NUM_THREADS"), {"4"}),
        modules=(_variable(job, "LOADEDMODULES"), {"gcc/13.2.0"}),
    )


def modulefile(real, text):
    seen = real(real_commands.loading, text)
    if seen["output"] != f"{seen['venv']}/bin:{seen['path']}\n{seen['venv']}\n":
        yield f"PATH and VIRTUAL_ENV are {seen['output']!r}; {seen['errors'][:200]!r}"


def rescue(real, text):
    seen = real(real_commands.on_the_login_node, text)
    if seen["work"].get("hits.txt") != real_commands.HITS:
        yield f"hits.txt did not arrive: {seen['errors'][:200]!r}"


def _staging(real, text, pbs):
    """Run the job four times: to a success, a failure, a cancel and a copy back that fails."""

    def left(job):
        """PBS's own folder may stay, and another job's file must."""
        return sorted((set(job["scratch"]) - {f"job_{job['id']}"}) ^ {"darts.other"})

    job = real(real_jobs.job, text, "", pbs)
    yield from _accepted(job)
    yield from _ran(job, "count_darts.py", [])
    yield from _differences(
        ran_in_scratch=(job["runs"][0]["folder"].startswith(f"{job['case']}/scratch"), True),
        result=(job["work"].get("hits.txt"), real_commands.HITS),
        left_after_a_success=(left(job), []),
    )
    job = real(real_jobs.job, text, "full home", pbs)
    folder = job["runs"][0]["folder"]
    kept = job["scratch"].get(f"{PurePosixPath(folder).name}/hits.txt")
    yield from _differences(
        kept_after_a_failed_copy=(kept, real_commands.HITS),
        state_after_a_failed_copy=(job["records"][0]["JobState"], "FAILED"),
        log_names_the_folder=(folder in _log(job), True),
    )
    for part in ("failure", "cancel"):
        job = real(real_jobs.job, text, part, pbs)
        yield from _differences(**{f"left_after_a_{part}": (left(job), [])})


def careful(real, text):
    yield from _staging(real, text, pbs=False)


def for_pbs(real, text):
    chunk = {"ncpus": 2, "mem": 2**30, "scratch_local": 2**31}
    yield from _differences(
        request=(pbs_request.read(text), {"select": 1, "walltime": 600} | chunk)
    )
    yield from _staging(real, text, pbs=True)


# A run of neighbours, and ids at which a sum or a remainder is largest, or the end begins with 0.
JOB_IDS = sorted(
    {*range(1000, 1201), 10008, 10089, 100009, 1230900, 67043328}
    | {top + step for top in (10000, 20000, 50000, 65536, 10**5, 10**6) for step in (-1, 0, 1)}
)

_BY_NODE = ("TresPerNode", "TresPerTask")


def distributed(real, text):
    job = real(real_jobs.job, text)
    yield from _plain(job, "train.py", minutes=30, mib=16384, nodes=2, tasks=4, cpus=2)
    first = min((run["environment"] for run in job["runs"]), key=lambda e: e["SLURM_PROCID"])
    seen_gpus = {len(re.findall(r"\d+", v or "")) for v in _variable(job, "CUDA_VISIBLE_DEVICES")}
    yield from _differences(
        partition=(job["records"][0]["Partition"], "gpu"),
        ranks_on_each_node=(_ranks_on_each_node(job), [4, 4]),
        # With only a total, each node may get four by luck.
        GPUs_asked_by_node=(not job["records"][0].keys().isdisjoint(_BY_NODE), True),
        GPUs_that_a_rank_sees=(seen_gpus, {4}),
        address=(_variable(job, "MASTER_ADDR"), {first["SLURMD_NODENAME"]}),
    )
    ports = real(real_jobs.ports_by_id, text, first, [*JOB_IDS, int(job["id"])])
    yield from _differences(
        port_for_this_id_again=(_variable(job, "MASTER_PORT"), {ports[job["id"]]})
    )
    for job_id, port in ports.items():
        if not (port.isdigit() and 1024 <= int(port) <= 65535):
            yield f"job {job_id} gets the port {port!r}"
    for one, other in combinations(ports, 2):
        if abs(int(one) - int(other)) < 200 and ports[one] == ports[other]:
            yield f"jobs {one} and {other} share the port {ports[one]}"
