"""From a whole notebook, pick just the statements that one answer needs.

The rest is never run, so a stray cell can hang, ask for input or end the process at no cost.
"""

import builtins
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from labkit.grading.cells import Cell
from labkit.grading.statements import Statement

Block = Sequence[Statement]  # what is left of one cell
Program = list[Statement]

DEEPEST_HELPERS = 50
_WRITEFILE = re.compile(r"\s*%%writefile +(\w+)\.py *\n")


class Names:
    """Where a notebook defines each name."""

    def __init__(self, blocks: list[Block], imports: Block, answers: dict[str, int]) -> None:
        self._blocks = blocks
        self._imports = {name: each for each in imports if each.is_import for name in each.binds}
        self._answers = answers  # for each exercise's name, the cell that counts
        self._cells_binding: dict[str, list[int]] = defaultdict(list)
        for place, block in enumerate(blocks):
            for name in {name for each in block for name in each.binds}:
                self._cells_binding[name].append(place)

    def from_cell(self, place: int, name: str) -> Program:
        """The answer in one cell, after the nearest definition of each thing that it uses."""
        return self._gather(place, name, set(), depth=0)

    def from_top_to_bottom(self, name: str) -> Program:
        """Every statement that has a part in `name`, in order, as Run All would leave it."""
        statements = [each for block in self._blocks for each in block]
        chosen = _closure(statements, name, never_changed=self._modules(statements))
        used = {name for each in chosen for name in each.uses_now | each.uses_later}
        return [each for name, each in self._imports.items() if name in used] + chosen

    def _modules(self, statements: Iterable[Statement]) -> set[str]:
        """`np.append(a, b)` looks like a change to `np`, and is none."""
        return {*self._imports, *(n for each in statements if each.is_import for n in each.binds)}

    def _gather(self, place: int, name: str, seen: set[tuple[int, str]], depth: int) -> Program:
        if (place, name) in seen or depth > DEEPEST_HELPERS:
            return []
        seen.add((place, name))
        block = self._blocks[place]
        chosen = _closure(block, name, never_changed=self._modules(block))
        before: Program = []
        for needed in sorted(_from_outside(chosen)):
            if (source := self._source_of(needed, place)) is not None:
                before += self._gather(source, needed, seen, depth + 1)
            elif needed in self._imports:
                before.append(self._imports[needed])
            elif not hasattr(builtins, needed):
                for starred in self._cells_binding["*"]:
                    before += self._gather(starred, "*", seen, depth + 1)
        return before + chosen

    def _source_of(self, name: str, user: int) -> int | None:
        """The cell whose `name` the cell `user` means, unless that is the lesson's or Python's."""
        if self._answers.get(name, user) != user:
            return self._answers[name]
        above = [place for place in self._cells_binding[name] if place < user]
        below = [place for place in self._cells_binding[name] if place > user]
        if name in self._imports or hasattr(builtins, name):
            # A helper called `next` is meant. A stray `sum = 0` is an accident.
            above, below = [place for place in above if self._defines(place, name)], []
        return above[-1] if above else next(iter(below), None)

    def _defines(self, place: int, name: str) -> bool:
        return any(
            name in each.binds and (each.is_definition or each.is_import)
            for each in self._blocks[place]
        )


def _closure(statements: Block, name: str, never_changed: set[str]) -> Program:
    """Those that define or change `name`, or anything that they use in turn."""
    touching = defaultdict(list)
    for place, each in enumerate(statements):
        for touched in each.binds | (each.changes - never_changed):
            touching[touched].append(place)
    chosen: set[int] = set()
    wanted = [name]
    while wanted:
        for place in set(touching.pop(wanted.pop(), ())) - chosen:
            chosen.add(place)
            wanted += statements[place].uses_now | statements[place].uses_later
    if chosen:
        chosen.update(touching["*"])
    return [statements[place] for place in sorted(chosen)]


def _from_outside(statements: Block) -> set[str]:
    needed: set[str] = set()
    bound: set[str] = set()
    for each in statements:
        needed |= each.uses_now - bound
        bound |= each.binds
    return needed | {name for each in statements for name in each.uses_later} - bound


def written_modules(cells: list[Cell]) -> dict[str, str]:
    """What the notebook's `%%writefile NAME.py` cells hold, since a helper may live there."""
    heads = ((_WRITEFILE.match(cell.source), cell.source) for cell in cells if cell.is_code)
    return {head[1]: source[head.end() :] for head, source in heads if head}
