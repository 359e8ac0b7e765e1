"""Work out whose each upload is, from the names that a platform or an instructor gave it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from labkit.grading.uploads import Upload

_NUMBER = "[1-9][0-9]*"  # never 03, which is a lesson in the student's own file name
_MOODLE = re.compile(r"(?s)(?P<name>.*?)_(?P<id>[0-9]+)_assignsubmission_")
_CANVAS = re.compile(
    rf"(?s)(?P<name>\w*?)_(?P<late>LATE_|late_)?(?P<id>{_NUMBER})_"
    rf"(?:(?P<attachment>{_NUMBER})_.|(?:text|link)\.html$)"
)
_ANONYMOUS = re.compile(
    rf"(?s)(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]{{5}})_(?P<attachment>{_NUMBER})_."
)


@dataclass(frozen=True)
class Student:
    label: str  # the `student` column of every sheet
    platform: Literal["canvas", "moodle", ""] = ""
    name: str = field(default="", compare=False)  # these three are the platform's
    id: str = field(default="", compare=False)
    feedback_name: str = field(default="", compare=False)  # by which it routes a page back


def by_student(uploads: list[Upload]) -> dict[Student, list[Upload]]:
    found: dict[Student, list[Upload]] = defaultdict(list)
    for student, upload in _owners(uploads, depth=0):
        found[student].append(upload)
    return dict(sorted(found.items(), key=lambda item: (item[0].label.casefold(), item[0].label)))


def is_late(upload: Upload) -> bool:
    matches = (_ANONYMOUS.match(name) or _CANVAS.match(name) for name in upload.parts)
    return any(match and match["late"] for match in matches)


def _owners(uploads: list[Upload], depth: int) -> Iterator[tuple[Student, Upload]]:
    """Each file or folder at this depth is a student's, unless it holds the class."""
    entries = _entries(uploads, depth)
    named = _named_by_platform(list(entries))
    # A worksheet or a note beside the submissions is nobody's.
    theirs = {
        name: inside
        for name, inside in entries.items()
        if name in named or any(_could_be_handed_in(upload, depth) for upload in inside)
    }
    for name, inside in theirs.items():
        if name not in named and _holds_a_class(inside, depth + 1, is_alone=len(theirs) == 1):
            yield from _owners(inside, depth + 1)
        else:
            is_file = len(inside[0].parts) == depth + 1 or name.lower().endswith(".zip")
            student = named.get(name) or Student((_stem(name) if is_file else name).strip() or "?")
            yield from ((student, upload) for upload in inside)


def _entries(uploads: list[Upload], depth: int) -> dict[str, list[Upload]]:
    entries = defaultdict(list)
    for upload in uploads:
        if len(upload.parts) > depth:
            entries[upload.parts[depth]].append(upload)
    return entries


def _could_be_handed_in(upload: Upload, depth: int) -> bool:
    name = upload.parts[-1].lower()
    in_a_folder = len(upload.parts) > depth + 1
    is_notebook = name.endswith(".ipynb") and not name.endswith("-checkpoint.ipynb")
    is_export = name.endswith((".html", ".pdf"))
    return bool(upload.works) or upload.may_hold_work or in_a_folder or is_notebook or is_export


def _stem(name: str) -> str:
    return re.sub(r"(?i)(\.(ipynb|zip|json|txt|html|pdf))+$", "", name) or name


def _named_by_platform(names: list[str]) -> dict[str, Student]:
    students = {}
    canvas = {n: match for n in names if (match := _ANONYMOUS.match(n) or _CANVAS.match(n))}
    attachments = [match["attachment"] for match in canvas.values() if match["attachment"]]
    # Canvas never repeats an attachment's number. lab_1_2_x.ipynb and lab_1_2_y.ipynb do.
    if len(set(attachments)) > len(attachments) / 2 or not attachments:
        for name, match in canvas.items():
            routed = f"{match[0][:-1]}feedback.html" if match["attachment"] else ""
            user = "" if match.re is _ANONYMOUS else match["id"]
            label = f"{match['name']}_{match['id']}"
            students[name] = Student(label, "canvas", match["name"], user, routed)
    for name in names:
        if found := _MOODLE.match(name):
            label = f"{found['name']}_{found['id']}"
            routed = f"{label}_assignsubmission_file_/feedback.html"
            students[name] = Student(label, "moodle", found["name"], found["id"], routed)
    return students


def _holds_a_class(uploads: list[Upload], depth: int, is_alone: bool) -> bool:
    """Unpacking or zipping a class often puts one more folder around it."""
    entries = _entries(uploads, depth)
    named = set(_named_by_platform(list(entries)).values())
    if len(named) > 1 or any(student.platform == "moodle" for student in named):
        return True
    if not is_alone or not entries:
        return False
    if named and uploads[0].parts[depth - 1].lower().endswith(".zip"):
        return True
    works = [(upload, work) for upload in uploads for work in upload.works]
    if len({work.student.casefold() for _, work in works if work.student}) > 1:
        return True
    folders = defaultdict(set)
    for upload, work in works:
        if len(upload.parts) == depth + 1:
            return False
        folders[work.lesson.number].add(upload.parts[depth])
    only_entry = len(entries) == 1 and _holds_a_class(uploads, depth + 1, is_alone=True)
    return only_entry or any(len(names) > 1 for names in folders.values())
