"""Accidents cost nothing, and an answer that goes wrong costs only itself."""

import json
from random import Random

import pytest

from tests.accidents import TO_ANSWERS, TO_CELLS, TO_FILES
from tests.grading import grade_notebooks, rows_of
from tests.sampling import sample
from tests.submissions import answered, as_bytes, code, edited, markdown, place_of

OTHERS = {"02.1": None, "02.3": None}  # left blank, to save time
MIXTURES = [f"mixture-{seed}" for seed in range(6)]


def after_accident(name):
    notebook = answered("03", name)
    if name in TO_FILES:
        return TO_FILES[name](notebook)
    if name in MIXTURES:
        chance = Random(name)
        chance.choice([*TO_ANSWERS.values()])(notebook)
        for accident in chance.sample([*TO_CELLS.values()], 4):
            accident(notebook)
        return chance.choice([*TO_FILES.values()][:3])(notebook)
    (TO_CELLS | TO_ANSWERS)[name](notebook)
    return notebook


ACCIDENTS = sample([*TO_CELLS, *TO_ANSWERS, *TO_FILES, *MIXTURES], 8)
WHOLE = as_bytes(answered("03"))
UNREADABLE = {
    "cut-off": (WHOLE[:-500], "cut off"),
    "empty": (b"", "empty"),
    "web-page": (b"<!doctype html><title>Sign in</title>", "not a notebook"),
    "binary": (b"\x89PNG\r\n\xff", "not UTF-8"),
    "conflict": (WHOLE.replace(b'"cells": [', b'"cells": [\n<<<<<<< HEAD'), "damaged at line 3"),
    "a-list": (b"[1, 2]", "no cells"),
    "odd-cells": (b'{"cells": [1, {"source": {"a": 1}, "outputs": 2}]}', "no exercise"),
    "deep": (b'{"cells":' + b"[" * 10**5, "not a notebook"),
    "too-many-cells": (json.dumps({"cells": [code("1")] * 5001}).encode(), "over 5,000 cells"),
    "another-course": (as_bytes({"cells": [code("print(1)")]}), "no exercise of this course"),
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    notebooks = {name: after_accident(name) for name in ACCIDENTS}
    notebooks |= {f"bad-{name}": content for name, (content, _) in UNREADABLE.items()}
    return grade_notebooks(tmp_path_factory.mktemp("accidents"), notebooks)


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_right_answers_keep_full_marks(graded, accident):
    row = graded.row(accident)
    assert list(row.values())[1:] == ["03_sequential", "10", "10", "graded"], graded.lost(accident)


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_has_a_reason_and_no_score(graded, name):
    row = graded.row(f"bad-{name}")
    assert (row["notebook"], row["score"], row["max_score"]) == ("", "", "")
    assert row["status"].startswith("unreadable: work.ipynb")
    assert UNREADABLE[name][1] in row["status"]
    assert UNREADABLE[name][1] in graded.feedback(f"bad-{name}")


# What `split` does in place of answering, and what the student is told.
FAULTS = {
    "loops": ("while True: pass", "still computing after 1 seconds"),
    "prints": ("while True: print('x' * 1000)", "still computing"),
    "sleeps": ("import time; time.sleep(999)", "had not finished after 3 seconds"),
    "asks": ("input()", "EOFError"),
    "crashes": ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
    "ends": ("import os; os._exit(0)", "ended Python"),
    "exits": ("exit()", "SystemExit"),
    "interrupts": ("raise KeyboardInterrupt", "Interrupt"),
    "recurses": ("return split(samples, parts)", "RecursionError"),
    "eats-memory": ("return bytearray(3 * 2**30)", "MemoryError"),
    "spoils": ("import builtins; builtins.int = None; raise ValueError", "ValueError"),
    "gives-much": ("return 'x' * 2**21", "over 1 MiB"),
    "is-misspelt": ("retrun samples", "SyntaxError in line 3"),
}


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    notebooks = {
        name: answered("04", name, {"04.2": f"def split(samples, parts):\n    {body}"})
        for name, (body, _) in FAULTS.items()
    }
    folder = tmp_path_factory.mktemp("faults")
    return grade_notebooks(folder, notebooks, "--workers", "2", course="seconds = 1")


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.slow
def test_a_fault_loses_its_exercise_and_the_one_that_needs_it(faulty, fault):
    assert faulty.lost(fault) == ["04.2", "04.3"]
    assert faulty.score(fault) == ("5", "10")
    assert FAULTS[fault][1] in faulty.feedback(fault)


@pytest.mark.slow
def test_crashes_and_limits_are_shown_to_the_instructor(faulty):
    to_look_at = {row["student"] for row in faulty.rows if row["status"].startswith("look: 04.2")}
    assert {"loops", "sleeps", "crashes", "ends", "is-misspelt"} <= to_look_at
    assert "recurses" not in to_look_at


@pytest.mark.slow
def test_written_answers_reach_the_marker_however_they_are_written(tmp_path):
    words = "The workers share two CPUs"
    ways = {
        "short": 'sixty_four_workers = "Two."',
        "quotes": f'sixty_four_workers = """{words}, "so""""',
        "no-quotes": f"sixty_four_workers = {words}",
        "comment": f'sixty_four_workers = """\n...\n"""\n# {words}',
        "no-name": words,
        "two-texts": f'sixty_four_workers = "First."\n"{words}"',
        "by-name": f'text = "{words}"\nsixty_four_workers = text',
        "see-below": 'sixty_four_workers = "See below."',
        "to-do": 'sixty_four_workers = "To do"',
        **dict.fromkeys(["blank", "below", "heading", "above", "comment-cell", "in-question"]),
    }
    notebooks = {name: answered("02", name, OTHERS | {"02.4": text}) for name, text in ways.items()}
    place = place_of(answered("02"), "02.4")
    for name, offset, cell in [
        ("below", 1, markdown(words)),
        ("see-below", 1, markdown(words)),
        ("heading", 2, markdown(f"### My answer\n{words}")),
        ("above", 0, markdown(words)),
        ("comment-cell", 1, code(f"# {words}")),
        ("to-do", 1, code(f'sixty_four_workers = "{words}"')),
        ("blank", 1, code("while True: print(1, 2, x)")),
    ]:
        notebooks[name]["cells"].insert(place + offset, cell)
    notebooks["in-question"]["cells"][place - 1]["source"] += f"\n\n**Answer:** {words}"
    graded = grade_notebooks(tmp_path, notebooks)
    written = {row["student"]: row["answer"] for row in rows_of(graded.out / "marks.csv")}
    assert (written.pop("short"), written["below"]) == ("Two.", words)
    assert written.keys() == ways.keys() - {"blank", "short"}
    assert [name for name, text in written.items() if text.count(words) != 1] == []
    assert (graded.score("comment"), graded.score("blank")) == (("3", "7"), ("3", "9"))


@pytest.mark.slow
def test_lost_marks_that_a_person_should_see(tmp_path):
    last_is_wrong = answered("02")
    last_is_wrong["cells"].append(code("# exercise 02.3\n" + edited("02.3", "[1]", "[3]")))
    deleted = answered("02")
    del deleted["cells"][place_of(deleted, "02.3")]
    notebooks = {
        "2 versions": last_is_wrong,
        "missing": deleted,
        "does not define": answered("02", None, {"02.3": edited("02.3", "idle_cpus", "idle")}),
        "ModuleNotFoundError": answered(
            "02", None, {"02.3": "import absent\n" + edited("02.3", "sum", "absent.sum")}
        ),
    }
    graded = grade_notebooks(tmp_path, notebooks)
    for why in notebooks:
        assert graded.lost(why) == ["02.3"]
        assert graded.row(why)["status"].startswith("look: 02.3")
        assert why in graded.row(why)["status"]
