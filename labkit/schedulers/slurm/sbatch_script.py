"""Read a batch script the way sbatch does: what it asks for, and what it runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from labkit.errors import BadInput
from labkit.files.script_files import LARGEST_SCRIPT, TOO_LARGE
from labkit.model.script import Option, Problem, Request, Script
from labkit.schedulers.slurm import sbatch_values
from labkit.schedulers.slurm.directives import sort_lines
from labkit.schedulers.slurm.gres import count_gres
from labkit.schedulers.slurm.pbs_and_lsf_lines import pbs_and_lsf_options
from labkit.schedulers.slurm.sbatch_options import read_options

T = TypeVar("T")


def parse_script(text: str) -> Script:
    """Read a Slurm batch script: its request, its options and its commands.

    A mistake in the script raises no exception. It is listed in the result's `problems`.
    """
    if len(text) > LARGEST_SCRIPT:
        raise BadInput(TOO_LARGE)
    lines = text.removeprefix("\ufeff").split("\n")
    found = sort_lines(lines)
    components = []
    for words in found.components:
        options, problems = read_options(words)
        components.append(options)
        found.problems += problems
    first = components[0]
    if all(option.name != "ignore-pbs" for option in first):
        first += pbs_and_lsf_options(lines, found)
    valid = [valid_options(options, found.problems) for options in components]
    return Script(
        request=read_request(valid[0]),
        options={option.name: option.value for option in first},
        commands=tuple(found.commands),
        ignored_lines=tuple(found.ignored),
        problems=tuple(sorted([*_file_problems(text), *found.problems], key=lambda p: p.line)),
        directives=tuple(first),
        heterogeneous=len(components) > 1,
    )


def with_options(script: Script, typed: Sequence[str], inherited: Sequence[Option] = ()) -> Script:
    """The script as sbatch takes it: variables override directives, and typed options both."""
    options = [*script.directives, *inherited, *read_options([(1, word) for word in typed])[0]]
    return replace(
        script,
        request=read_request(valid_options(options, [])),
        options={option.name: option.value for option in options},
    )


def _file_problems(text: str) -> Iterator[Problem]:
    if "\0" in text:
        what = "This is not plain text; it may be UTF-16."
        yield Problem(1, "not-text", what, "Save it again as UTF-8.")
    elif text.startswith("\ufeff"):
        what = "The file starts with a byte-order mark, which hides #! from sbatch."
        yield Problem(1, "byte-order-mark", what, "Save it as UTF-8 without BOM.")
    elif not text.startswith("#!"):
        what = "The script does not begin with #!." if text.strip() else "The script is empty."
        fix = "The very first line must be #!/bin/bash, with nothing before it."
        yield Problem(1, "no-shebang", what, fix)
    if "\r\n" in text:
        line = text.count("\n", 0, text.index("\r\n")) + 1
        what = "The lines end the Windows way (CRLF)."
        yield Problem(line, "script-crlf", what, "Save the file with LF endings.")


def valid_options(options: list[Option], problems: list[Problem]) -> dict[str, Option]:
    """Return the last valid value of each option, and add the invalid ones to `problems`."""
    valid, last = {}, {option.name: option for option in options}
    for option in options:
        if option.name in sbatch_values.JUDGED_LAST and option is not last[option.name]:
            continue
        if problem := sbatch_values.problem_with(option):
            problems.append(problem)
        else:
            valid[option.name] = option
    problems += sbatch_values.conflicts(valid)
    return valid


def read_request(options: dict[str, Option]) -> Request:
    """Work out the resources that these valid options ask for."""

    def value(name: str, convert: Callable[[str], T]) -> T | None:
        return convert(options[name].value) if name in options else None

    nodes, per_node = (
        value("nodes", sbatch_values.nodes),
        value("ntasks-per-node", sbatch_values.count),
    )
    gres = value("gres", str) or ""
    gpu_count = value("gpus-per-node", str) or value("gpus", str) or value("gpus-per-task", str)
    return Request(
        name=value("job-name", str),
        partition=value("partition", str),
        nodes=nodes,
        tasks=value("ntasks", sbatch_values.count) or (per_node and per_node * (nodes or 1)),
        cpus_per_task=value("cpus-per-task", sbatch_values.count) or 1,
        memory_bytes=value("mem", sbatch_values.memory),
        memory_per_cpu_bytes=value("mem-per-cpu", sbatch_values.memory),
        gpus=count_gres(f"gpu:{gpu_count}" if gpu_count else gres, "gpu"),
        shards=count_gres(gres, "shard"),
        time_seconds=value("time", sbatch_values.time),
        array=value("array", str),
    )
