"""All that the rest of labkit needs of a scheduler, and the two schedulers that provide it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from labkit.errors import BadInput
from labkit.model.records import Hardware, NodeLoad, Status, Usage
from labkit.model.script import Script
from labkit.schedulers.pbs import nodes_and_queues as pbs_hardware
from labkit.schedulers.pbs import pbs_commands as pbs_commands
from labkit.schedulers.pbs import pbs_replies as pbs_replies
from labkit.schedulers.pbs import qsub_script as pbs_script
from labkit.schedulers.slurm import accounting, sbatch_script, slurm_commands, slurm_replies


@dataclass(frozen=True, kw_only=True)
class Scheduler:
    """Each command stands above the function that reads its reply."""

    title: str
    program: str
    parse_script: Callable[[str], Script]
    check_id: Callable[[object], str]
    is_down: Callable[[str], bool]
    harmless_exits: frozenset[int] = frozenset()
    # From a command that failed and its complaint, another that an older release may know.
    fallback_command: Callable[[str, str], str | None] = lambda command, complaint: None
    version_command: str
    submit_command: Callable[[str, Iterable[str]], str]
    job_id: Callable[[str], str | None]
    cancel_command: Callable[[Iterable[str]], str]
    queue_command: str
    queue_of_command: Callable[[str], str]
    queue: Callable[[str], list[Status]]
    hardware_command: str
    hardware: Callable[[str], Hardware]
    node_loads_command: str
    node_loads: Callable[[str], list[NodeLoad]]
    accounting_command: Callable[[Iterable[str]], str]
    usage: Callable[[str], list[Usage]]
    past_jobs: Callable[[str], list[Status]]
    details_command: Callable[[str], str]
    details: Callable[[str], dict[str, str]]
    exit_code: Callable[[str], int | None] | None = None  # from the details, if the queue has none
    submissions_commands: Callable[[str], list[str]] | None = None  # where ids are used again
    shows_a_later_job: Callable[[str, str], bool] = lambda reply, submitted: False
    settings_command: str
    array_limit: Callable[[str], int]
    log_patterns: Callable[[Script, str, str], list[str]]
    logs_in_details: Callable[[dict[str, str]], list[str]]


SLURM = Scheduler(
    title="Slurm",
    program="sbatch",
    parse_script=sbatch_script.parse_script,
    check_id=slurm_commands.check_id,
    is_down=slurm_replies.controller_is_down,
    version_command=slurm_commands.VERSION,
    submit_command=slurm_commands.submit,
    job_id=slurm_replies.job_id,
    cancel_command=slurm_commands.cancel,
    queue_command=slurm_commands.QUEUE,
    queue_of_command=slurm_commands.queue_of,
    queue=slurm_replies.queue,
    hardware_command=slurm_commands.HARDWARE,
    hardware=slurm_replies.hardware,
    node_loads_command=slurm_commands.NODE_LOADS,
    node_loads=slurm_replies.node_loads,
    accounting_command=slurm_commands.accounting,
    usage=accounting.usage,
    past_jobs=accounting.past_jobs,
    details_command=slurm_commands.show_job,
    details=slurm_replies.job_details,
    exit_code=slurm_replies.exit_code,
    submissions_commands=slurm_commands.submissions,
    shows_a_later_job=slurm_replies.shows_a_later_job,
    settings_command=slurm_commands.CONFIGURATION,
    array_limit=slurm_replies.array_limit,
    log_patterns=slurm_commands.log_patterns,
    logs_in_details=slurm_commands.logs_in_details,
)

PBS = Scheduler(
    title="PBS",
    program="qsub",
    parse_script=pbs_script.parse_script,
    check_id=pbs_commands.check_id,
    is_down=pbs_replies.server_is_down,
    harmless_exits=pbs_commands.SOME_IDS_ARE_GONE,
    fallback_command=pbs_commands.without_json,
    version_command=pbs_commands.VERSION,
    submit_command=pbs_commands.submit,
    job_id=pbs_replies.job_id,
    cancel_command=pbs_commands.cancel,
    queue_command=pbs_commands.QUEUE,
    queue_of_command=pbs_commands.queue_of,
    queue=pbs_replies.queue,
    hardware_command=pbs_commands.HARDWARE,
    hardware=pbs_hardware.hardware,
    node_loads_command=pbs_commands.HARDWARE,
    node_loads=pbs_hardware.node_loads,
    accounting_command=pbs_commands.accounting,
    usage=pbs_replies.usage,
    past_jobs=pbs_replies.queue,
    details_command=pbs_commands.show_job,
    details=pbs_replies.job_details,
    settings_command=pbs_commands.SERVER,
    array_limit=pbs_replies.array_limit,
    log_patterns=pbs_commands.log_patterns,
    logs_in_details=pbs_commands.logs_in_details,
)


def scheduler_named(name: str) -> Scheduler:
    if name not in ("slurm", "pbs"):
        raise BadInput(f"There is no scheduler {name!r}. Choose slurm or pbs.")
    return PBS if name == "pbs" else SLURM
