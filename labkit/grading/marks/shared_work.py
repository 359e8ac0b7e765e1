"""Find pairs of students whose notebooks have more in common than chance would explain.

It only asks for a look, and never changes a mark. Right answers to short exercises are alike, so
only what a student made up counts, and only if few others have it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import permutations

from labkit.course.answers.cells import cells_of
from labkit.course.contents import Lesson
from labkit.grading.marks.scores import Record, Score
from labkit.grading.run.labs import record_in

WORDS_IN_A_PHRASE = 6
FEWEST_PHRASES = 15  # that is 20 words in a row, or more in several runs
FEWEST_LINES = 25  # of one answer
SHARE_OF_THE_LINES = 0.9

_COMMENT = re.compile(r"(?m)(?:^|\s)(?:#\s|//|/\*)(.*)")

Trace = tuple[str, str, int]  # "phrase", "line", "job" or "cell", an exercise's id, and a hash


def flag_shared_work(records: list[Record]) -> None:
    """Add a doubt to each score that shares its writing, a long program, a job or a cell."""
    by_lesson = defaultdict(list)
    for record in records:
        for number, score in record.scores.items():
            if score.work and score.is_attempted:
                by_lesson[number].append((record.student.label, score))
    for theirs in by_lesson.values():
        known = _lines_in(theirs[0][1].lesson)
        phrases = _phrases(" ".join(known))
        traces = [set(_traces(score, known, phrases)) for _, score in theirs]
        for (one, other), shared in sorted(_rare_in_common(traces).items()):
            if (what := _in_words(shared, traces[one], traces[other])) and theirs[one][
                1
            ].given is None:
                theirs[one][1].doubts.append(f"It shares {what} with {theirs[other][0]}.")


def _lines_in(lesson: Lesson) -> dict[str, None]:
    """Collect the lines that every student was given, in their order."""
    texts = [cell.source for cell in cells_of(lesson.file)] + [*lesson.questions.values()]
    texts += [text for each in lesson.exercises for text in (each.starter, each.hint)]
    return dict.fromkeys(" ".join(line.split()) for text in texts for line in text.split("\n"))


def _phrases(text: str) -> set[int]:
    words = re.findall(r"\w+", text.casefold())
    ends = range(WORDS_IN_A_PHRASE, len(words) + 1)
    return {hash(tuple(words[end - WORDS_IN_A_PHRASE : end])) for end in ends}


def _traces(score: Score, known: dict[str, None], known_phrases: set[int]) -> Iterator[Trace]:
    assert score.work
    for line in score.lines:
        key, is_prose = line.exercise.id, line.exercise.kind == "prose"
        lines = (" ".join(each.split()) for each in score.work.texts[key].split("\n"))
        own = [each for each in lines if each not in known]
        if key in score.lesson.reworded and not is_prose:
            own = []  # its lines may be those of an earlier starter
        words = " ".join(own if is_prose else _COMMENT.findall("\n".join(own)))
        yield from (("phrase", key, each) for each in _phrases(words) - known_phrases)
        yield from (("line", key, hash(each)) for each in own if len(each) > 3)
        if (record := record_in(line.result)) and record.jobs:
            yield "job", key, hash(record.jobs)  # its name holds the seed, and it has its times
    yield from (("cell", "", hash(each)) for each in score.work.own_cells)


def _rare_in_common(traces: list[set[Trace]]) -> dict[tuple[int, int], Counter[tuple[str, str]]]:
    """Count the rare traces that each pair of students shares, by kind and exercise.

    What much of the class has came from the board, a book or a hint.
    """
    holders = defaultdict(list)
    for student, theirs in enumerate(traces):
        for trace in theirs:
            holders[trace].append(student)
    size = len(traces)
    most = max(2, min(size // 2, max(4, size // 10), 10))
    shared: dict[tuple[int, int], Counter[tuple[str, str]]] = defaultdict(Counter)
    for (kind, key, _), students in holders.items():
        is_rare = len(students) <= (10 if kind == "job" else most)
        for pair in permutations(students if is_rare else (), 2):
            shared[pair][kind, key] += 1
    return shared


def _in_words(shared: Counter[tuple[str, str]], *both: set[Trace]) -> str:
    """Say what two notebooks share, or return "" if it is too little to mean anything."""

    def exercises(kind: str) -> list[str]:
        return sorted(key for each, key in shared if each == kind)

    def is_mostly_shared(key: str) -> bool:
        lines = (sum(trace[:2] == ("line", key) for trace in each) for each in both)
        count = shared["line", key]
        return count >= FEWEST_LINES and count >= SHARE_OF_THE_LINES * min(lines)

    has_phrases = sum(shared["phrase", key] for key in exercises("phrase")) >= FEWEST_PHRASES
    found = {
        "long passages of writing in": exercises("phrase") if has_phrases else [],
        "nearly every line of": list(filter(is_mostly_shared, exercises("line"))),
        "the job of": exercises("job"),
    }
    said = [f"{what} {', '.join(keys)}" for what, keys in found.items() if keys]
    return " and ".join(said + ["a cell that one of them added"] * bool(exercises("cell")))
