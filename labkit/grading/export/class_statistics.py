"""Summarise each lesson: the spread of scores, the hardest exercises and the commonest mistakes."""

import re
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass

from labkit.course.contents import Lesson
from labkit.exercises.exercise import Exercise
from labkit.grading.marks.scores import Line, Record, Score, scored_lessons

MOST_MISTAKES = 10

# The inputs differ for each answer, so the part of a message that quotes them is dropped.
_INPUTS = re.compile(
    r"(?s)^`\w+\(.*?\)` (did not work\. |gave `.*?`(, but `.*?` is right)?\. ?"
    r"|and the other workers gave .*?\. (One worker alone counts \d+\. )?)?"
)


@dataclass(frozen=True)
class Difficulty:
    """How well the class did in one exercise."""

    exercise: Exercise
    share: float | None  # of its points that the class earned; None until one is marked
    unanswered: int
    unchecked: int


@dataclass(frozen=True)
class Overview:
    """The statistics of one lesson, as the class page shows them."""

    lesson: Lesson
    count: int
    median: float
    spread: list[tuple[str, int]]  # a range of scores, and how many students are in it
    hardest: list[Difficulty]
    mistakes: list[tuple[str, str, int]]  # exercise, what the check said, students
    unnamed: list[str]  # the students who entered no name in their notebook


def overviews(records: list[Record]) -> list[Overview]:
    """Return the statistics of each lesson that anyone attempted, in the course's order."""
    attempts: dict[str, dict[str, Score]] = defaultdict(dict)
    for record in records:
        for number, score in record.scores.items():
            if score.is_attempted:
                attempts[number][record.student.label] = score
    lessons = (lesson for lesson in scored_lessons(records) if lesson.number in attempts)
    return [_overview(lesson, attempts[lesson.number]) for lesson in lessons]


def _overview(lesson: Lesson, by_student: dict[str, Score]) -> Overview:
    scores = list(by_student.values())
    lines = [line for score in scores for line in score.lines]
    percents = [round(100 * score.points / (score.out_of or 1)) for score in scores]
    tens = Counter(percent // 10 for percent in percents)
    spread = [(f"{10 * n} to {10 * n + 9}%" if n < 10 else "100%", tens[n]) for n in range(11)]
    difficulties = [
        _difficulty(exercise, [line for line in lines if line.exercise.id == exercise.id])
        for exercise in lesson.marked
    ]
    return Overview(
        lesson,
        len(scores),
        statistics.median(percents),
        spread[::-1],
        sorted(difficulties, key=lambda each: 2 if each.share is None else each.share),
        _commonest_mistakes(lines),
        [label for label, score in by_student.items() if score.work and not score.work.student],
    )


def _difficulty(exercise: Exercise, lines: list[Line]) -> Difficulty:
    points = [line.points for line in lines if line.points is not None]
    # Until written answers are marked, only the empty ones have points, so the mean would mislead.
    is_known = points and len(points) == len(lines) and exercise.points
    share = statistics.mean(points) / exercise.points if is_known else None
    unanswered = sum(not line.text and not line.is_unchecked for line in lines)
    return Difficulty(exercise, share, unanswered, sum(line.is_unchecked for line in lines))


def _commonest_mistakes(lines: list[Line]) -> list[tuple[str, str, int]]:
    """Count the checks' messages. Those that differ only in their numbers count as one."""
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], str] = {}
    for line in lines:
        if line.result.outcome in ("wrong", "partly"):
            said = _INPUTS.sub("", line.result.message) or "gave a wrong result."
            kind = (line.exercise.id, re.sub(r"[0-9]+", "0", said))
            counts[kind] += 1
            lost_its_subject = said[0].islower() and said != line.result.message
            examples.setdefault(kind, f"It {said}" if lost_its_subject else said)
    return [(kind[0], examples[kind], count) for kind, count in counts.most_common(MOST_MISTAKES)]
