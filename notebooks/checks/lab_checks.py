"""The checks of the labs, but for the scaling tables. Each gets the record of a completed job."""

import re
from random import Random

from lab_requirements import (
    NUMBER,
    line_in,
    log_of,
    number,
    plain_hits,
    require_result,
    require_samples,
    require_shape,
    stream_hits,
    tasks_of_steps,
)
from labkit.exercises import CannotJudge, Mistake
from labkit.model.lab_record import LabRecord
from labkit.model.records import job_number
from labkit.model.units import MIB
from labkit.text import counted, quoted

_LABKIT_PI = rf"{NUMBER} hits in {NUMBER} samples"


def check_srun_lab(record: LabRecord, _: Random) -> None:
    job = record.job
    if any(step.name == "batch" for step in job.steps):
        raise Mistake(f"Job {job.id} is a batch job. Start this one with `srun`.")
    if (tasks := max(tasks_of_steps(job), default=1)) > 1:
        raise Mistake(f"`srun` started {tasks} tasks. The lab asks for one task with two CPUs.")
    require_shape(job, cpus=2, mib=300, minutes=3)
    hits, samples = line_in(log_of(record), _LABKIT_PI, "labkit pi")
    require_samples(samples, 200_000)
    require_result(record, number(hits), stream_hits(record, 200_000), "The number of hits")


def check_batch_lab(record: LabRecord, _: Random) -> None:
    if record.job.steps and not any(step.name == "batch" for step in record.job.steps):
        raise Mistake(f"Job {record.job.id} is no batch job. Submit the script with `sbatch`.")
    require_shape(record.job, cpus=1, mib=250, minutes=4)
    pattern = rf"pi is about (\S+) after {NUMBER} samples"
    estimate, samples = line_in(log_of(record), pattern, "pi_loop.py")
    require_samples(samples, 100_000)
    require_result(record, estimate, str(4 * plain_hits(record, 100_000) / 100_000), "The estimate")


def check_gpu_lab(record: LabRecord, _: Random) -> None:
    job, log = record.job, log_of(record)
    require_shape(job, cpus=1, mib=1536, minutes=5)
    [given] = line_in(log, r"Slurm gave me: (GPU|no GPU)", "which_gpu.py")
    if job.gpus > 1 or given != "GPU" or (record.simulated_gpus and not job.gpus):
        raise Mistake(
            f"Accounting shows {counted(job.gpus, 'GPU')} for job {job.id}, and `which_gpu.py` saw "
            f"{'one' if given == 'GPU' else 'none'}. Ask for one, and leave its choice to Slurm."
        )
    samples, hits = line_in(log, rf"{NUMBER} samples: {NUMBER} hits from the kernel", "pi_cuda.py")
    wanted = 10_000 if record.simulated_gpus or "SIMULATOR" in log else 10_000_000
    require_samples(samples, wanted)
    require_result(record, number(hits), stream_hits(record, wanted), "The number of hits")
    if not job.gpus:
        raise CannotJudge(
            "The count is right, but accounting shows no GPU for the job. Some sites do not record "
            "GPUs. If you did ask for one, your instructor can give the points."
        )


def check_memory_lab(record: LabRecord, _: Random) -> tuple[float, str]:
    require_shape(record.job, cpus=1, mib=None, minutes=5)
    pattern = rf"{NUMBER} rows, {NUMBER} hits, and my peak was {NUMBER} MiB"
    rows, hits, peak = map(number, line_in(log_of(record), pattern, "my_table.py"))
    right = (15_000 + record.seed % 20_000, stream_hits(record, 100_000))
    require_result(record, (rows, hits), right, "The result")
    if peak < rows * 1000 * 8 // MIB:
        raise Mistake(f"A peak of {peak} MiB is less than the table. Run the program unchanged.")
    asked = record.job.memory_bytes // MIB
    both = f"The job asked for {asked} MiB, and its peak was {peak} MiB."
    if asked < peak:
        raise Mistake(f"{both} It completed, but it used memory that was not its own.")
    if asked > 1.5 * peak:
        raise Mistake(f"{both} Now trim the request, and submit the job again.")
    return 1, f"{both} That is a memory efficiency of {peak / asked:.0%}."


def check_array_lab(record: LabRecord, _: Random) -> None:
    indices = [job.id.partition("_")[2] for job in record.jobs]
    if indices == [""]:
        raise Mistake(f"Job {record.job.id} is not an array.")
    if indices != ["1", "2", "3"]:
        raise Mistake(f"The array has the indices {', '.join(indices)}. The lab asks for 1, 2, 3.")
    for index, job in enumerate(record.jobs, start=1):
        require_shape(job, cpus=1, mib=250, minutes=3)
        hits, samples = line_in(log_of(record, f"_{index}"), _LABKIT_PI, "labkit pi")
        require_samples(samples, 100_000)
        start = (index - 1) * 100_000
        what = f"The count of task {index}, which must start at sample {start:,},"
        require_result(record, number(hits), stream_hits(record, 100_000, start), what)


def check_venv_lab(record: LabRecord, _: Random) -> None:
    require_shape(record.job, cpus=1, mib=200, minutes=3)
    pattern = r"The Python in (.*) estimates (\S+)"
    venv, estimate = line_in(log_of(record), pattern, "my_dartboard.py")
    if venv != "lab-env":
        raise Mistake(f"The job ran the Python in {quoted(venv)}, and not the one in `lab-env`.")
    require_result(record, estimate, str(4 * plain_hits(record, 100_000) / 100_000), "The estimate")


def check_staging_lab(record: LabRecord, _: Random) -> None:
    require_shape(record.job, cpus=1, mib=200, minutes=5)
    if (result := record.results.get("my_hits.txt")) is None:
        raise Mistake("There is no `my_hits.txt` in the folder from which you submitted the job.")
    job_id, hits, place = line_in(
        result, rf"Job (\S+) counted {NUMBER} hits in (.+)", "my_darts.py"
    )
    if job_id.partition(".")[0] != str(job_number(record.job.id)):
        raise Mistake(
            f"`my_hits.txt` is from job {quoted(job_id)}, not from {record.job.id}. Either your "
            "script does not copy it back, or two jobs ran at once and the earlier one wrote last. "
            "Submit one job, and let it end."
        )
    if place in ("the work folder", "the home folder"):
        raise Mistake(f"The program ran in {place}. Go to the folder in scratch first.")
    require_result(record, number(hits), plain_hits(record, 100_000), "The number of hits")


def check_meeting_lab(record: LabRecord, _: Random) -> None:
    require_shape(record.job, nodes=2, cpus=6, mib=500, minutes=4)
    if 6 not in tasks_of_steps(record.job):
        raise Mistake(f"Accounting shows no step of six tasks in job {record.job.id}.")
    log = log_of(record)
    [port] = line_in(log, r"ranks met at \S+, port ([0-9]+)", "meet_and_count.py")
    if port == "29500":
        raise Mistake("The ranks met at port 29500, as everybody's do. Give the job its own.")
    rows = re.findall(
        rf"rank {NUMBER}: node rank {NUMBER}, local rank {NUMBER}, {NUMBER} hits", log
    )
    ranks = sorted(tuple(map(number, row)) for row in rows)
    if sorted(rank[1:3] for rank in ranks) != [(n, local) for n in (0, 1) for local in (0, 1, 2)]:
        raise Mistake("The log does not show three ranks on each of the two nodes.")
    right = [stream_hits(record, 10_000, 10_000 * rank) for rank in range(6)]
    require_result(record, [rank[3] for rank in ranks], right, "The number of hits")
