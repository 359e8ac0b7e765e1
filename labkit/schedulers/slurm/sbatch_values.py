"""Read the values of sbatch's options. A value that sbatch would not accept raises `Refused`.

Where releases of Slurm differ, labkit follows the most lenient one, so that a value that is refused
here is refused on every site.
"""

import re
from collections.abc import Callable, Iterator

from labkit.errors import BadInput
from labkit.model import units
from labkit.model.script import Option, Problem
from labkit.schedulers.slurm.sbatch_options import Refused
from labkit.text import quoted

MEMORY_OPTIONS = ("mem", "mem-per-cpu", "mem-per-gpu")
# Slurm's controller checks these options, and it sees only the last value of each. sbatch checks
# all the others itself, and refuses a wrong value even if a later line would replace it.
JUDGED_LAST = ("array", "gres", "dependency")
MAIL_TYPES = (
    "NONE|BEGIN|END|FAIL|REQUEUE|ALL|INVALID_DEPEND|STAGE_OUT|TIME_LIMIT(_[985]0)?|ARRAY_TASKS"
)


def count(text: str) -> int:
    """Read a whole number of 1 or more, such as the value of --ntasks."""
    if not re.fullmatch(r" *\+?[0-9]{1,9}", text) or int(text) == 0:
        fix = "Write a whole number, 1 or more."
        raise Refused("invalid-count", f"{quoted(text)} is not a count.", fix)
    return int(text)


def nodes(text: str) -> int:
    """Read --nodes, and return the smallest number that it allows: 2 for the range 2-4.

    A list and a step are accepted too, as they are since Slurm 23.02.
    """
    text = re.sub("^-(?=[1-9])", "1-", text)  # -4 means up to four
    found = re.fullmatch(r" *\+?([0-9]{1,9})(k?)(?:-([0-9]{1,9})k?)?(?:[,:][0-9,:-]+)?", text, re.I)
    if not found or 0 < int(found[3] or 0) < int(found[1]):
        fix = "Write a number, such as 2, or a range, such as 2-4."
        raise Refused("invalid-count", f"{quoted(text)} is not a count of nodes.", fix)
    return int(found[1]) * (1024 if found[2] else 1)


def memory(text: str) -> int:
    """Read a size such as 4G, and return it in bytes."""
    try:
        return units.parse_memory(text.lstrip(" ").removeprefix("+"))
    except BadInput:
        code = "mem-fraction" if re.match(r"[0-9]*[.,][0-9]", text) else "invalid-memory"
        what = f"{quoted(text)} is not a memory size."
        raise Refused(code, what, units.memory_advice(text)) from None


def time(text: str) -> int | None:
    """Read a time limit, and return it in seconds. None means that there is no limit."""
    try:
        return units.parse_time(re.sub(r"^([0-9]+-)$", r"\g<1>0", text))  # 1- is one day
    except BadInput:
        what = f"{quoted(text)} is not a time limit."
        raise Refused("invalid-time", what, units.TIME_ADVICE) from None


def array_size(text: str) -> int:
    """Count the indices in a value of --array, such as 0-9 or 1,3,5."""
    return sum(map(len, array_ranges(text)))


def array_ranges(text: str) -> list[range]:
    """Read a value of --array, and return a range of indices for each of its parts."""
    ranges = []
    for part in filter(None, re.split(", *", re.sub(r"%([0-9].*)?$", "", text).strip("[]"))):
        found = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9})(?::(0*[1-9][0-9]{0,8}))?)?", part)
        if not found or int(found[2] or found[1]) < int(found[1]):
            fix = "Write indices such as 0-9, 1,3,5 or 0-99%4."
            raise Refused("invalid-array", f"{quoted(text)} is not a list of indices.", fix)
        ranges.append(range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1)))
    return ranges


def _like(pattern: str, fix: str, code: str = "invalid-value") -> Callable[[str], None]:
    def validate(text: str) -> None:
        if not re.fullmatch(pattern, text, re.IGNORECASE):
            raise Refused(code, f"{quoted(text)} is not one of its values.", fix)

    return validate


_JOB = r"[0-9]+(_([0-9]+|\*))?(\+[0-9]+)?"
_DEPENDENCY = rf"((after(any|ok|notok|corr|burstbuffer)?|expand)(:{_JOB})+|singleton|{_JOB})"
_GRES = r"(gres[:/])?(?![0-9]+(,|$))[\w/-]+([:=][\w.+-]+(?<!\.[0-9]))*"
_TIME_WORDS = "now|today|tomorrow|midnight|noon|fika|teatime|elevenses|uts|am|pm"
_MOMENT = _like(
    rf"(?:[0-9:/.+ tz-]|{_TIME_WORDS}|(?:second|minute|hour|day|week)s?)*",
    "Write a moment such as 16:00, now+1hour or 2030-01-31T08:00.",
)
_COUNTS = """
    ntasks cpus-per-task ntasks-per-node ntasks-per-core ntasks-per-socket ntasks-per-gpu
    threads-per-core cores-per-socket sockets-per-node mincpus cpus-per-gpu
"""
_VALIDATORS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(_COUNTS.split(), count),
    **dict.fromkeys([*MEMORY_OPTIONS, "tmp"], memory),
    **dict.fromkeys(["time", "time-min"], time),
    **dict.fromkeys(["begin", "deadline"], _MOMENT),
    "nodes": nodes,
    "array": array_size,
    "gres": _like(
        rf"({_GRES}(,{_GRES})*,?)?",
        "Write NAME:COUNT, such as gpu:1 or gpu:a100:2.",
        "invalid-gres",
    ),
    "mail-type": _like(  # one valid item is enough for sbatch
        f"(.*,)?({MAIL_TYPES})(,.*)?", "Choose from BEGIN, END, FAIL and ALL, with commas between."
    ),
    "dependency": _like(
        f"({_DEPENDENCY}([,?]{_DEPENDENCY})*[,?]?)?",
        "Write a kind and a job's number, such as afterok:1234. Variables are not expanded here.",
    ),
    "signal": _like(r"([RB]{1,2}:)?\w+(@[0-9]*)?", "Write a signal and seconds, as in USR1@60."),
    "distribution": _like("([abcfhnp*:,].*)?", "Write a way to place tasks, such as block."),
    "open-mode": _like("[at].*", "Write append or truncate."),
    "exclusive": _like("|exclusive|oversubscribe|user|mcs|topo", "Write only --exclusive."),
    "kill-on-invalid-dep": _like("yes|no", "Write yes or no."),
}


def problem_with(option: Option) -> Problem | None:
    """Return the reason why sbatch would refuse an option's value, or None if it is valid."""
    try:
        _VALIDATORS.get(option.name, str)(option.value)
    except Refused as refused:
        code, what, fix = refused.args
        return Problem(option.line, code, f"--{option.name}: {what}", fix)
    return None


def conflicts(valid: dict[str, Option]) -> Iterator[Problem]:
    """Find the options that are valid alone, but that sbatch refuses together."""
    exclusive = {
        "mem-options-conflict": MEMORY_OPTIONS,
        "cpu-options-conflict": ("cpus-per-task", "cpus-per-gpu"),
    }
    for code, names in exclusive.items():
        if len(given := [valid[name] for name in names if name in valid]) > 1:
            what = f"--{' and --'.join(option.name for option in given)} cannot go together."
            yield Problem(max(option.line for option in given), code, what, "Keep one.")
    if "time" in valid and "time-min" in valid:
        limit, least = time(valid["time"].value), time(valid["time-min"].value)
        if limit and least and least > limit:
            what = "--time-min is longer than --time."
            yield Problem(valid["time-min"].line, "invalid-time", what, "Shorten it, or remove it.")
    if "gpus-per-task" in valid and not _knows_its_tasks(valid):
        what = "--gpus-per-task needs to know the number of tasks."
        yield Problem(valid["gpus-per-task"].line, "tasks-missing", what, "Add --ntasks.")


def _knows_its_tasks(valid: dict[str, Option]) -> bool:
    """Whether sbatch can count the GPUs of all tasks. A fixed number of nodes means a task each."""
    least, _, most = valid["nodes"].value.partition("-") if "nodes" in valid else ("", "", "")
    has_fixed_nodes = bool(least) and most in ("", least)
    other_ways = valid.keys() & {
        "ntasks",
        "ntasks-per-node",
        "gpus",
        "nodelist",
        "nodefile",
        "extra-node-info",
    }
    asks_for_none = valid["gpus-per-task"].value.rpartition(":")[2] == "0"
    return has_fixed_nodes or bool(other_ways) or asks_for_none
