"""The marking view reads and writes marks.csv."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from labkit.grading.marking_view import MarkingView
from labkit.grading.marks.marks_sheet import alone_in
from tests.grading import refusal, rows_of, save_rows
from tests.jupyterlab import jupyterlab, run_all_cells
from tests.submissions import answered, write_folder

WRITTEN = {
    "ana": "lscpu shows the whole node. The job has two CPUs, so the workers take turns.",
    "ben": "It says 64 because the node has 64. It will be 32 times faster.",
    "cai": "<img src=x onerror=alert(1)> costs $SLURM_CPUS and $HOME",
}


@pytest.fixture
def grades(tmp_path, grade_here):
    blanks = dict.fromkeys(["02.1", "02.2", "02.3"])
    files = {
        f"{name}.ipynb": answered("02", name, blanks | {"02.4": f"sixty_four_workers = {text!r}"})
        for name, text in WRITTEN.items()
    }
    return grade_here(write_folder(tmp_path / "class", files)).out


def entered(grades):
    return [(row["points"], row["comment"]) for row in rows_of(grades / "marks.csv")]


def test_keys_give_marks_and_comments(grades, grade_here, tmp_path):
    view = MarkingView(grades / "marks.csv")
    assert "describes the whole node" in view.task.value and "A friend" in view.task.value
    view.comment.value = "Say why."
    view.typed.value = "1.a0"  # several keys can arrive together
    assert entered(grades) == [("1.5", "Say why."), ("0", "Say why."), ("", "")]
    assert "&lt;img" in view.answer.value and "2 of 3" in view.count.value
    view.typed.value += "7"
    assert "Not saved: 7 is more than the 2 possible" in view.message.value
    view.typed.value = view.typed.value[:-1]  # Backspace
    view.typed.value += "a"
    view.points.value = "0,25"
    assert entered(grades) == [("1.5", "Say why."), ("0.25", ""), ("", "")]
    assert len(list((grades / "earlier-marks").iterdir())) == 1
    assert "cai" in MarkingView(grades / "marks.csv").answer.value
    graded = grade_here(tmp_path / "class")
    assert graded.score("ana")[0] == "1.5"
    assert "lscpu reports 64 CPUs" in graded.feedback("ana")
    assert "describes the whole node" not in graded.feedback("ana")


def test_what_was_entered_elsewhere_meanwhile_is_kept(grades):
    view, rows = MarkingView(grades / "marks.csv"), rows_of(grades / "marks.csv")
    rows[1]["points"], rows[2]["answer id"] = "0,5", "v1-other"
    save_rows(grades / "marks.csv", rows, delimiter=";")
    with alone_in(grades):
        view.typed.value = "1"
    assert "Another run" in view.message.value
    view.typed.value += "2"
    text = (grades / "marks.csv").read_text()
    assert (text.count(";2;2;"), text.count(";0,5;2;"), "cai" in view.answer.value) == (1, 1, True)


def test_with_nothing_to_mark_the_terminal_says_so(folder):
    assert "Grade the class first" in refusal("mark")
    assert not any(folder.iterdir())


def test_marking_in_jupyterlab(browser, grades, tmp_path):
    """The manual's picture is taken here. Students see it, so its rubric gives nothing away."""
    rubric = (
        "1 point: it says where the 64 comes from.\\n1 point: it says what becomes of the speed."
    )
    (own := tmp_path / "own.toml").write_text(f'version = 1\n[rubrics]\n"02.4" = "{rubric}"\n')
    with jupyterlab(
        browser, tmp_path, "mark", "--out", grades, "--course", own, height=720
    ) as page:
        run_all_cells(page)
        page.get_by_label("Comment").fill("Say what happens to the speed.")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Keys")).to_be_focused()
        page.keyboard.type("2")
        expect(page.get_by_text("32 times faster")).to_be_visible()
        page.get_by_label("Comment").fill("Read section 2 again.")
        page.keyboard.press("Enter")
        expect(page.get_by_text("☑ Read section")).to_be_in_viewport()
        if picture := os.environ.get("LABKIT_TEST_PICTURE"):
            page.locator(".jp-OutputArea-output").screenshot(path=Path(picture))
        page.keyboard.type("1.")
        expect(page.get_by_text(WRITTEN["cai"])).to_be_visible()
        page.keyboard.type("a0")
        expect(page.get_by_text("All are marked")).to_be_visible()
    assert [points for points, _ in entered(grades)] == ["2", "1.5", "0"]
    assert entered(grades)[2][1] == "Say what happens to the speed."
