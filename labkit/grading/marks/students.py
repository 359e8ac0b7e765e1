"""Work out whose each upload is, from the names of its file and of the folders around it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from labkit.grading.run.uploads import Upload
from labkit.model.seeds import seed_for

_NUMBER = "[1-9][0-9]*"  # never 03, which is a lesson in the student's own file name
_MOODLE = re.compile(r"(?s)(?P<name>.*?)_(?P<id>[0-9]+)_assignsubmission_")
_TEAM_NUMBER = r"_[0-9]{1,2}(?=(?:_[1-9][0-9]{2,}){2}_)"  # the 2 in team_2_1234_56789_
_CANVAS = re.compile(
    rf"(?s)(?P<name>\S*?(?:{_TEAM_NUMBER})?)_(?P<late>LATE_|late_)?(?P<id>{_NUMBER})_"
    rf"(?:(?P<attachment>{_NUMBER})_.|(?:text|link)\.html$)"
)
_ANONYMOUS = re.compile(
    rf"(?s)(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]{{5}})_(?P<attachment>{_NUMBER})_."
)
_INSTRUCTORS_OWN = re.compile(r"(?i)(\.(csv|md|ods|toml|txt|xlsx?|ya?ml)|-checkpoint\.ipynb)$")

Platform = Literal["canvas", "moodle", ""]
Entries = dict[str, list[Upload]]  # the uploads under each name in one folder


@dataclass(frozen=True)
class Student:
    """One student, known by their label. The other fields come from Canvas or Moodle."""

    label: str  # the `student` column of every sheet
    platform: Platform = ""
    name: str = field(default="", compare=False)  # their name on the platform
    id: str = field(default="", compare=False)
    feedback_name: str = field(default="", compare=False)  # the name that routes feedback to them


def by_student(uploads: list[Upload], from_zip: bool) -> dict[Student, list[Upload]]:
    """Group the uploads by student, in the order of the students' labels."""
    found: dict[Student, list[Upload]] = defaultdict(list)
    for student, upload in _owners(uploads, 0, from_zip):
        found[student].append(upload)
    return dict(sorted(found.items(), key=lambda item: (item[0].label.casefold(), item[0].label)))


def is_late(upload: Upload) -> bool:
    """Say whether Canvas marked an upload as late in its name."""
    matches = (_ANONYMOUS.match(name) or _CANVAS.match(name) for name in upload.parts)
    return any(match and match["late"] for match in matches)


def _owners(uploads: list[Upload], depth: int, in_zip: bool) -> Iterator[tuple[Student, Upload]]:
    """Yield each upload with its student.

    Each file or folder at this depth belongs to one student, unless it contains a whole class. Then
    the search goes on inside it.
    """
    entries = _entries(uploads, depth)
    named = _named_by_platform(entries)
    # A worksheet or a note beside the submissions belongs to no student.
    theirs = {
        name: inside
        for name, inside in entries.items()
        if name in named or any(_could_be_handed_in(upload, depth) for upload in inside)
    }
    for name, inside in theirs.items():
        is_zip = name.lower().endswith(".zip")
        is_all = len(theirs) == 1 or (is_zip and name.startswith("submissions"))  # Canvas's name
        if name not in named and _holds_a_class(inside, depth + 1, is_all, in_zip or is_zip):
            yield from _owners(inside, depth + 1, in_zip or is_zip)
        else:
            is_file = len(inside[0].parts) == depth + 1 or is_zip
            student = named.get(name) or Student((_stem(name) if is_file else name).strip() or "?")
            yield from ((student, upload) for upload in inside)


def _entries(uploads: list[Upload], depth: int) -> Entries:
    entries = defaultdict(list)
    for upload in uploads:
        if len(upload.parts) > depth:
            entries[upload.parts[depth]].append(upload)
    return entries


def _could_be_handed_in(upload: Upload, depth: int) -> bool:
    in_a_folder = len(upload.parts) > depth + 1
    return bool(upload.works) or in_a_folder or not _INSTRUCTORS_OWN.search(upload.parts[-1])


def _stem(name: str) -> str:
    return re.sub(r"(?i)(\.ipynb|\.tar)?\.[a-z0-9]?[a-z][a-z0-9]{0,3}$", "", name) or name


def _is_canvas(matches: list[re.Match[str]], entries: Entries) -> bool:
    """Say whether names that match Canvas's pattern really come from Canvas.

    Names such as hw_2026_101_a.ipynb match by chance, and must not be merged into one student.
    """
    files = [match for match in matches if match["attachment"]]
    users = {match["id"]: match["name"] for match in matches}
    originals = defaultdict(set)  # by lesson. Canvas adds -1 to a name that is uploaded again.
    for match in files:
        original = re.sub(r"-[0-9]+\.", ".", match.string[match.end() - 1 :])
        for work in (work for upload in entries[match.string] for work in upload.works):
            originals[work.lesson.number].add(original)
    return (
        all(users[match["id"]] == match["name"] for match in matches)
        and (not files or len({match["attachment"] for match in files}) > len(files) / 2)
        and (len(users) > 1 or all(len(names) == 1 for names in originals.values()))
    )


def _named_by_platform(entries: Entries) -> dict[str, Student]:
    students = {}
    canvas = {n: match for n in entries if (match := _ANONYMOUS.match(n) or _CANVAS.match(n))}
    if _is_canvas(list(canvas.values()), entries):
        for name, match in canvas.items():
            routed = f"{match[0][:-1]}feedback.html" if match["attachment"] else ""
            user = "" if match.re is _ANONYMOUS else match["id"]
            label = f"{match['name']}_{match['id']}"
            students[name] = Student(label, "canvas", match["name"], user, routed)
    for name in entries:
        if found := _MOODLE.match(name):
            label = f"{found['name']}_{found['id']}"
            routed = f"{label}_assignsubmission_file_/feedback.html"
            students[name] = Student(label, "moodle", found["name"], found["id"], routed)
    return students


def _holds_a_class(uploads: list[Upload], depth: int, is_all: bool, in_zip: bool) -> bool:
    """Say whether a folder contains several students' work, rather than one student's.

    Unpacking, zipping or sorting a class often puts extra folders around it. `is_all` means that
    this folder is all that was submitted.
    """
    entries = _entries(uploads, depth)
    named = _named_by_platform(entries)
    if any(student.platform == "moodle" for student in named.values()):
        return True
    # A student's own files may look like Canvas's: run_1_100_x.out, or lab_1_2_mine.ipynb.
    notebooks = [name for name, inside in entries.items() if any(each.works for each in inside)]
    from_canvas = [named[name] for name in notebooks if name in named]
    is_download = len(from_canvas) > len(notebooks) / 2
    if is_download and len({each.name if each.id else each.label for each in from_canvas}) > 1:
        return True
    names, holders = defaultdict(set), defaultdict(set)  # each by lesson
    for name, inside in entries.items():
        for work in (work for upload in inside for work in upload.works):
            names[work.lesson.number].add(seed_for(work.student) if work.student else None)
            holders[work.lesson.number].add(name)
    most_names = max((len(each - {None}) for each in names.values()), default=0)
    if not is_all or not entries:
        return most_names > 2  # with two, it may be a student who also sent a friend's notebook
    only_folders = all(len(upload.parts) > depth + 1 for upload in uploads if upload.works)
    return (
        most_names > 1
        or (in_zip and is_download)
        or ((in_zip or only_folders) and any(len(each) > 1 for each in holders.values()))
        or (len(entries) == 1 and _holds_a_class(uploads, depth + 1, is_all, in_zip))
    )


def absent_student(label: str, others: Iterable[Student]) -> Student:
    """Make a `Student` for a name in marks.csv under which nothing was submitted.

    If the class came from a platform and the name ends in `_` and a number, that is their id there.
    """
    name, _, number = label.rpartition("_")
    platform: Platform = next((each.platform for each in others if each.id), "")
    return (
        Student(label, platform, name, number)
        if platform and number.isdecimal()
        else Student(label)
    )
