"""Run `labkit grade`, and read what it wrote."""

import csv
import html
import json
import re

from tests.commands import run_here, run_labkit
from tests.submissions import write_folder
from tests.tools import need


def rows_of(file):
    with file.open(encoding="utf-8-sig", newline="") as sheet:
        return list(csv.DictReader(sheet))


def save_rows(file, rows, **dialect):
    with file.open("w", encoding="utf-8", newline="") as sheet:
        writer = csv.DictWriter(
            sheet, list(dict.fromkeys(k for row in rows for k in row)), **dialect
        )
        writer.writeheader()
        writer.writerows(rows)


def words_of(page):
    body = page.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"</?(code|b|a)\b[^>]*>|(<[^>]+>)", _gap, body)).split())


def _gap(tag):
    return " " if tag[2] else ""


class Graded:
    def __init__(self, path, out, *options, run=None, **variables):
        if "--no-sandbox" not in options:
            need("bubblewrap")
        result = (run or run_labkit)("grade", path, "--out", out, "--json", *options, **variables)
        assert result.returncode == 0, result.stderr
        self.out, self.summary = out, json.loads(result.stdout)
        self.rows, points = rows_of(out / "scores.csv"), rows_of(out / "points.csv")
        for row in (*self.rows, *points):
            row["student"] = re.sub(r"^'(?=[0-9])", "", row["student"])  # it guards 007 in Excel
        self.points = {row.pop("student"): row for row in points}

    def row(self, student):
        [row] = [row for row in self.rows if row["student"] == student]
        return row

    def score(self, student):
        return self.row(student)["score"], self.row(student)["max_score"]

    @property
    def scores(self):
        return [(row["student"], row["notebook"][:2], row["score"]) for row in self.rows]

    def lost(self, student):
        """The exercises that earned nothing."""
        return [name[9:] for name, points in self.points[student].items() if points == "0"]

    def feedback(self, student):
        return words_of(self.out / "feedback" / (re.sub(r"[^\w-]+", "_", student) + ".html"))

    @property
    def class_page(self):
        return words_of(self.out / "class.html")


def grade_notebooks(folder, notebooks, *options, course=""):
    """A class with a folder for each of `notebooks`, whose keys are the students."""
    files = {f"{student}/work.ipynb": notebook for student, notebook in notebooks.items()}
    (folder / "course.toml").write_text(f"version = 1\n{course}")
    path = write_folder(folder / "class", files)
    return Graded(path, folder / "grades", "--course", folder / "course.toml", *options)


def refusal(*arguments, status=2, **variables):
    result = run_labkit(*arguments, **variables) if variables else run_here(*arguments)
    assert (result.returncode, "Traceback" in result.stderr) == (status, False), result.stderr
    return result.stderr
