"""labkit mark."""

import os
from pathlib import Path
from typing import Annotated

import typer

from labkit.cli.grading import CourseOption
from labkit.cli.jupyter import run_jupyterlab
from labkit.cli.terminal import reporting_errors
from labkit.course.editions import notebook_bytes
from labkit.course.loading import load_course
from labkit.files.whole_writes import write_whole
from labkit.grading.marks.marking import Marking

_TEXT = (
    "Choose **Run > Run All Cells** to begin. Each mark is saved in `marks.csv` at once, so close "
    "that file in other programs."
)


def mark(
    context: typer.Context,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder that `labkit grade` wrote.")
    ] = Path("grades"),
    course: CourseOption = None,
) -> None:
    """Mark the written answers in JupyterLab. Other options go to JupyterLab."""
    page = out.expanduser() / "marking.ipynb"
    with reporting_errors():
        taught = load_course(course and course.expanduser())
        Marking(page.with_name("marks.csv"), taught)  # report a problem here, in the terminal
        write_whole(page, _notebook(taught.file.resolve()))
    raise typer.Exit(run_jupyterlab(page, dict(os.environ), context.args))


def _notebook(course_file: Path) -> str:
    code = "from labkit.grading.marking_view import MarkingView\n\n"
    code += f'MarkingView("marks.csv", {str(course_file)!r})'
    folded = {"jupyter": {"source_hidden": True}}
    cells = [
        {"cell_type": "markdown", "id": "how", "metadata": {}, "source": _TEXT},
        {"cell_type": "code", "id": "view", "metadata": folded, "source": code}
        | {"outputs": [], "execution_count": None},
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {"cells": cells, "metadata": {"kernelspec": kernel}}
    return notebook_bytes(notebook | {"nbformat": 4, "nbformat_minor": 5}).decode()
