"""Read a batch script the way qsub does.

The options are given Slurm's names, such as "partition" for -q, so that the rest of labkit can
treat both schedulers alike.
"""

import getopt
import re
import shlex
from collections.abc import Callable, Iterator

from labkit.errors import BadInput
from labkit.files.script_files import LARGEST_SCRIPT, TOO_LARGE
from labkit.model import units
from labkit.model.script import Option, Problem, Request, Script
from labkit.schedulers.pbs import pbs_values
from labkit.text import quoted

MOST_DIRECTIVE_CHARACTERS = 50_000

_LETTERS = "a:A:c:C:e:fGhIj:J:k:l:m:M:N:o:p:P:q:r:R:S:u:v:VW:Xz"
_NAMES = {"A": "account", "e": "error", "j": "join", "J": "array", "M": "mail-user"}
_NAMES |= {"N": "job-name", "o": "output", "q": "partition"}
_NEARLY_A_DIRECTIVE = re.compile(r"(?i)\s*#[ \t!]*(PBS|PSB|BPS|SBATCH)\s+-")
_OF_A_CHUNK = ("ncpus", "mem", "vmem", "ngpus", "mpiprocs", "ompthreads")

_SIZE = pbs_values.size, "size-format", "Write a whole number and a unit, such as 500mb or 4gb."
_COUNT = pbs_values.count, "invalid-value", "Write a whole number."
_TIME = pbs_values.seconds, "time-format", "Write hours:minutes:seconds. Two days are 48:00:00."
_RESOURCES: dict[str, tuple[Callable[[str], int | None], str, str]] = {
    **dict.fromkeys(("mem", "vmem", "scratch_local", "scratch_ssd", "scratch_shared"), _SIZE),
    **dict.fromkeys(("ncpus", "ngpus", "mpiprocs", "ompthreads"), _COUNT),
    **dict.fromkeys(("walltime", "cput"), _TIME),
}
_PATTERNS = {
    "job-name": (
        r"[A-Za-z0-9_.+-]{1,236}",
        "Use English letters, digits and _ . + -, with no spaces.",
    ),
    "join": ("oe|eo|n", "Write oe, eo or n."),
    "depend": (
        r"((after|before)(ok|notok|any)?|runone|on)(:[0-9][^:,]*)+(,\w+(:[0-9][^:,]*)+)*",
        "Write it as in depend=afterok:12.server.",
    ),
}


def parse_script(text: str) -> Script:
    """Read a PBS batch script: its request, its options and its commands.

    A mistake in the script raises no exception. It is listed in the result's `problems`.
    """
    if len(text) > LARGEST_SCRIPT:
        raise BadInput(TOO_LARGE)
    directives, commands, ignored = _sort_lines(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    if sum(len(directive) + 10 for _, directive in directives) > MOST_DIRECTIVE_CHARACTERS:
        raise BadInput("This script has far more #PBS lines than a job can use. Remove some.")
    problems = list(_file_problems(text))
    resources, others = list[Option](), list[Option]()
    for line, directive in directives:
        for flag, option in _read(line, directive, problems):
            (resources if flag == "-l" else others).append(option)
    # Of a repeated resource the first counts, and of any other option the last.
    options = [*reversed(resources), *others]
    counting = {option.name: option for option in options}
    problems += _value_problems(counting)
    return Script(
        request=_request({name: option.value for name, option in counting.items()}),
        options={name: option.value for name, option in counting.items()},
        commands=tuple(commands),
        ignored_lines=tuple(ignored),
        problems=tuple(sorted(problems, key=lambda problem: problem.line)),
        directives=tuple(options),
        heterogeneous="+" in counting.get("select", Option(1, "", "")).value,
    )


def _sort_lines(text: str) -> tuple[list[tuple[int, str]], list[str], list[int]]:
    directives: list[tuple[int, list[str]]] = []
    commands, ignored, goes_on = list[str](), [], False
    for number, line in enumerate((line.strip() for line in text.split("\n")), start=1):
        if goes_on or (not commands and line.startswith("#PBS")):
            if not goes_on:
                directives.append((number, []))
            directives[-1][1].append(line.removeprefix("#PBS").removesuffix("\\"))
            goes_on = line.endswith("\\")
        elif _NEARLY_A_DIRECTIVE.match(line):
            ignored.append(number)
        elif line[:1] not in ("", "#", ":"):
            commands.append(line)
    return [(number, "".join(parts)) for number, parts in directives], commands, ignored


def _file_problems(text: str) -> Iterator[Problem]:
    if "\0" in text:
        yield Problem(1, "not-text", "This is not plain text.", "Save it again as UTF-8.")
    if text.startswith("\ufeff"):
        what = "The file starts with a byte-order mark, which PBS takes for a command."
        yield Problem(1, "byte-order-mark", what, "Save it as UTF-8 without BOM.")
    if "\r\n" in text:
        what = "The lines end the Windows way (CRLF). PBS refuses that, or the job cannot start."
        yield Problem(1, "script-crlf", what, "Save the file with LF endings.")


def _read(line: int, directive: str, problems: list[Problem]) -> Iterator[tuple[str, Option]]:
    """Each option on one line, with the flag that it was written with."""
    try:
        pairs, left_over = getopt.getopt(shlex.split(directive), _LETTERS)
    except (ValueError, getopt.GetoptError) as error:
        fix = "qsub's options are single letters. Resources go after -l, as in -l select=1:mem=1gb."
        if re.match(r"\s*-[tdw]\b", directive):
            fix = "Only Torque, a relative of PBS, has this option. For -t, write -J."
        problems.append(Problem(line, "unknown-option", f"qsub cannot read this: {error}.", fix))
        return
    if left_over:
        fix = "Put a comment on a line of its own, and no spaces inside a value."
        problems.append(
            Problem(line, "stray-word", f"qsub refuses {quoted(left_over[0])} here.", fix)
        )
    for flag, value in pairs:
        if flag in ("-l", "-W"):
            items = [value] if value.startswith("depend=") else value.split(",")
            for name, _, setting in (item.partition("=") for item in items):
                yield flag, Option(line, name.strip().lower(), setting.strip())
        else:
            yield flag, Option(line, _NAMES.get(flag[1], flag), value)


def _value_problems(options: dict[str, Option]) -> Iterator[Problem]:
    for name, option in options.items():
        yield from _resource_problem(option.line, name, option.value)
        if name in _PATTERNS and not re.fullmatch(_PATTERNS[name][0], option.value):
            what = f"qsub refuses {quoted(option.value)} as the {name.replace('-', ' ')}."
            yield Problem(option.line, "invalid-value", what, _PATTERNS[name][1])
        if name in (*_OF_A_CHUNK, "nodes") and "select" in options:
            what = f"With `select`, {name} cannot be asked for by itself."
            fix = "Put it in the chunk, as in select=1:ncpus=2:mem=1gb."
            yield Problem(option.line, "pbs-resource-outside-select", what, fix)
    if array := options.get("array"):
        ends = re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})(:[1-9][0-9]*)?(%[1-9][0-9]*)?", array.value)
        if not ends or int(ends[1]) >= int(ends[2]) or options.get("-r", array).value == "n":
            what = "A PBS array is one range of at least two indices, and must be rerunnable."
            yield Problem(array.line, "pbs-invalid-array", what, "Write -J 0-9, without -r n.")
    if select := options.get("select"):
        yield from _select_problems(select)
    if nodes := options.get("nodes"):
        yield from _nodes_problems(nodes)


def _nodes_problems(nodes: Option) -> Iterator[Problem]:
    """Check the older form, nodes=2:ppn=4, in which only three names may have a value."""
    for name in re.findall(r"[:+]([^:+=]*)=", nodes.value):
        if name.lower() not in ("ppn", "cpp", "ncpus"):
            fix = f"Give it a line of its own: #PBS -l {name[:50]}=..."
            if name == "gpus":
                fix = "Only Torque, a relative of PBS, takes that. Write select=1:ncpus=4:ngpus=1."
            what = f"{quoted(name)} cannot be part of nodes=."
            yield Problem(nodes.line, "invalid-value", what, fix)


def _select_problems(select: Option) -> Iterator[Problem]:
    if (chunks := pbs_values.chunks(select.value)) is None:
        fix = "Write select=1:ncpus=2:mem=1gb. The walltime goes in a -l of its own."
        yield Problem(
            select.line, "invalid-value", f"{quoted(select.value)} is no list of chunks.", fix
        )
    for name, value in (pair for _, chunk in chunks or [] for pair in chunk.items()):
        if name in ("walltime", "cput", "place"):
            what, fix = (
                f"{name} is for the whole job, not a chunk.",
                f"Write -l {name}=... by itself.",
            )
            yield Problem(select.line, "invalid-value", what, fix)
        yield from _resource_problem(select.line, name, value)


def _resource_problem(line: int, name: str, value: str) -> Iterator[Problem]:
    if name in _RESOURCES and _RESOURCES[name][0](value) is None:
        _, code, fix = _RESOURCES[name]
        if code == "size-format" and (meant := units.memory_meant(value)):
            fix = f"Write {name}={meant.lower()}b."
        yield Problem(line, code, f"qsub refuses {name}={value[:50]}.", fix)


def _request(options: dict[str, str]) -> Request:
    """Work out the resources that the options ask for.

    Each chunk of `select` counts as a node. If there are several kinds of chunk, only the first
    kind is used.
    """
    many, chunk = (pbs_values.chunks(options.get("select", "")) or [(1, options)])[0]
    if older := re.match(r"([0-9]{1,9})\b(?:[^+]*?:ppn=([0-9]{1,9}))?", options.get("nodes", "")):
        many, chunk = int(older[1]), chunk | dict.fromkeys(("ncpus", "mpiprocs"), older[2] or "1")
    cpus, ranks = (pbs_values.count(chunk.get(name, "")) or 1 for name in ("ncpus", "mpiprocs"))
    return Request(
        name=options.get("job-name"),
        partition=options.get("partition", "").partition("@")[0] or None,
        nodes=many,
        tasks=many * ranks,
        cpus_per_task=max(1, cpus // ranks),
        memory_bytes=pbs_values.size(chunk.get("mem", "")),
        memory_per_cpu_bytes=None,
        gpus=pbs_values.count(chunk.get("ngpus", "")) or 0,
        shards=0,
        time_seconds=pbs_values.seconds(options.get("walltime", "")),
        array=options.get("array"),
    )
