"""Work out how many copies of a program a launcher starts."""

import re
from dataclasses import dataclass

from labkit.advice.check.grant import Grant
from labkit.advice.check.in_commands.real_work import Work, number
from labkit.model.script import Problem

# The options of Open MPI's, MPICH's and Intel's launchers that take one value or two.
_ONE_VALUE = re.compile(
    r"n|np|c|N|ppn|n?pernode|perhost|\w*file|f|hosts?|H|x|w?dir|prefix|path|d|depth|iface|launcher"
    r"|bootstrap|(bind-to|map-by|rank-by|cpu-bind)"
)
_TWO_VALUES = re.compile("g?mca|g?env")


@dataclass(frozen=True)
class Step:
    """What one launcher starts. None means that the script does not show it."""

    copies: int | None
    nodes: int | None = None  # if the launcher keeps to a number of nodes
    cpus_each: int | None = None  # if the launcher names them
    may_overfill: bool = False  # as with --oversubscribe
    refusal: Problem | None = None  # why the launcher would start nothing


def mpirun_step(work: Work, grant: Grant) -> Step:
    """Read mpirun's options. A -n after the program's name is not the launcher's."""
    options, program = _options(work.arguments)
    text = " ".join(f"{name} {value}" for name, value in options.items()).lower()
    may_overfill = "oversubscribe" in text or "hwthread" in text
    if ":" in work.arguments:  # several programs, each with a count of its own
        return Step(None)
    for name in options.keys() & {"n", "np", "c"}:
        return Step(number(options[name]), may_overfill=may_overfill)
    for name in options.keys() & {"N", "ppn", "npernode", "perhost"}:
        each = number(options[name])
        return Step(each and each * grant.nodes, may_overfill=may_overfill)
    may_hide_a_count = "$" in program or re.search("ppr|host|file", text) or number(program)
    return Step(None if may_hide_a_count else grant.tasks)


def _options(arguments: list[str]) -> tuple[dict[str, str], str]:
    """The options without their dashes, and the word that follows them."""
    options, words = dict[str, str](), iter(arguments)
    for word in words:
        if not word.startswith("-"):
            return options, word
        name, _, value = re.sub(r"^(np?)([0-9]+)$", r"\1=\2", word.lstrip("-")).partition("=")
        if not value and (_ONE_VALUE.fullmatch(name) or _TWO_VALUES.fullmatch(name)):
            value = next(words, "")
            if _TWO_VALUES.fullmatch(name) and "=" not in value:
                value += f" {next(words, '')}"
        options[name] = value
    return options, ""
