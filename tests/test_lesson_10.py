"""Lesson 10 also runs on a PBS site."""

from pathlib import Path

import pytest

import labkit
from tests import course
from tests.recordings import PBS
from tests.submissions import untouched, write_folder


@pytest.mark.slow
def test_on_a_pbs_site_the_lesson_submits_the_students_script(
    server,
    folder,
    tmp_path,
    monkeypatch,
):
    """PBS's replies are recordings, and its stand-in runs each script with plain bash."""
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("SCRATCHDIR", str(tmp_path / "scratch"))
    server.play({"qsub": PBS["qsub_good"] | {"log": "any.log"}})
    server.knows("qstat_x_finished_0")
    lesson = write_folder(tmp_path, {"10.ipynb": untouched("10")}) / "10.ipynb"  # without its lab
    notebook = course.run_lesson(lesson, tmp_path / "ran.ipynb", folder, answered=True, quick=True)
    assert course.faults(lesson, notebook) == ["exercise 10.7 is never checked"]
    assert [line for line in server.asked if line.endswith(".sh")][-1] == (
        f"qsub -q {labkit.connect().partition('cpu')} my_pbs.sh"
    )
    assert "Counted 78" in Path("any.log").read_text()
    assert not any((tmp_path / "scratch").iterdir())
