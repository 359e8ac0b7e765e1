"""The blank of an added exercise keeps its starter, and what a student types, as it is."""

from random import Random

from hypothesis import example, given
from hypothesis import strategies as st
from IPython.core.inputtransformer2 import TransformerManager

from labkit.exercises import OwnExercise
from labkit.exercises.verdict import judge

PIECES = ['"', '"""', "'", "'''", "\\", "\n", "\\n", " ", "echo", "$x", "é", "\t", "!ls", "%"]


def script(starter=""):
    return OwnExercise(
        id="03.a", name="x", kind="script", points=1, question="?", check=print, starter=starter
    )


def value_of(cell):
    names = {}
    exec(TransformerManager().transform_cell(cell), names)
    return names["x"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
@example("srun \\")
@example('\'\'\' \\""" "" \\\\"""""')
def test_any_starter_survives_and_is_not_taken_for_an_answer(starter):
    exercise = script(starter)
    value = value_of(exercise.blank())
    assert value.strip() == (starter.strip() or "...")
    assert judge(exercise.exercise(), value, Random(0)).outcome == "not yet"


def test_backslashes_that_a_student_types_are_kept():
    typed = "printf 'a\\tb\\n' \\\n  | sed 's/\\(a\\)/\\1/'"
    assert value_of(script().blank().replace("...", typed)).strip() == typed
