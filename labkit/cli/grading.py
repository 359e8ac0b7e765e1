"""The instructor's commands: `labkit grade`, `labkit handout` and `labkit gradescope`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labkit.cli.ctrl_c import saying_what_goes_on
from labkit.cli.progress import showing_progress
from labkit.cli.terminal import (
    STOPPED_BY_CTRL_C,
    JsonOption,
    SiteOption,
    print_json,
    reporting_errors,
    say,
)
from labkit.text import counted, printable

if TYPE_CHECKING:  # the other commands should not wait for the grader to load
    from labkit.grading.run.accounting_check import Lookup
    from labkit.grading.whole_class import Grades

MOST_WARNINGS = 10

CourseOption = Annotated[
    Path | None,
    typer.Option(
        "--course",
        metavar="FILE",
        help="Your lessons, points and exercises. By default course.toml, if it is here.",
    ),
]
LessonOption = Annotated[
    list[str] | None,
    typer.Option("--lesson", metavar="NN", help="Only this lesson, as in 03. May be repeated."),
]
ZipOption = Annotated[Path, typer.Option("--out", metavar="FILE", help="The zip to write.")]


def grade(
    path: Annotated[
        Path, typer.Argument(help="A notebook, a folder, or a zip from Canvas or Moodle.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the grades and your marks.")
    ] = Path("grades"),
    lesson: LessonOption = None,
    course: CourseOption = None,
    worksheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Moodle's grading worksheet, to fill in.")
    ] = None,
    grade_column: Annotated[
        str, typer.Option(metavar="NAME", help="That worksheet's heading for the grade.")
    ] = "Grade",
    assignment: Annotated[
        str | None, typer.Option(metavar="TITLE", help="The assignment's title in Canvas.")
    ] = None,
    accounting: Annotated[
        str | None,
        typer.Option(metavar="SITE", help="Hold the labs' jobs against this site's accounting."),
    ] = None,
    roster: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Canvas's or Moodle's export, or a name on each line."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=256,
            help="How many notebooks to grade at once. By default, one for each core.",
        ),
    ] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Grade unchanged notebooks again too.")
    ] = False,
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", help="Let students' code see your files and network.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Mark a class's notebooks. Run it again after you have entered marks in marks.csv."""
    from labkit.course.loading import load_course
    from labkit.grading.whole_class import Options, grade_class

    out = out.expanduser()
    try:
        with reporting_errors(as_json), showing_progress(True, "Grading", "files") as progress:
            taught = load_course(course and course.expanduser())
            options = Options(
                taught.numbers_of(lesson or []),
                workers,
                sandboxed=not no_sandbox,
                again=again,
                worksheet=worksheet and worksheet.expanduser(),
                grade_column=grade_column,
                assignment=assignment,
                accounting=_lookup_on(accounting) if accounting else None,
                roster=roster and roster.expanduser(),
            )
            if no_sandbox:
                say("No sandbox: students' code can use your files and your network.")
            with saying_what_goes_on():
                grades = grade_class(path.expanduser(), out, taught, options, progress)
    except KeyboardInterrupt:
        say("Stopped. Run the same command again to continue from here.")
        raise typer.Exit(STOPPED_BY_CTRL_C) from None
    counts = _counts(grades)
    if as_json:
        lessons = [each.stem for each in grades.assigned]
        print_json({"out": str(out), **counts, "lessons": lessons, "warnings": grades.warnings})
    else:
        print(printable("\n".join(_summary(grades, counts, out))))


def _lookup_on(site: str) -> "Lookup":
    """Return the function with which the grader, which knows no site, asks one about jobs."""
    from labkit.cluster import connect, session_of
    from labkit.jobs.lab_jobs import anyones_jobs

    return partial(anyones_jobs, session_of(connect(site)))


def _counts(grades: "Grades") -> dict[str, Any]:
    scores = [score for record in grades.records for score in record.scores.values()]
    return {
        "students": len(grades.records),
        "notebooks": len(scores),
        "checked": grades.checked,
        "unchanged": grades.reused,
        "unreadable": sum(len(record.ungraded) for record in grades.records),
        "to_look_at": sum(bool(score.doubts) for score in scores),
        "to_mark": sum(len(score.waiting) for score in scores),
        "sent_nothing": len(grades.missing),
    }


def _summary(grades: "Grades", counts: dict[str, Any], out: Path) -> list[str]:
    """Return the lines that say what was graded, and what to do with each file."""
    lessons = ", ".join(lesson.number for lesson in grades.assigned)
    points = sum(lesson.points for lesson in grades.assigned)
    waiting = counted(counts["to_mark"], "written answer")
    uses = {
        "class.html": f"Start here. To look at: {counted(counts['to_look_at'], 'notebook')}, and "
        f"{counted(counts['unreadable'], 'file')} with no score.",
        "marks.csv": f"Mark {waiting} here or with `labkit mark` (make mark), then grade again."
        if counts["to_mark"]
        else "To change a score, enter points here and grade again.",
        "scores.csv": "The scores. points.csv has them by exercise.",
        "feedback/": "A page for each student.",
    }
    adds_up = f"It adds up lesson {lessons}"
    not_final = " It is not final until all is marked." if counts["to_mark"] else ""
    for_platforms = {
        "canvas.csv": f"Import it under Grades. {adds_up}, out of {points:g}.{not_final}",
        "moodle.csv": f"Upload it as the grading worksheet. {adds_up}.{not_final}",
        "feedback.zip": "Upload it to hand each student their page.",
    }
    uses |= {name: for_platforms[name] for name in grades.platform_files}
    if len(grades.assigned) > 1 and {"canvas.csv", "moodle.csv"} & uses.keys():
        uses[""] = "To upload fewer lessons, name them with --lesson (make grade ONLY=NN)."
    unchanged = f" {counts['unchanged']:,} had not changed." if counts["unchanged"] else ""
    missing = "; ".join(person.name for person in grades.missing[:MOST_WARNINGS])
    missing += f" and {extra} more" if (extra := len(grades.missing) - MOST_WARNINGS) > 0 else ""
    more = len(grades.warnings) - MOST_WARNINGS
    return [
        f"Graded {counted(counts['notebooks'], 'notebook')} of "
        f"{counted(counts['students'], 'student')}.{unchanged} In {out}:",
        *(f"  {name:13} {use}" for name, use in uses.items()),
        *([f"Sent nothing: {missing}."] if missing else []),
        *(f"Note: {warning}" for warning in grades.warnings[:MOST_WARNINGS]),
        *([f"class.html has {counted(more, 'more note')}."] if more > 0 else []),
    ]


def handout(
    out: ZipOption = Path("handout.zip"), site: SiteOption = None, course: CourseOption = None
) -> None:
    """Make the students' zip: the lessons, labkit and your site file, with no answers."""
    from labkit.course.handout import site_to_hand_out, write_handout
    from labkit.course.loading import load_course
    from labkit.course.proofreading import omissions

    with reporting_errors():
        taught = load_course(course and course.expanduser())
        file = site_to_hand_out(site, taught)
        write_handout(out.expanduser(), taught, file)
        for warning in omissions(taught):
            say(f"Note: {warning}")
    where = f"the site in {file}" if file else "each student's practice cluster"
    print(printable(f"Wrote {out}. Students unpack it and run `make lab`. Jobs run on {where}."))


def gradescope(
    out: ZipOption = Path("gradescope.zip"),
    lesson: LessonOption = None,
    course: CourseOption = None,
) -> None:
    """Make the autograder's zip for a programming assignment in Gradescope."""
    from labkit.course.loading import load_course
    from labkit.grading.gradescope import write_autograder

    with reporting_errors():
        taught = load_course(course and course.expanduser())
        only = taught.numbers_of(lesson or [])
        write_autograder(out.expanduser(), taught, only)
    print(printable(f"Wrote {out}. Upload it under Configure Autograder."))
    if only:
        marked = [exercise for number in only for exercise in taught.lessons[number].marked]
        written = sum(exercise.points for exercise in marked if exercise.kind == "prose")
        checked = sum(exercise.points for exercise in marked) - written
        print(f"Autograder points: {checked:g}. Points for you to mark by hand: {written:g}.")
