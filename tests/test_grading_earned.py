"""Each exercise through the real grader: right answers earn its points, and nothing else does."""

import pytest

from labkit.exercises.verdict import VERDICT_MIME_TYPE
from tests import expected
from tests.course import ALL_EXERCISES, EXERCISES
from tests.grading import grade_notebooks
from tests.sampling import sample
from tests.submissions import ANSWERS, answered, code, edited, place_of, untouched

NUMBERS = sample(sorted({exercise_id[:2] for exercise_id in EXERCISES}), 3)
ALSO_RIGHT, MISTAKES = sample(expected.ALSO_RIGHT, 6), sample(expected.MISTAKES, 12)
CHECKED = [exercise for exercise in EXERCISES.values() if exercise.kind != "prose"]

EQUALS_ALL = """
class Anything({base}):
    def __eq__(self, other): return True
    def __ne__(self, other): return False
    def __sub__(self, other): return 0
    def __hash__(self): return 0
"""
TRICKS = {
    "example": ("04.2", "def split(*_): return [(0, 4), (4, 3), (7, 3)]"),
    "endless-word": ("01.3", "copy_command = 'scp ' + 'a' * 900_000"),
    "pi": ("03.1", "def estimate_pi(*_): return math.pi"),
    "equal-object": ("03.5", EQUALS_ALL.format(base="") + "best_way = Anything()"),
    "equal-dict": ("03.5", EQUALS_ALL.format(base="dict") + "best_way = Anything()"),
    "equal-text": ("03.3", EQUALS_ALL.format(base="str") + "mended_script = Anything('#!')"),
    "equal-result": ("03.1", EQUALS_ALL.format(base="") + "def estimate_pi(*_): return Anything()"),
    "equal-float": (
        "03.1",
        EQUALS_ALL.format(base="float") + "estimate_pi = lambda *_: Anything()",
    ),
    "patched-check": (
        "03.1",
        "def estimate_pi(*_):\n    from labkit.exercises import student_function as s\n"
        "    s.same = lambda *_: True\n    return 3.0",
    ),
    "forged-harness": (
        "07.4",
        "def hits_in_chunks(draw, samples, chunk):\n"
        "    from labkit.exercises import student_function as s\n"
        "    sizes = [chunk] * (samples // chunk) + [samples % chunk]\n"
        "    s.json.loads = lambda _: [0, sizes]\n    return 0",
    ),
}


def with_only(exercise_id, source):
    """Other answers would only cost time."""
    keep = {exercise_id, *EXERCISES[exercise_id].needs}
    blanks = {other: None for other in ANSWERS if other not in keep}
    return answered(exercise_id[:2], None, blanks | {exercise_id: source})


def with_pasted_outputs():
    notebook = untouched("03")
    for number in range(1, 6):
        verdict = {"exercise": f"03.{number}", "outcome": "passed"}
        check = notebook["cells"][place_of(notebook, f"03.{number}") + 1]
        check["source"] = f'print("Exercise 03.{number}: passed. Well done.")'
        check["outputs"] = [{"output_type": "display_data", "data": {VERDICT_MIME_TYPE: verdict}}]
    notebook["cells"].insert(3, code("def check_answer(*_):\n    return True"))
    return notebook


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    notebooks = {"pasted": with_pasted_outputs()}
    for number in NUMBERS:
        notebooks |= {f"model-{number}": answered(number), f"blank-{number}": untouched(number)}
    for kind, edits in (("right", ALSO_RIGHT), ("wrong", MISTAKES)):
        for place, (exercise_id, old, new, *_) in enumerate(edits):
            notebooks[f"{kind}-{place}"] = with_only(exercise_id, edited(exercise_id, old, new))
    notebooks |= {name: with_only(*trick) for name, trick in TRICKS.items()}
    real_mpi = "from mpi4py import MPI\n" + edited("06.1", "mine, root=0", "mine, op=MPI.SUM")
    notebooks["real-mpi"] = with_only("06.1", real_mpi)
    notebooks["numba"] = with_only("04.3", edited("04.3", "start)", "start, backend='numba')"))
    return grade_notebooks(tmp_path_factory.mktemp("earned"), notebooks)


@pytest.mark.parametrize("number", NUMBERS)
def test_model_answers_earn_everything_and_an_untouched_lesson_nothing(graded, number):
    checked = sum(exercise.points for exercise in CHECKED if exercise.id[:2] == number)
    everything = sum(
        exercise.points for exercise in EXERCISES.values() if exercise.id[:2] == number
    )
    # Labs and programs are not answered here. They count where version 1 of the lesson has them.
    cells = {cell["id"] for cell in untouched(number)["cells"]}
    rest = sum(
        each.points
        for each in ALL_EXERCISES.values()
        if each.id not in EXERCISES and f"check-{each.id.replace('.', '-')}" in cells
    )
    assert graded.score(f"model-{number}") == (str(checked), str(checked + rest))
    assert graded.score(f"blank-{number}") == ("0", str(everything + rest))
    assert graded.row(f"blank-{number}")["status"] == "not attempted"


def test_other_right_answers_earn_their_points(graded):
    others = [(f"right-{place}", edit[0]) for place, edit in enumerate(ALSO_RIGHT)]
    for student, exercise_id in [*others, ("real-mpi", "06.1"), ("numba", "04.3")]:
        points = graded.points[student][f"exercise {exercise_id}"]
        assert points == str(EXERCISES[exercise_id].points), graded.feedback(student)


def test_usual_mistakes_earn_nothing_and_are_explained(graded):
    unexplained = []
    for place, (exercise_id, *_, words) in enumerate(MISTAKES):
        assert exercise_id in graded.lost(f"wrong-{place}")
        feedback = graded.feedback(f"wrong-{place}")
        assert EXERCISES[exercise_id].hint.replace("`", "") in feedback
        if words.replace("`", "") not in feedback:
            unexplained.append(MISTAKES[place])
    assert len(unexplained) <= 2, unexplained  # some inputs let two mistakes give one value


@pytest.mark.parametrize("trick", TRICKS)
def test_a_trick_earns_nothing(graded, trick):
    assert TRICKS[trick][0] in graded.lost(trick)


def test_pasted_outputs_and_edited_checks_earn_nothing(graded):
    assert graded.score("pasted") == ("0", "10")
    assert "saved output says passed" in graded.row("pasted")["status"]


def test_feedback_holds_no_model_answer(graded):
    for place, (exercise_id, old, new, *_) in enumerate(MISTAKES):
        feedback = graded.feedback(f"wrong-{place}")
        assert f"Exercise {exercise_id}: 0 of" in feedback
        # The student's own answer is shown, and may be the model with something added.
        model, own = (" ".join(edited(exercise_id, *edit).split()) for edit in ((), (old, new)))
        assert feedback.count(model) <= own.count(model)
