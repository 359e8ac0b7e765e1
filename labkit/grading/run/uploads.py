"""Grade the uploaded files, several at a time, and reuse the results of earlier runs."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from labkit.course.answers.cells import Notebook, Unreadable, read_lesson, read_notebook
from labkit.course.answers.search import Answer, find_answers
from labkit.course.contents import Course, Lesson
from labkit.errors import LabkitError
from labkit.grading.intake.identifying import (
    lessons_in,
    own_cells,
    student_of,
    unknown_exercises,
    why_no_notebook,
)
from labkit.grading.intake.submitted_files import File, Parts
from labkit.grading.run.answer_process import CannotStart
from labkit.grading.run.cache import Cache
from labkit.grading.run.judging import Judge
from labkit.grading.run.labs import judge_labs
from labkit.grading.run.result import Result

LONGEST_SHOWN = 10_000  # characters of an answer; a spreadsheet's cell holds 32,767
ONCE_PASSED = "The saved output says passed, but the answer does not pass."


@dataclass
class Work:
    """The answers to one lesson in one file, with the results of their checks.

    Those of program exercises are added later, by program_results.py.
    """

    lesson: Lesson
    file: str
    student: str  # the name in its parameters cell, or empty if none was entered
    texts: dict[str, str]  # the answers as written, by exercise id
    results: dict[str, Result]  # by exercise id
    is_reused: bool = False  # the results came from the cache
    own_cells: tuple[str, ...] = ()  # the ids of the cells that the student added


@dataclass(frozen=True)
class Upload:
    """One uploaded file after grading: the work in it, or the reason why it was not graded."""

    file: File
    works: list[Work] = field(default_factory=list)
    problem: str = ""  # why it was not graded
    may_hold_work: bool = False  # true for a damaged notebook, but not for a picture
    unknown_exercises: frozenset[str] = frozenset()

    @property
    def parts(self) -> Parts:
        """The file's path among the submissions."""
        return self.file.parts


def grade_files(
    files: list[File], course: Course, only: list[str], judge: Judge, cache: Cache, workers: int
) -> Generator[Upload, None, None]:
    """Grade the files with `workers` threads, and yield the results in the order of `files`.

    Only a limited number are read ahead, so memory does not grow with the class.
    """
    waiting: deque[Future[Upload]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        try:
            for file in files:
                # This thread reads the file, and a worker thread runs its answers.
                waiting.append(pool.submit(_plan(file, course, only, judge, cache)))
                while waiting and (waiting[0].done() or len(waiting) > 50 * workers):
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        except CannotStart as error:
            raise LabkitError(
                f"An answer's process could not start: {error}\nNo mark is affected. Grade again "
                "to go on, with fewer --workers if the machine is short of memory."
            ) from None
        finally:
            judge.stop.set()
            pool.shutdown(cancel_futures=True)


def _plan(
    file: File, course: Course, only: list[str], judge: Judge, cache: Cache
) -> Callable[[], Upload]:
    """Read a file now, and return a function that grades it later, in a worker thread."""
    try:
        if reason := why_no_notebook(file):
            return lambda: Upload(file, problem=reason)
        notebook = read_notebook(file.read())
    except Unreadable as unreadable:
        upload = Upload(file, problem=str(unreadable), may_hold_work=True)
        return lambda: upload
    lessons = lessons_in(notebook, course)
    wanted = [lesson for lesson in lessons if not only or lesson.number in only]
    if not wanted:
        what = f"is lesson {lessons[0].number}" if lessons else "has no exercise of this course"
        return lambda: Upload(file, problem=f"It {what}. Ask for the lesson's notebook.")
    student = student_of(notebook, unnamed=student_of(read_lesson(wanted[0].file)))
    unknown = frozenset(unknown_exercises(notebook, course))
    found = [(lesson, find_answers(notebook, lesson)) for lesson in wanted]

    def grade() -> Upload:
        works = (_work(file, notebook, student, *each, judge, cache) for each in found)
        return Upload(file, list(works), unknown_exercises=unknown)

    return grade


def _work(
    file: File,
    notebook: Notebook,
    student: str,
    lesson: Lesson,
    answers: list[Answer],
    judge: Judge,
    cache: Cache,
) -> Work:
    answers = [answer for answer in answers if answer.exercise.kind != "program"]
    written = [answer for answer in answers if answer.exercise.kind != "lab"]
    key = cache.key(file.path, lesson, written)
    kept = cache.load(key)
    results = kept or judge.results_of(written)
    if kept is None:
        cache.save(key, results)
    results = results | judge_labs(answers, notebook, student)
    return Work(
        lesson,
        file.path,
        student,
        {a.exercise.id: shortened(a.text) for a in answers},
        {a.exercise.id: _with_doubts(results[a.exercise.id], a, notebook) for a in answers},
        is_reused=kept is not None,
        own_cells=own_cells(notebook, lesson),
    )


def shortened(text: str) -> str:
    """Cut an answer off where it is too long for the sheets and the feedback."""
    return text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]} [cut off here]"


def _with_doubts(result: Result, answer: Answer, notebook: Notebook) -> Result:
    """Ask for a person to look at a failed answer, if the notebook suggests that it once passed."""
    if result.outcome in ("passed", "written") or result.doubt:
        return result
    if answer.exercise.id in notebook.shown_as_passed:
        return replace(result, doubt=ONCE_PASSED)
    if answer.versions > 1:
        return replace(result, doubt=f"It has {answer.versions} versions, and the last is wrong.")
    return result
