"""Say whether an answer's quick reading could differ from what a kernel makes of the notebook.

A second hearing takes about a second, so it is skipped where it could only repeat the reading.
Every test here errs towards a hearing.
"""

import builtins
import re
from collections import Counter
from collections.abc import Hashable

from labkit.course.answers.dependencies import Program
from labkit.course.answers.statements import Statement

# With these, a statement can reach a name that it does not spell out as code.
INDIRECT = {"get_ipython", "exec", "eval", "globals", "locals", "vars", "setattr", "global"}
_RUNS_OTHER_CODE = {"run", "exec", "store", "macro", "__import__"}
_ONLY_SHOWS = re.compile(
    r"\w+$|(print|display|check_answer)\(|get_ipython\(\)\.run_line_magic\('(timeit|pinfo)"
)
# What these modules compute does not depend on what other cells have done.
_PURE_MODULES = re.compile(
    r"(math|fractions|statistics|itertools|functools|operator|collections|typing|re|numpy|numba"
    r"|labkit\.montecarlo)\b"
)
_READS_FILES = {"open", "load", "loadtxt", "genfromtxt", "fromfile"}


def words_in(code: str) -> set[str]:
    """Return every word in some code, even in its strings, where a magic keeps its names."""
    return set(re.findall(r"\w+", code.replace("\\n", " ")))


def only_shows(statement: Statement) -> bool:
    """Say whether a statement just prints, times or checks something."""
    return bool(_ONLY_SHOWS.match(statement.code))


def is_self_contained(reading: Program) -> bool:
    """Say whether this is plain functions and literals, which only their names can reach."""
    known = {"display", *vars(builtins), *(name for each in reading for name in each.binds)}
    return all(
        each.only_defines
        and each.uses <= known
        and all(map(_PURE_MODULES.match, each.modules))
        and not (each.is_definition and words_in(each.code) & (INDIRECT | _READS_FILES))
        for each in reading
    )


def is_contested(reading: Program, everything: Program, students: Program, unread: str) -> bool:
    """Say whether other statements may change what the reading does.

    `students` are those of `everything` that the student wrote, and `unread` is the text of their
    cells that could not be split into statements.
    """
    read = {each.code: each for each in reading}
    bound = Counter(name for each in read.values() for name in each.binds)
    names = {*bound, "*", *(name for each in reading for name in each.uses)}
    rivals = (each for each in everything if each.code not in read)
    if max(bound.values(), default=0) > 1 or any(names & each.binds for each in rivals):
        return True
    own_names = names - vars(builtins).keys()
    others = [each for each in students if each.code not in read or _is_indirect(each)]
    if words_in(unread) & own_names:
        return True
    if not is_self_contained(reading):
        return bool(unread) or not all(each.only_defines for each in others)
    has_state = not all(isinstance(each.literal, Hashable) for each in reading)
    return any(each.changes & names or _may_reach(each, own_names, has_state) for each in others)


def _is_indirect(statement: Statement) -> bool:
    return bool(statement.uses & INDIRECT) or "global" in words_in(statement.code)


def _may_reach(statement: Statement, names: set[str], has_state: bool) -> bool:
    """Say whether a statement may set one of `names`, or alter a list or dict that they hold."""
    if only_shows(statement):
        return False
    if _is_indirect(statement):
        return bool(words_in(statement.code) & (names | _RUNS_OTHER_CODE))
    return has_state and bool(statement.uses & names)
