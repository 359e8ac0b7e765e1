"""Understand what PBS says of jobs. States become Slurm's long words, as everywhere in labkit."""

import re
from datetime import datetime

from labkit.model.lab_record import JobRecord
from labkit.model.records import Status, Step, Usage, parent_id
from labkit.model.replies import JobDetails, Settings
from labkit.schedulers.pbs import pbs_commands, pbs_values
from labkit.schedulers.pbs.qstat_output import Record, records

_LIVE = {"R": "RUNNING", "B": "RUNNING", "E": "COMPLETING", "S": "SUSPENDED", "U": "SUSPENDED"}
_ENDED = ("F", "X", "C")  # finished, which says nothing of success
_KILLED_FOR = {-29: "TIMEOUT", -28: "TIMEOUT", -27: "OUT_OF_MEMORY", -26: "OUT_OF_MEMORY"}
_DELETED, _FINISHED, _FAILED = "91", "92", "93"  # substates


def job_id(reply: str) -> str | None:
    found: list[str] = re.findall(r"(?m)^[0-9]+(?:\[\])?(?:\.[\w.-]+)?$", reply)
    return found[-1] if found else None


def _jobs(reply: str) -> dict[str, Record]:
    """The records by id, less that of an array whose tasks are listed: it hides their failures."""
    jobs = records(reply)
    arrays = {parent_id(job_id) for job_id in jobs if parent_id(job_id) != job_id}
    return {job_id: job for job_id, job in jobs.items() if job_id not in arrays}


def queue(reply: str) -> list[Status]:
    return [_status(job_id, job) for job_id, job in _jobs(reply).items()]


def _status(job_id: str, job: Record) -> Status:
    letter, name = job.get("job_state", ""), job.get("Job_Name", "")
    hosts = [host.partition("/")[0] for host in job.get("exec_host", "").split("+")]
    nodes = ",".join(dict.fromkeys(hosts))
    if letter in _LIVE:
        return Status(job_id, name, _LIVE[letter], nodes=nodes)
    if letter not in _ENDED:
        return Status(job_id, name, "PENDING", _why_it_waits(job))
    state, code = _ending(job)
    never_ran = code is None and state == "CANCELLED" and job.get("substate") != _DELETED
    reason, end = "DependencyNeverSatisfied" * never_ran, job.get("obittime", job.get("mtime", ""))
    return Status(job_id, name, state, reason, nodes, code, end=_moment(end))


def _why_it_waits(job: Record) -> str:
    comment = job.get("comment", "")
    if job.get("job_state") == "W":
        return "BeginTime"
    if job.get("job_state") != "H" or "held" in comment:
        return comment if not comment.startswith("Job Array Began") else "JobArrayTaskLimit"
    if "u" in job.get("Hold_Types", ""):
        return "JobHeldUser"
    return "Dependency" if "after" in job.get("depend", "") else "JobHeldAdmin"


def _ending(job: Record) -> tuple[str, int | None]:
    """The state, and the exit code as a shell gives it."""
    text, substate = job.get("Exit_status", job.get("exit_status", "")), job.get("substate")
    status = int(text) if re.fullmatch("-?[0-9]+", text) else None
    code = None if status is None or status < 0 else status - 128 if status > 256 else status
    if status in _KILLED_FOR:
        return _KILLED_FOR[status or 0], None
    if substate == _DELETED:
        return "CANCELLED", code
    if status or substate == _FAILED:
        return "FAILED", code or None
    # With no status, it never ran, unless it is a task whose record PBS has already trimmed.
    return ("COMPLETED", 0) if status == 0 or job.get("job_state") == "X" else ("CANCELLED", None)


def usage(reply: str) -> list[Usage]:
    return [_usage(_status(job_id, job), job) for job_id, job in _jobs(reply).items()]


def _usage(status: Status, job: Record) -> Usage:
    cpus = pbs_values.count(job.get("Resource_List.ncpus", "")) or 1
    chunks = pbs_values.count(job.get("Resource_List.nodect", "")) or 1
    cpu_seconds = pbs_values.seconds(job.get("resources_used.cput", "")) or 0
    peak = pbs_values.size(job.get("resources_used.mem", "")) or 0
    each = peak // chunks  # PBS keeps only the sum over all chunks
    script = Step(
        "batch", status.state, 1, cpus, 1, status.nodes, "", "", cpu_seconds, None, each, each
    )
    return Usage(
        id=status.id,
        state=status.state,
        cpus=cpus,
        elapsed_seconds=pbs_values.seconds(job.get("resources_used.walltime", "")) or 0,
        cpu_seconds=cpu_seconds or None,
        requested_memory_bytes=pbs_values.size(job.get("Resource_List.mem", "")),
        peak_memory_bytes=peak or None,
        own_id=status.id,
        exit_code="" if status.exit_code is None else f"{status.exit_code}:0",
        partition=job.get("queue", ""),
        nodes=chunks,
        time_limit_seconds=pbs_values.seconds(job.get("Resource_List.walltime", "")),
        steps=(script,) if "resources_used.walltime" in job else (),
        select=job.get("Resource_List.select", "1"),
    )


def job_records(reply: str) -> list[JobRecord]:
    """The jobs as evidence for a lab. PBS has no steps."""
    return [_job_record(_status(job_id, job), job) for job_id, job in _jobs(reply).items()]


def _job_record(status: Status, job: Record) -> JobRecord:
    used = _usage(status, job)
    return JobRecord(
        id=status.id,
        name=status.name,
        user=job.get("Job_Owner", "").partition("@")[0],
        state=status.state,
        partition=used.partition,
        nodes=used.nodes,
        cpus=used.cpus,
        gpus=pbs_values.count(job.get("Resource_List.ngpus", "")) or 0,
        memory_bytes=used.requested_memory_bytes or 0,
        time_limit_seconds=used.time_limit_seconds or 0,
        submitted=_moment(job.get("ctime", "")),
        start=_moment(job.get("stime", "")),
        end=_moment(job.get("obittime", "")),
        seconds=round(used.elapsed_seconds),
    )


def _moment(text: str) -> str:
    """Write a time such as Fri Dec 25 10:57:35 2026 as Slurm does, so that times can be sorted."""
    try:
        return datetime.strptime(text, "%a %b %d %H:%M:%S %Y").isoformat()
    except ValueError:
        return ""


def job_details(reply: str) -> JobDetails:
    """The first job in a reply of qstat -f."""
    if not (jobs := records(reply)):
        return JobDetails()
    job_id, job = next(iter(jobs.items()))
    status, causes = _status(job_id, job), []
    if job.get("Stageout_status") == "0":
        causes.append(("log-not-writable", "Stageout_status = 0"))
    # PBS deletes a job whose dependency failed, and marks it as finished with no exit status.
    if status.state == "CANCELLED" and job.get("substate") == _FINISHED:
        causes.append(("dependency-never-satisfied", "It ended with no Exit_status"))
    evidence = [
        f"{key} = {job.get(key, '')}"
        for key in ("Exit_status", "comment")
        # An ended job keeps the comment on why it once had to wait.
        if status.ended and not job.get(key, "").startswith(("Not Running", "Can Never"))
    ]
    logs = pbs_commands.logs_in_details(job, job_id)
    return JobDetails(
        job_id, log_patterns=tuple(logs), evidence=tuple(evidence), causes=tuple(causes)
    )


def settings(reply: str) -> Settings:
    """What labkit needs from the server's record. It does not say how often PBS measures."""
    server = next(iter(records(reply).values()), {})
    return Settings(
        longest_array=pbs_values.count(server.get("max_array_size", "")) or 10_000,
        sample_seconds=1,
        why_unmeasured="the job was too short for PBS to measure, or has not run"
        if server.get("job_history_enable") == "True"
        else "this server keeps no job history, so its figures are gone when the job has ended",
        remark_on_peaks="PBS measures now and then, and can miss a brief peak.",
        remark_on_several_nodes="It keeps only the sum over all chunks, so the peak here is their "
        "average.",
    )
