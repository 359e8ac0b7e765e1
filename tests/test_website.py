"""The website of an instructor's course: what it shows, and what it must not.

A sample is built here. LABKIT_TEST_WEBSITE names a folder that `make site` has built from all of
labkit's lessons, which is then searched too.
"""

import getpass
import html
import os
import re
import socket
import sys
import tempfile
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from labkit.course.handout import students_files
from labkit.course.loading import load_course
from labkit.course.model_answers import read_model_answers
from labkit.course.scaffolding import start_course
from labkit.files.folders import labkit_home
from labkit.website.sphinx_sources import write_sources
from tests import course
from tests.commands import ROOT, run_labkit

TITLE = 'Zoë\'s "HPC" <b>101</b> *now*'
FULL = os.environ.get("LABKIT_TEST_WEBSITE")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    start_course(folder := tmp_path_factory.mktemp("website") / "náš kurz")
    file = folder / "course.toml"
    text = re.sub(
        r"lessons = .*", 'lessons = ["01", "02", "20_heat.ipynb"]', file.read_text(), count=1
    )
    text = text.replace('after = ["06"]', 'after = ["02"]')
    file.write_text(re.sub(r'drop = .*|"03\.1" = 3', "", text))
    return file


@pytest.fixture(scope="module")
def built(example, practice_cluster):
    out = example.parent / "site"
    ended = run_labkit("website", "--quick", "--course", example, "--out", out, "--title", TITLE)
    assert (ended.returncode, ended.stderr) == (0, ""), ended.stdout
    return out


def squeezed(text):
    return "".join(text.split())


def text_in(folder):
    """All that a folder's files say, both with their tags and as a reader sees them."""
    files = (file for file in sorted(folder.rglob("*")) if file.is_file())
    raw = "\n".join(file.read_bytes().decode(errors="ignore") for file in files)
    return raw + html.unescape(re.sub(r"<[^<>]*>", "", raw))


def secrets_of(taught, answers):
    """Each rubric's lines, and the long lines of each answer that its lesson lacks."""
    given = (each for each in students_files(taught).items() if not each[0].startswith("checks/"))
    public = "".join(
        squeezed((each if isinstance(each, bytes) else each.read_bytes()).decode(errors="ignore"))
        for _, each in given
    ).replace("\\", "")
    rubrics = [text for lesson in taught.lessons.values() for text in lesson.rubrics.values()]
    lines = {squeezed(line) for text in [*rubrics, *answers] for line in text.splitlines()}
    return {line for line in lines if len(line) > 45 and line.replace("\\", "") not in public}


def names_in(folder):
    """This computer's paths and names, where they appear. The manual speaks of root on purpose."""
    text = text_in(folder)
    paths = [ROOT, sys.prefix, labkit_home(), Path.home(), f"{tempfile.gettempdir()}/tmp"]
    found = [str(path) for path in paths if re.search(rf"(?<![\w.]){re.escape(str(path))}", text)]
    lessons = "".join(page.read_text() for page in folder.glob("[0-9]*.html"))
    cells = BeautifulSoup(lessons, "html.parser").select(".cell_output")
    outputs = " ".join(cell.get_text() for cell in cells)
    names = {getpass.getuser(), socket.gethostname()} - {"student", "laptop", "localhost"}
    return found + [n for n in names if re.search(rf"(?<![\w/-]){re.escape(n)}(?![\w=-])", outputs)]


@pytest.mark.needs("Chromium", "bubblewrap", "ssh")
class TestTheExampleCourse:
    def test_it_has_no_answer_rubric_or_secret_test(self, example, built):
        taught = load_course(example)
        hidden = (example.parent / "hidden_tests.py").read_text().partition("EXERCISES")[0]
        secrets = secrets_of(taught, [*read_model_answers(taught).values(), hidden])
        text = squeezed(text_in(built))
        assert len(secrets) > 10
        assert [line for line in secrets if line in text] == []
        assert not list(built.rglob("*.py")) and not list(built.rglob("*.toml"))

    def test_it_has_no_path_or_name_of_this_computer(self, built, tmp_path):
        assert names_in(built) == []
        assert "/home/student/my-lessons" in (built / "02_hardware.html").read_text()
        leaks = [sys.prefix, *{getpass.getuser()} - {"student"}]
        (tmp_path / "01.html").write_text(f'<div class="cell_output">{" ".join(leaks)}</div>')
        assert set(leaks) <= set(names_in(tmp_path))

    def test_it_follows_the_course_file(self, built):
        pages = sorted(page.name[:2] for page in built.glob("[0-9]*.html"))
        assert pages == ["00", "01", "02", "20"]
        for page in built.rglob("*.html"):
            for target in re.findall(r'(?:href|src)="(?!\w+:)([^"#?]+)', page.read_text()):
                assert (page.parent / target).exists(), (page.name, target)

    def test_a_reader_on_a_phone(self, built, browser):
        page = browser.new_page(viewport={"width": 375, "height": 700})
        page.route(re.compile("^http"), lambda request: request.abort())
        for file in [*built.glob("*.html"), built / "manual/command-line.html"]:
            page.goto(file.as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= 375, file.name
        page.goto((built / "index.html").as_uri())
        expect(page.locator("article h1")).to_contain_text(TITLE)
        page.goto(f"{(built / 'search.html').as_uri()}?q=sockets")
        page.locator("#search-results").get_by_text("What is in a cluster?").first.click()
        expect(page.get_by_text("Submitted batch job").first).to_be_visible()
        for words, count in (("A node with two", 1), ("The figure shows", 1), ("'s widget", 2)):
            expect(pictures := page.get_by_alt_text(words)).to_have_count(count)
            assert pictures.first.evaluate("picture => picture.naturalHeight") > 100


@pytest.mark.slow
def test_no_page_of_labkits_own_course_is_made_from_an_answer_or_the_teaching_notes(tmp_path):
    files = students_files(course.COURSE)
    (sources := tmp_path / "sources").mkdir()
    lessons = {name: tmp_path / name for name in files if name.endswith(".ipynb")}
    for name, file in lessons.items():
        file.write_bytes(files[name])
    write_sources(sources, lessons, "A course")
    (sources / "conf.py").unlink()  # Sphinx's settings hold a path, but are not published
    notes = (ROOT / "docs/teaching/notes.md").read_text(encoding="utf-8")
    secrets = secrets_of(course.COURSE, [*course.ANSWERS.values(), notes])
    assert len(secrets) > 100
    for folder in (sources, *([Path(FULL)] if FULL else [])):
        text = squeezed(text_in(folder))
        assert [line for line in secrets if line in text] == []
        assert names_in(folder) == []


def test_a_folder_of_somebody_elses_is_not_replaced(folder):
    (folder / "notes.txt").write_text("mine")
    ended = run_labkit("website", "--out", folder)
    assert (ended.returncode, "Choose a new folder" in ended.stderr) == (2, True)
    assert (folder / "notes.txt").read_text() == "mine"
