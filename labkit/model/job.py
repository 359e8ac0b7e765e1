"""A job: a command, and the resources that it needs."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from labkit.errors import BadInput, InvalidJob
from labkit.model import units
from labkit.model.array_indices import index_ranges
from labkit.model.frozen import Frozen

Kind = Literal["sequential", "multiprocessing", "gpu", "mpi", "array"]
Template = Literal["steps", "checkpoint", "staged", "torch"]

LARGEST_COUNT = 1_000_000
LONGEST_COMMAND = 100_000
_RANGE = "[0-9]{1,18}(-[0-9]{1,18}(:[0-9]{1,18})?)?"  # of an array's indices: first-last:step


def matching(pattern: str, advice: str) -> AfterValidator:
    """A validator that takes only text which matches `pattern`, and otherwise gives `advice`."""

    def validate(text: str) -> str:
        text = unicodedata.normalize("NFC", text)  # an accent may arrive apart from its letter
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(validate)


def _count(least: int) -> BeforeValidator:
    def validate(value: object) -> int:
        text = str(value).strip()
        if not re.fullmatch("[0-9]{1,7}", text) or not least <= int(text) <= LARGEST_COUNT:
            raise ValueError(f"Write a whole number from {least} to {LARGEST_COUNT:,}.")
        return int(text)

    return BeforeValidator(validate)


def _memory(value: object) -> str:
    size = units.parse_memory(str(value).strip())
    if size == 0:
        raise ValueError("Slurm reads 0 as all of a node's memory. Write a size, such as 500M.")
    return units.format_memory(size)


def _time(value: object) -> str:
    seconds = units.parse_time(str(value).strip())
    if seconds is None:
        raise ValueError("Slurm reads that as no limit at all. Write a time, such as 00:10:00.")
    return units.format_time(seconds)


def _command(text: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    if all(line.strip()[:1] in ("", "#") for line in text.splitlines()):
        raise ValueError("Write the command to run, such as: python pi.py")
    if len(text) > LONGEST_COMMAND or "\0" in text or "\r" in text:
        raise ValueError("This is too long or is not text. Put it in a file, and run that file.")
    return text


def _job_ids(jobs: object) -> tuple[str, ...]:
    """Turn one job or several, each given as an id or as a submitted job, into ids."""
    several = jobs if isinstance(jobs, list | tuple) else [jobs]
    return tuple(str(getattr(job, "id", job)) for job in several)


def _one_or_several(names: object) -> object:
    return (names,) if isinstance(names, str) else names


def _rising(array: str) -> str:
    if not all(index_ranges(array)):
        raise ValueError(
            "Write each range from low to high, with a step of 1 or more, as in 0-9:2."
        )
    return array


def _inside_the_work_folder(folder: str) -> str:
    if ".." in folder.split("/"):
        raise ValueError("Name a folder inside the work folder, without .. in its path.")
    return folder


def check_file_name(name: object) -> str:
    """Return a file's name if it is a path inside the current folder, or else raise ValueError.

    Only such a path means the same here and in the site's work folder.
    """
    path = PurePosixPath(str(name))
    if not path.parts:
        raise ValueError(f"{name!r} is this whole folder. Name the files or folders in it.")
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"{name!r} is outside this folder. Copy it here, and give its short name.")
    if not str(path).isprintable() or "\\" in str(path):
        raise ValueError(f"{name!r} has a backslash or a control character. Rename the file.")
    return str(path)


def check_file_names(names: Sequence[str]) -> tuple[str, ...]:
    """`check_file_name` for one name or several. A wrong one raises BadInput."""
    try:
        return tuple(map(check_file_name, [names] if isinstance(names, str) else names))
    except ValueError as error:
        raise BadInput(str(error)) from None


# These all end up in #SBATCH lines, so none may hold a quote, a backslash or a line break.
Name = Annotated[
    str,
    matching(
        r"\w[\w .+-]{0,49}",
        "Use 1 to 50 letters, digits, spaces or . _ + -, and start with a letter or a digit.",
    ),
]
Partition = Annotated[str, matching(r"\w[\w.-]{0,99}", "Write one partition, as sinfo names it.")]
Mail = Annotated[
    str,
    matching(
        r"\w[\w.+'-]{0,63}@\w[\w.-]{0,250}", "Write one address, such as student@example.org."
    ),
]
Array = Annotated[
    str,
    matching(
        rf"{_RANGE}(,{_RANGE})*(%[0-9]+)?",
        "Write indices such as 0-9, 1,3,5 or 0-99%4.",
    ),
    AfterValidator(_rising),
]
Modules = Annotated[
    tuple[Annotated[str, matching(r"\w[\w./+@-]*", "Write each as gcc or gcc/12.2.")], ...],
    BeforeValidator(_one_or_several),
]
Memory = Annotated[str, BeforeValidator(_memory)]
Time = Annotated[str, BeforeValidator(_time)]
JobIds = Annotated[tuple[str, ...], BeforeValidator(_job_ids)]
LogFolder = Annotated[
    str,
    matching(
        r"\w[\w./+-]*",
        "Name a folder in the work folder, such as logs or logs/today. Start with a letter or a "
        "digit, and use only those and . _ + - /",
    ),
    AfterValidator(_inside_the_work_folder),
]
Files = Annotated[
    tuple[Annotated[str, BeforeValidator(check_file_name)], ...],
    BeforeValidator(_one_or_several),
]


class Job(Frozen):
    """What to run and what it needs. A Job never changes: `replace` makes a changed copy."""

    command: Annotated[str, AfterValidator(_command)]
    name: Name = "job"
    partition: Partition | None = None  # a role such as "gpu", or a partition's own name
    nodes: Annotated[int, _count(1)] = 1
    tasks: Annotated[int, _count(1)] = Field(default=1, validate_default=True)  # over all nodes
    cpus_per_task: Annotated[int, _count(1)] = 1
    memory: Memory | None = None  # on each node
    memory_per_cpu: Memory | None = None
    gpus: Annotated[int, _count(0)] = 0  # on each node
    shards: Annotated[int, _count(0)] = 0
    scratch: Memory | None = None  # on each node; the job finds it in $TMPDIR
    time: Time = "00:05:00"
    mail: Mail | None = None
    array: Array | None = None
    after: JobIds = ()  # it starts only when these have completed
    log_folder: LogFolder | None = None
    inputs: Files = ()  # sent to the site before the job starts
    results: Files = ()  # fetched when it has ended
    modules: Modules = ()  # loaded before the command runs
    template: Template | None = None  # a way of working that the resources do not show

    def __init__(self, command: str = "", **fields: Any) -> None:
        try:
            super().__init__(**{"command": command, **fields})
        except ValidationError as error:
            raise InvalidJob({str(e["loc"][0]): _reason(e) for e in error.errors()}) from None

    @field_validator("tasks")
    @classmethod
    def _a_task_for_every_node(cls, tasks: int, info: ValidationInfo) -> int:
        if tasks < (nodes := info.data.get("nodes", 1)):
            raise ValueError(f"{nodes} nodes need at least {nodes} tasks, or a node stays idle.")
        return tasks

    @field_validator("memory_per_cpu")
    @classmethod
    def _one_way_to_ask_for_memory(cls, size: str | None, info: ValidationInfo) -> str | None:
        if size and info.data.get("memory"):
            raise ValueError("Slurm takes memory or memory per CPU, not both. Remove one.")
        return size

    @field_validator("shards")
    @classmethod
    def _whole_gpus_or_shards(cls, shards: int, info: ValidationInfo) -> int:
        if shards and info.data.get("gpus"):
            raise ValueError("Ask for whole GPUs or for shards of one, not both. Set one to 0.")
        return shards

    def replace(self, **changes: Any) -> "Job":
        """A copy of this job with some fields changed."""
        return Job(**{**self.model_dump(), **changes})

    @property
    def wants_gpu(self) -> bool:
        """Whether the job asks for whole GPUs or for shards of one."""
        return bool(self.gpus or self.shards)

    @property
    def kind(self) -> Kind:
        """The template in slurm_templates/ that suits these resources."""
        if self.array:
            return "array"
        if self.tasks > 1:
            return "mpi"
        if self.wants_gpu:
            return "gpu"
        return "multiprocessing" if self.cpus_per_task > 1 else "sequential"


def _reason(error: Any) -> str:
    if error["type"] == "extra_forbidden":
        return f"A job has no such field. It has: {', '.join(Job.model_fields)}."
    if error["type"] == "string_type":
        return f"Write it as text, in quotes. It is {error['input']!r:.60}."
    return str(error["msg"]).removeprefix("Value error, ")
