"""Pick out of a notebook only the statements that one answer depends on.

The rest is left out. That is quick, and it costs the student nothing if another cell hangs, asks
for input or ends Python. replay.py plans a second hearing, for what names alone do not show.
"""

import builtins
from collections import defaultdict
from collections.abc import Iterable, Sequence

from labkit.course.answers.statements import Statement

Block = Sequence[Statement]  # the statements of one cell that are still in use
Program = list[Statement]  # statements to run, in this order
Seen = defaultdict[int, set[str]]  # the names already taken from each cell

DEEPEST_HELPERS = 50
MOST_STAR_IMPORTS = 20


class Index:
    """A list of statements, indexed by the names that they define or change."""

    def __init__(self, statements: Block, imports: Iterable[str]) -> None:
        self.statements = statements
        # `np.append(a, b)` looks as if it changed `np`, so modules are left out.
        modules = {*imports, *(n for each in statements if each.is_import for n in each.binds)}
        self._touching = defaultdict(list)
        for place, each in enumerate(statements):
            for name in each.binds | (each.changes - modules):
                self._touching[name].append(place)

    def needed_for(self, names: Iterable[str], also: Iterable[int] = ()) -> Program:
        """Return the statements that define or change `names`, and all that those depend on.

        `also` gives the positions of statements to include in any case.
        """
        chosen = {*also, *self._touching["*"]}
        wanted = [*names, *(name for place in chosen for name in self.statements[place].uses)]
        done = set()
        while wanted:
            if (name := wanted.pop()) in done:
                continue
            done.add(name)
            for place in set(self._touching.get(name, ())) - chosen:
                chosen.add(place)
                wanted += self.statements[place].uses
        return [self.statements[place] for place in sorted(chosen)]


class Names:
    """An index of where a notebook defines each name.

    Students run cells in any order, so there is no single right way to read an answer. The three
    public methods each return one reading, as a program to run.
    """

    def __init__(self, blocks: list[Block], imports: Block, answers: dict[str, int]) -> None:
        self._imports = {name: each for each in imports for name in each.binds}
        self._cells = [Index(block, self._imports) for block in blocks]
        self._notebook = Index([each for block in blocks for each in block], self._imports)
        self._answers = answers  # for each exercise's name, the cell that counts
        self._cells_binding: dict[str, list[int]] = defaultdict(list)
        for place, block in enumerate(blocks):
            for name in {name for each in block for name in each.binds}:
                self._cells_binding[name].append(place)

    def whole_cell(self, place: int, name: str) -> Program:
        """Return what the answer's cell uses, and then that cell without its trial calls."""
        statements = self._cells[place].statements
        others = [n for n, each in enumerate(statements) if not _only_tries_out(each, name)]
        chosen = self._cells[place].needed_for([name], also=others)
        return self._with_helpers(place, chosen, defaultdict(set, {place: {name}}), depth=0)

    def part_of_cell(self, place: int, name: str) -> Program:
        """Return only that cell's statements that define the answer, preceded by what they use."""
        return self._gather(place, {name}, defaultdict(set), depth=0)

    def top_to_bottom(self, name: str) -> Program:
        """Return every statement that affects `name`, in the order in which Run All runs them."""
        chosen = self._notebook.needed_for([name])
        used = {name for each in chosen for name in each.uses}
        return [each for name, each in self._imports.items() if name in used] + chosen

    def _gather(self, place: int, names: set[str], seen: Seen, depth: int) -> Program:
        if not (names := names - seen[place]) or depth > DEEPEST_HELPERS:
            return []
        seen[place] |= names
        return self._with_helpers(place, self._cells[place].needed_for(names), seen, depth)

    def _with_helpers(self, place: int, chosen: Program, seen: Seen, depth: int) -> Program:
        before: Program = []
        sources = defaultdict(set)
        for needed in sorted(_from_outside(chosen)):
            if (source := self._source_of(needed, place)) is not None:
                sources[source].add(needed)
            elif needed in self._imports:
                before.append(self._imports[needed])
            elif not hasattr(builtins, needed):
                for starred in self._cells_binding["*"][:MOST_STAR_IMPORTS]:
                    sources[starred].add("*")
        for source in sorted(sources):
            before += self._gather(source, sources[source], seen, depth + 1)
        return before + chosen

    def _source_of(self, name: str, user: int) -> int | None:
        """Find the cell that defines `name` for the cell at position `user`.

        Return None if no cell does, or if the lesson's import or Python's built-in is meant.
        """
        if self._answers.get(name, user) != user:
            return self._answers[name]
        above = [place for place in self._cells_binding[name] if place < user]
        below = [place for place in self._cells_binding[name] if place > user]
        if name in self._imports or hasattr(builtins, name):
            # A student's `def next` replaces the built-in on purpose. A stray `sum = 0` does not.
            above, below = [place for place in above if self._defines(place, name)], []
        return above[-1] if above else next(iter(below), None)

    def _defines(self, place: int, name: str) -> bool:
        return any(
            name in each.binds and (each.is_definition or each.is_import)
            for each in self._cells[place].statements
        )


def _only_tries_out(statement: Statement, name: str) -> bool:
    shows = statement.code.startswith(("print(", "display(", "check_answer(", "assert ", "pass"))
    return shows or (name in statement.uses and not statement.is_definition)


def _from_outside(statements: Block) -> set[str]:
    """Return the names that these statements use and do not define themselves."""
    needed: set[str] = set()
    bound: set[str] = set()
    for each in statements:
        needed |= each.uses_now - bound
        bound |= each.binds
    return needed | {name for each in statements for name in each.uses_later} - bound
