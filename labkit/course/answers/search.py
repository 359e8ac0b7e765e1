"""Find a lesson's answers in a notebook."""

import re
from dataclasses import dataclass, field, replace

from labkit.course.answers.cells import Cell, Notebook, cells_of
from labkit.course.answers.dependencies import Block, Names, Program
from labkit.course.answers.prose import written_answer
from labkit.course.answers.replay import Hearing, Replay
from labkit.course.answers.statements import NO_LITERAL, Parsed, Statement, parse_cell
from labkit.course.contents import Lesson
from labkit.exercises.exercise import Exercise

_JUDGED_ELSEWHERE = ("lab", "program")  # by a job's record, or by building a file


@dataclass(frozen=True)
class Answer:
    """What a notebook contains as its answer to one exercise."""

    exercise: Exercise
    text: str = ""  # as the student wrote it; empty if they did not
    programs: list[Program] = field(default_factory=list)  # its readings; one must pass
    files: dict[str, str] = field(default_factory=dict)  # from `%%writefile` cells, by name
    problem: str = ""  # why the cell cannot be run as it stands
    versions: int = 1  # how many different attempts there are; the last one counts
    hearing: Hearing | None = None  # None if running the notebook could show nothing more


def is_blank(statement: Statement, exercise: Exercise) -> bool:
    """Say whether a statement defines the answer's name without being an attempt at it.

    The usual case is the blank that the lesson leaves for the student.
    """
    if exercise.name not in statement.binds:
        return False
    value = statement.literal
    if isinstance(value, str):
        return value.strip() in ("", "...", exercise.starter.strip())
    if isinstance(value, dict):
        return bool(value) and all(item is ... for item in value.values())
    is_result = statement.code.startswith(f"{exercise.name} = {exercise.name}(")
    return value is ... or statement.is_stub or is_result


def find_answers(notebook: Notebook, lesson: Lesson) -> list[Answer]:
    """Return the notebook's answer to each of the lesson's exercises, in their order."""
    cells = notebook.cells
    # A marked cell is read even if a stray key has turned it into Markdown.
    parsed = [parse_cell(c.source) if c.is_code or c.markers else Parsed(()) for c in cells]
    in_cells = [each for each in lesson.exercises if each.kind not in _JUDGED_ELSEWHERE]
    attempts = {exercise.name: _attempts(exercise, cells, parsed) for exercise in in_cells}
    counted = {name: places[-1] for name, places in attempts.items() if places}
    given = {cell.source: parse_cell(cell.source) for cell in cells_of(lesson.file) if cell.is_code}
    # With the lesson's own imports, an answer works even if the student's copy has lost them.
    imports = [each for cell in given.values() for each in cell.statements if each.is_import]
    names = Names(_blocks(in_cells, parsed, attempts), imports, counted)
    files = dict(each.file for each in parsed if each.file)
    blanks = {
        s.code for each in parsed for s in each.statements for e in in_cells if is_blank(s, e)
    }
    replay = Replay(notebook, parsed, given, blanks)

    def answer_to(exercise: Exercise) -> Answer:
        if exercise.kind in _JUDGED_ELSEWHERE:
            return Answer(exercise, _marked_text(exercise, lesson, cells))
        name, places = exercise.name, attempts[exercise.name]
        if exercise.kind == "prose":
            built_from = names.top_to_bottom(name)
            return Answer(exercise, written_answer(exercise, lesson, cells, places, built_from))
        if not places:
            hearing = replay.hearing(exercise, None, [])
            return replace(_missing(exercise, cells, parsed), hearing=hearing)
        place = places[-1]
        programs = [names.whole_cell(place, name), names.part_of_cell(place, name)]
        programs = _different([*programs, names.top_to_bottom(name)])
        words = {word for p in programs for each in p for word in re.findall(r"[\w-]+", each.code)}
        return Answer(
            exercise,
            cells[place].source,
            programs,
            files if any(file.partition(".")[0] in words for file in files) else {},
            problem=parsed[place].error and f"The cell cannot be run. {parsed[place].error}.",
            versions=len({cells[each].source.strip() for each in places}),
            hearing=replay.hearing(exercise, place, programs[0]),
        )

    return [answer_to(exercise) for exercise in lesson.exercises]


def _different(programs: list[Program]) -> list[Program]:
    """Drop repeated programs. The readings of an answer are nearly always the same."""
    found: dict[frozenset[str], Program] = {}
    for program in programs:
        found.setdefault(frozenset(each.code for each in program), program)
    return list(found.values())


def _attempts(exercise: Exercise, cells: list[Cell], parsed: list[Parsed]) -> list[int]:
    """List the positions of the cells that attempt an exercise.

    Cells with its `# exercise` line are preferred. Failing those, any cell that defines the
    answer's name counts.
    """
    begins = re.compile(rf"(?m)^[ \t]*(def +{exercise.name}\b|{exercise.name} *=)")
    marked, unmarked = [], []
    for place, (cell, each) in enumerate(zip(cells, parsed, strict=True)):
        touching = [s for s in each.statements if _touches(s, exercise.name)]
        tries = any(not is_blank(statement, exercise) for statement in touching)
        broken = each.error and not touching and begins.search(cell.source)
        if exercise.id in cell.markers and (tries or broken):
            marked.append(place)
        elif tries and _could_answer(touching, exercise):
            unmarked.append(place)
    return marked or unmarked


def _could_answer(statements: list[Statement], exercise: Exercise) -> bool:
    """Rule out a cell such as `efficiency = 0.8` when `efficiency` should be a function."""
    return exercise.kind != "function" or any(s.literal is NO_LITERAL for s in statements)


def _blocks(
    exercises: list[Exercise], parsed: list[Parsed], attempts: dict[str, list[int]]
) -> list[Block]:
    """Return each cell's statements, without the blanks and older attempts at an answer.

    If those ran, they could overwrite the attempt that counts.
    """
    blocks: list[Block] = [each.statements for each in parsed]
    for exercise in (each for each in exercises if attempts[each.name]):
        name, (*older, counted) = exercise.name, attempts[exercise.name]
        tries = (s for s in blocks[counted] if _touches(s, name) and not is_blank(s, exercise))
        first = next(tries, None)
        # `script = script.replace(...)` and `table[key] = value` need what stands above them.
        is_needed = first is not None and name in first.uses_now
        for place, block in enumerate(blocks):
            kept = []
            for each in block:
                is_needed = is_needed and each is not first
                is_old = is_blank(each, exercise) or (name in each.binds and place in older)
                if is_needed or not is_old:
                    kept.append(each)
            blocks[place] = kept
    return blocks


def _touches(statement: Statement, name: str) -> bool:
    return name in statement.binds or name in statement.changes


def _missing(exercise: Exercise, cells: list[Cell], parsed: list[Parsed]) -> Answer:
    """Describe an answer that no cell defines. The student may still have written something."""
    places = [place for place, cell in enumerate(cells) if exercise.id in cell.markers]
    if not places:
        return Answer(exercise, problem="Its cell is missing from the notebook.")
    for place in reversed(places):
        left = [s for s in parsed[place].statements if is_blank(s, exercise)]
        if cells[place].is_code and not left:
            error = f" {parsed[place].error}." if parsed[place].error else ""
            problem = f"The cell does not define `{exercise.name}`.{error}"
            return Answer(exercise, cells[place].source, problem=problem)
    return Answer(exercise)


def _marked_text(exercise: Exercise, lesson: Lesson, cells: list[Cell]) -> str:
    """Return the last cell with the exercise's marker that is not its blank, or "" if none is."""
    blanks = {cell.source.strip() for cell in cells_of(lesson.file) if exercise.id in cell.markers}
    blanks |= {added.definition.blank().strip() for added in lesson.added}
    marked = (cell.source for cell in reversed(cells) if exercise.id in cell.markers)
    return next((source for source in marked if source.strip() not in blanks), "")
