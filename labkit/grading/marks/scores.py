"""Combine the results of the checks with the instructor's marks, into each student's scores."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from labkit.course.contents import Course, Lesson
from labkit.exercises.exercise import Exercise
from labkit.grading.marks.marks_sheet import Mark, Marks, match_typed_names
from labkit.grading.marks.students import Student, absent_student, is_late
from labkit.grading.run.labs import evidence_in
from labkit.grading.run.result import Result
from labkit.grading.run.uploads import Upload, Work
from labkit.model.seeds import seed_for
from labkit.text import counted

REWORDED = "It answers an earlier wording of the question. Is it right by that wording?"
_MAY_HOLD_ANSWERS = re.compile(r"(?i)\.(7z|docx?|gz|html|odt|pdf|py|rar|tar|tgz)$")


@dataclass(frozen=True)
class Line:
    """One student's answer to one exercise, with its result and any mark from the instructor."""

    exercise: Exercise
    text: str
    result: Result
    mark: Mark | None

    @property
    def is_marked_by_hand(self) -> bool:
        """Whether the instructor has entered points, which then override the check."""
        return self.mark is not None and self.mark.points is not None

    @property
    def message(self) -> str:
        """What the check said, unless it was praise that the instructor has overruled."""
        is_overruled = self.is_marked_by_hand and self.result.outcome == "passed"
        return "" if is_overruled else self.result.message

    @property
    def is_unchecked(self) -> bool:
        """Whether the check could not judge it, so that it earns nothing until someone looks."""
        return self.result.outcome == "not checked" and not self.is_marked_by_hand

    @property
    def points(self) -> float | None:
        """The points earned, or None for a written answer that is not marked yet."""
        if self.mark and self.is_marked_by_hand:
            return self.mark.worth(self.exercise.points)
        if self.result.outcome == "written":
            return None
        return self.exercise.points * self.result.earned


@dataclass
class Score:
    """One student's score in one lesson."""

    lesson: Lesson
    work: Work | None  # None when the instructor has given the whole mark
    lines: list[Line]
    whole: Mark | None = None
    passed_over: list[str] = field(default_factory=list)  # their other uploads of this lesson
    doubts: list[str] = field(default_factory=list)
    is_late: bool = False

    @property
    def given(self) -> float | None:
        """The points that the instructor entered for the whole lesson, if any."""
        return self.whole.worth(self.lesson.points) if self.whole else None

    @property
    def waiting(self) -> list[Line]:
        """The written answers that still need a mark."""
        return [line for line in self.lines if line.points is None and self.given is None]

    @property
    def unchecked(self) -> list[Line]:
        """The answers that their checks could not judge, and that have no mark yet."""
        return [line for line in self.lines if line.is_unchecked and self.given is None]

    @property
    def points(self) -> float:
        """The points earned so far."""
        return sum(line.points or 0 for line in self.lines) if self.given is None else self.given

    @property
    def out_of(self) -> float:
        """The possible points, without those of the written answers that still need a mark."""
        return self.lesson.points - sum(line.exercise.points for line in self.waiting)

    @property
    def is_attempted(self) -> bool:
        """Whether the student answered anything, or got a mark from the instructor."""
        return self.given is not None or any(e.text or e.is_marked_by_hand for e in self.lines)

    @property
    def status(self) -> str:
        """The text for the `status` column of scores.csv."""
        if self.doubts:
            return f"look: {' '.join(' '.join(self.doubts).split())}"
        if not self.is_attempted:
            return "not attempted"
        return (
            f"to mark: {counted(len(self.waiting), 'written answer')}" if self.waiting else "graded"
        )


@dataclass(frozen=True)
class Record:
    """Everything about one student: their scores, and their files that were not graded."""

    student: Student
    scores: dict[str, Score]  # by lesson number
    ungraded: list[Upload]
    has_sent_something: bool

    def total(self, lessons: list[Lesson]) -> tuple[float, float] | None:
        """Add up these lessons, and return the points earned and the points possible.

        Return None if the student has no score in them, or if a missing lesson may be in a damaged
        file.
        """
        scores = [self.scores[each.number] for each in lessons if each.number in self.scores]
        if not scores or (self.ungraded and sum(s.is_attempted for s in scores) < len(lessons)):
            return None
        missing = sum(each.points for each in lessons if each.number not in self.scores)
        # A student who was given fewer exercises keeps their share of the lesson's points.
        most = {lesson.number: lesson.points for lesson in lessons}
        scaled = [(s, most[s.lesson.number] / (s.lesson.points or 1)) for s in scores]
        return sum(s.points * by for s, by in scaled), sum(
            s.out_of * by for s, by in scaled
        ) + missing


def score_class(
    uploads: dict[Student, list[Upload]], marks: Marks, course: Course, only: list[str]
) -> list[Record]:
    """Return a record for each student.

    This also updates `marks`, and adds a row for each new answer that a person should read.
    """
    match_typed_names(marks, list(uploads))
    graded = _newest(w.lesson for each in uploads.values() for u in each for w in u.works)
    damaged = {s.label for s, theirs in uploads.items() if any(u.may_hold_work for u in theirs)}
    in_its_place = [m.exercise for m in marks.values() if m.student in damaged and m.is_entered]
    wanted = only or ([*graded, *in_its_place] if graded else course.lessons)
    lessons = [graded.get(n, each) for n, each in course.lessons.items() if n in wanted]
    labels, numbers = {student.label for student in uploads}, [each.number for each in lessons]
    given = {m.student for m in marks.values() if m.exercise in numbers and m.points is not None}
    absent: dict[Student, list[Upload]] = {
        absent_student(s, uploads): [] for s in sorted(given - labels)
    }
    everyone = uploads | absent
    records = [_record(s, theirs, marks, lessons, course) for s, theirs in everyone.items()]
    for sharing in shared_seeds(records).values():
        for record, score in sharing:
            others = [other.student.label for other, _ in sharing[:4] if other is not record]
            more = " and others" if len(sharing) > 4 else ""
            score.doubts.append(f"The seed is the same as that of {', '.join(others)}{more}.")
    return records


def _newest(lessons: Iterable[Lesson]) -> dict[str, Lesson]:
    """Choose the newest version of each of these lessons, by number. It stands for the class's."""
    in_order = sorted(lessons, key=lambda each: (len(each.exercises), not each.is_earlier))
    return {lesson.number: lesson for lesson in in_order}


def _record(
    student: Student, uploads: list[Upload], marks: Marks, lessons: list[Lesson], course: Course
) -> Record:
    scores = {}
    for lesson in lessons:
        theirs = [(u, w) for u in uploads for w in u.works if w.lesson.number == lesson.number]
        whole = marks.get((student.label, lesson.number))
        if theirs:
            scores[lesson.number] = _best_of(theirs, student, marks, course.settings.late_replaces)
        elif whole and whole.points is not None:
            scores[lesson.number] = Score(lesson, None, [])
        else:
            continue
        if whole:
            _give_whole_mark(scores[lesson.number], whole)
    ungraded = [u for u in uploads if u.may_hold_work or (not u.works and not scores)]
    if all(n.number in scores and scores[n.number].given is not None for n in lessons):
        ungraded = []  # the instructor has dealt with them
    for score in (score for score in scores.values() if score.given is not None):
        if damaged := next((u for u in ungraded if _may_be(u, score, course)), None):
            ungraded.remove(damaged)
    others = [upload.parts[-1] for upload in uploads if _MAY_HOLD_ANSWERS.search(upload.parts[-1])]
    if others and scores and not any(score.is_attempted for score in scores.values()):
        next(iter(scores.values())).doubts.append(f"It is untouched, but {others[0]} came with it.")
    return Record(student, scores, ungraded, bool(uploads))


def _may_be(damaged: Upload, score: Score, course: Course) -> bool:
    """Say whether a file that cannot be read is the lesson that the instructor has marked whole.

    Its name decides, if that has a lesson's number. Otherwise it is one that no other file answers.
    """
    numbers = set(re.findall(r"(?<![0-9])[0-9]{2}(?=_[^\W\d]|\.ipynb)", damaged.parts[-1]))
    if numbers := numbers & course.lessons.keys():
        return score.lesson.number in numbers
    return not any(line.text for line in score.lines)


def _rank(work: Work) -> tuple[float, int, list[str]]:
    """Rank an upload by its points from checks, then by its number of answers, then by name."""
    marked = work.lesson.marked
    points = sum(e.points * work.results[e.id].earned for e in marked)
    # Numbers count by their value. In Canvas's names the later upload has the higher one.
    name = [part.zfill(20) for part in re.split(r"([0-9]+)", work.file.removesuffix(".ipynb"))]
    return points, sum(bool(work.texts[exercise.id]) for exercise in marked), name


def _best_of(
    uploads: list[tuple[Upload, Work]], student: Student, marks: Marks, late_replaces: bool
) -> Score:
    """Score the best of a student's uploads of one lesson."""

    def rank(each: tuple[Upload, Work]) -> tuple[object, ...]:
        is_in_time = not is_late(each[0]) and any(each[1].texts.values())
        return is_in_time and not late_replaces, *_rank(each[1])

    *others, (upload, work) = sorted(uploads, key=rank)
    lines = [_line(exercise, work, student, marks) for exercise in work.lesson.marked]
    score = Score(work.lesson, work, lines, is_late=is_late(upload))
    score.passed_over = [other.file for _, other in others]
    doubts = ((line, _doubt_about(line, [other for _, other in others])) for line in lines)
    score.doubts = [f"{line.exercise.id}: {doubt}" for line, doubt in doubts if doubt]
    tried = [each.student for _, each in uploads if any(each.texts.values())]
    if len({seed_for(name) for name in tried if name}) > 1:
        score.doubts.append("The uploads bear different names. Are they one student's?")
    elif len(tried) > 1 and not all(tried) and not student.platform:
        score.doubts.append(f"Of {len(tried)} uploads, some bear no name. Are they one student's?")
    return score


def _doubt_about(line: Line, passed_over: list[Work]) -> str:
    if line.mark and line.mark.changed:
        return "It has changed since you marked it."
    if line.is_marked_by_hand:
        return ""
    is_missed = line.exercise.kind == "prose" and not line.text
    if is_missed and any(work.texts[line.exercise.id] for work in passed_over):
        return "Only another upload answers it."
    return line.result.doubt


def _line(exercise: Exercise, work: Work, student: Student, marks: Marks) -> Line:
    key, result = (student.label, exercise.id), work.results[exercise.id]
    if exercise.id in work.lesson.reworded and result.outcome in ("wrong", "partly"):
        result = replace(result, doubt=result.doubt or REWORDED)
    if result.outcome == "written" or result.doubt:
        marks.setdefault(key, Mark(*key))
    elif key in marks and not marks[key].is_entered:
        del marks[key]
    text = "\n\n".join(filter(None, [work.texts[exercise.id], evidence_in(result)]))
    if mark := marks.get(key):
        mark.follow(text, exercise.points)
    return Line(exercise, text, result, mark)


def _give_whole_mark(score: Score, whole: Mark) -> None:
    whole.follow(" ".join(line.text for line in score.lines), score.lesson.points)
    whole.answer = "(the whole notebook)"
    score.whole = whole
    if whole.points is not None:
        score.doubts.clear()
    if whole.changed:
        score.doubts.append("The notebook has changed since you marked it.")


def shared_seeds(records: list[Record]) -> dict[tuple[str, int], list[tuple[Record, Score]]]:
    """Find the students who share a seed, by lesson and seed.

    Those who entered no name all have the lesson's default seed, and are left out.
    """
    having = defaultdict(list)
    for record in records:
        for number, score in record.scores.items():
            if score.work and score.work.student:
                having[number, seed_for(score.work.student)].append((record, score))
    return {key: sharing for key, sharing in having.items() if len(sharing) > 1}


def scored_lessons(records: list[Record]) -> list[Lesson]:
    """List the lessons in which anyone has a score, in the course's order."""
    lessons = _newest(score.lesson for record in records for score in record.scores.values())
    return sorted(lessons.values(), key=lambda lesson: lesson.position)


def assigned_lessons(records: list[Record], course: Course, only: list[str]) -> list[Lesson]:
    """Choose the lessons that add up to the single grade which a platform takes.

    Students often send their whole folder. So unless `only` names the lessons, they are those that
    were attempted more than half as often as the most attempted one.
    """
    scores = [score for record in records for score in record.scores.values()]
    tried = Counter(score.lesson.number for score in scores if score.is_attempted)
    counts = tried or Counter(score.lesson.number for score in scores)
    most = max(counts.values(), default=0)
    numbers = only or [number for number in course.lessons if counts[number] > most / 2]
    lessons = course.lessons | {
        each.number: in_full(each, course) for each in scored_lessons(records)
    }
    return [lessons[number] for number in numbers]


def in_full(newest: Lesson, course: Course) -> Lesson:
    """Return the lesson whose points a platform's grade is out of, given the class's newest copy.

    That is the course's own, so that one student's update cannot change everybody's grade. Only a
    class that is wholly on an earlier release of labkit's lesson keeps that release's total.
    """
    return course.lessons[newest.number].as_in_version(newest.version)
