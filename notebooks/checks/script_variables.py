"""What a batch script gives to its environment variables, found by reading it."""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from itertools import takewhile

from labkit.model.script import Script

LONGEST_VALUE = 2000  # a variable that holds itself twice would double on each line
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_PIECE = re.compile(r"""\\.|'[^']*'|`[^`]*`|"[^"]*"|&&|.""", re.DOTALL)
_OPERATIONS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
}


def exported_to(script: Script, program: str) -> dict[str, str]:
    """The script's variables that a program gets. Nothing is run, so a `$(...)` stays as text."""
    values: dict[str, str] = {}
    exported: set[str] = set()
    for words in _commands("\n".join(script.commands)):
        exports = words[0] == "export"
        named = words[1:] if exports else list(takewhile(_ASSIGNMENT.fullmatch, words))
        runs = words[0] not in ("echo", "printf") and any(w.endswith(program) for w in words)
        for word in named:
            if assignment := _ASSIGNMENT.fullmatch(word):
                values[assignment[1]] = _filled_in(assignment[2], values)
            if exports or runs:
                exported.add(word.partition("=")[0])
        if runs:
            break
    return {name: value for name, value in values.items() if name in exported}


def _commands(text: str) -> Iterator[list[str]]:
    """The words of each command. Unlike shlex, this keeps `$(a | b)` in one word."""
    words, depth, in_comment = [""], 0, False
    for line in text.replace("\\\n", " ").split("\n"):
        for piece in [*_PIECE.findall(line), "\n"]:
            in_comment = piece != "\n" and (in_comment or (piece == "#" and not words[-1]))
            if in_comment:
                continue
            depth += (piece in "({") - (piece in ")}")
            if depth > 0 or piece not in (" ", "\t", "\n", ";", "&&"):
                words[-1] += piece
            elif piece in (" ", "\t"):
                words.append("")
            else:
                if any(words):
                    yield [word for word in words if word]
                words = [""]


def _filled_in(value: str, known: dict[str, str]) -> str:
    if value.startswith("'"):  # bash takes this as it stands
        return value.strip("'").replace("$", "")
    value = value.strip('"')
    # Inside $((...)), a name needs no dollar sign.
    name = r"\$\{(\w+)\}|\$?(\w+)" if value.startswith("$((") else r"\$\{(\w+)\}|\$(\w+)"
    filled = re.sub(name, lambda m: known.get(m[1] or m[2], m[0]), value[:LONGEST_VALUE])
    return filled[:LONGEST_VALUE]


def number_in_job(value: str, job_id: int) -> int | None:
    """What `$((...))` or `$(expr ...)` comes to in that job. None if it is something else."""
    value = re.sub(r"\$\{SLURM_JOB_?ID: -([1-9])\}", lambda m: str(job_id)[-int(m[1]) :], value)
    if not value.startswith(("$((", "$(expr ")):  # bash does no sums here, and only joins text
        value = re.sub(r"\$\{?SLURM_JOB_?ID\b\}?", str(job_id), value)
        return int(value) if re.fullmatch("[0-9]+", value) else None
    value = re.sub(r"\bSLURM_JOB_?ID\b", str(job_id), value)
    try:
        return _result(ast.parse(re.sub(r'expr|[${}"\\]', "", value), mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError, RecursionError):
        return None


def _result(node: ast.expr) -> int:
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return node.value
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATIONS:
        return _OPERATIONS[type(node.op)](_result(node.left), _result(node.right))
    raise ValueError("not a sum of whole numbers")
