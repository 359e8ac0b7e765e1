"""Write the class page and each student's feedback, as HTML with all students' text escaped."""

import functools
import hashlib
import os
import re
from collections import Counter
from pathlib import Path

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from labkit.display.cards import with_code
from labkit.files.whole_writes import write_whole
from labkit.files.zips import whole_zip
from labkit.grading.export.class_statistics import overviews
from labkit.grading.marks.roster import Person
from labkit.grading.marks.scores import Record, shared_seeds
from labkit.grading.marks.students import Student
from labkit.text import counted, format_points, printable

OUR_PAGE = b'<meta name="generator" content="labkit">'


@functools.cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        points=format_points,
        counted=counted,
        printable=printable,
        markdown=lambda text: Markup(markdown_as_html(text)),
        with_code=lambda text: Markup(with_code(printable(text))),
    )
    return environment.get_template(name)


@functools.cache
def markdown_as_html(text: str) -> str:
    """Render a question or a rubric. Any HTML in it stays text."""
    return str(MarkdownIt("js-default").render(text))


def page_names(records: list[Record]) -> dict[str, str]:
    """Choose a file name for each student's page that is unique and valid on every system."""
    labels = [record.student.label for record in records]
    plain = {label: re.sub(r"[^\w-]+", "_", label)[:50] for label in labels}
    taken = Counter(name.casefold() for name in plain.values())
    return {
        label: f"{name}-{hashlib.sha256(label.encode()).hexdigest()[:8]}.html"
        if taken[name.casefold()] > 1
        else f"{name}.html"
        for label, name in plain.items()
    }


def write_feedback(records: list[Record], folder: Path) -> None:
    """Write each student's page into `folder`, and delete labkit's pages that are out of date."""
    # The class page's links are UTF-8, whatever the terminal's language is.
    files = {label: folder / os.fsdecode(n.encode()) for label, n in page_names(records).items()}
    for record in records:
        write_whole(files[record.student.label], feedback_page(record))
    for old in set(folder.glob("*.html")) - set(files.values()):
        if OUR_PAGE in old.read_bytes():
            old.unlink()


def feedback_page(record: Record) -> str:
    """Return the HTML of one student's feedback."""
    return _template("feedback.html").render(record=record)


def write_feedback_zip(records: list[Record], file: Path, groups: dict[Student, list[str]]) -> None:
    """Zip the feedback pages, under the names by which Canvas or Moodle finds their students."""
    with whole_zip(file) as archive:
        for record in records:
            for name in filter(None, groups.get(record.student, [record.student.feedback_name])):
                archive.writestr(name, feedback_page(record).encode(errors="replace"))


def class_page(
    records: list[Record], warnings: list[str], missing: list[Person], late_replaces: bool
) -> str:
    """Return the HTML of class.html, the instructor's summary of the class."""
    return _template("class.html").render(
        records=records,
        warnings=warnings,
        missing=missing,
        late_replaces=late_replaces,
        pages=page_names(records),
        overviews=overviews(records),
        seeds=shared_seeds(records),
        scores=[(record, score) for record in records for score in record.scores.values()],
    )
