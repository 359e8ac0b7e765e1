"""Prove a course: run each lesson with the model answers, and then grade it."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import papermill
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from labkit.course import trial_run
from labkit.course.contents import Course, Lesson
from labkit.course.editions import Json
from labkit.course.handout import Contents
from labkit.course.loading import has_labkits_checks
from labkit.course.model_answers import answered, programs_among
from labkit.grading.one_student import grade_folder


@dataclass
class Trial:
    """What came of running one notebook."""

    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def try_notebook(
    name: str, files: Contents, course: Course, answers: dict[str, str], result: Path
) -> Trial:
    """Run one of the handout's notebooks in a student's folder, and save it as `result`."""
    lesson = course.lessons.get(name[:2])
    programs = {
        n: t.encode() for n, t in (programs_among(answers, lesson) if lesson else {}).items()
    }
    with tempfile.TemporaryDirectory() as temporary:
        work, upload = Path(temporary, "my-lessons"), Path(temporary, "upload")
        trial_run.lay_out(files | programs, work)
        notebook = json.loads((work / name).read_bytes())
        try:
            ran = trial_run.run_notebook(
                answered(notebook, lesson, answers) if lesson else notebook, result, work
            )
        except papermill.PapermillExecutionError as error:
            fault = f"Cell {error.exec_count} raised {error.ename}: {error.evalue}"
            return Trial([fault], [f"{result} shows that cell, with the model answers in place."])
        except (CellTimeoutError, DeadKernelError) as error:
            return Trial([str(error).partition("\n")[0]])
        trial = Trial(
            [*trial_run.unexpected_failures(ran)], [*dict.fromkeys(trial_run.skipped(ran))]
        )
        if lesson and lesson.exercises:
            trial.faults += _faults_in_the_notebook(ran, lesson, answers, course, trial.notes)
            upload.mkdir()
            shutil.copy(result, upload)
            trial_run.lay_out(dict(programs), upload)
            trial.faults = trial.faults or list(_faults_in_grading(upload, lesson, answers, course))
    return trial


def _faults_in_the_notebook(
    ran: Json, lesson: Lesson, answers: dict[str, str], course: Course, notes: list[str]
) -> Iterator[str]:
    """Yield each exercise that does not pass its own check cell. This may add to `notes`."""
    verdicts, added = trial_run.verdicts(ran), {each.definition.id: each for each in lesson.added}
    unanswered = []
    for exercise in lesson.exercises:
        key, verdict = exercise.id, verdicts.get(exercise.id)
        if key not in answers and has_labkits_checks(lesson) and key not in added:
            unanswered.append(key)
        elif key not in answers:
            what = exercise.name if exercise.kind == "program" else f"a part `# exercise {key}`"
            yield f"Exercise {key} has no model answer. Put {what} in {course.solutions}."
        elif not verdict and not (key in added and added[key].is_secret):
            yield f'Exercise {key} is never checked. Add a cell with check_answer("{key}", ...).'
        elif verdict and verdict["outcome"] not in ("passed", "written"):
            yield f"Exercise {key} is {verdict['outcome']}: {verdict['message']}"
        if exercise.kind == "prose" and key not in lesson.rubrics:
            notes.append(f"Exercise {key} has no rubric. Add one under [rubrics] in {course.file}.")
    if unanswered:
        notes.append(f"Left blank: {', '.join(unanswered)}. Their answers come only with a clone.")


def _faults_in_grading(
    upload: Path, lesson: Lesson, answers: dict[str, str], course: Course
) -> Iterator[str]:
    """Yield each model answer that the grader does not give its points."""
    for score in grade_folder(upload, course, [lesson.number]).scores.values():
        for line in (line for line in score.lines if line.exercise.id in answers):
            if line.result.outcome not in ("passed", "written"):
                said = f"{line.result.outcome}: {line.result.message}"
                yield f"To the grader, exercise {line.exercise.id} is {said}"
