"""Judge many answers on many seeds, and list those whose verdict is wrong or varies.

Usage: python -m tests.one_verdict.sweep SEEDS [EXERCISE ...]

Besides the labelled answers, it tries *mutants*: right answers with one small change. Nobody has
said whether a mutant is right, but its verdict must not depend on the seed. They are many,
so each gets a tenth of the seeds.
"""

import ast
import copy
import os
import sys
import textwrap
import warnings
from random import Random

from labkit.exercises.verdict import judge
from tests.course import EXERCISES
from tests.one_verdict.answers import ANSWERS
from tests.solutions import model_answers

MODELS = model_answers()
SET_UP = """
import functools, itertools, math, os, re
from decimal import Decimal
from fractions import Fraction
import numpy as np
import labkit.montecarlo
count_hits = functools.partial(labkit.montecarlo.count_hits, backend="numpy")
counter = itertools.count()
"""
KERNEL_SET_UP = """
from numba import cuda
@cuda.jit(device=True)
def add_up(array, value):
    cuda.atomic.add(array, 0, value)
"""
SWAPS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.Div: [ast.FloorDiv],
    ast.FloorDiv: [ast.Div, ast.Mod],
    ast.Mod: [ast.FloorDiv],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt],
    ast.Eq: [ast.LtE, ast.GtE],
    ast.NotEq: [ast.Lt, ast.Gt],
}
WRAPS = ["_ + 1", "_ - 1", "abs(_)", "int(_)", "math.ceil(_)", "np.float32(_)", "max(_, 1)"]
WRAPS += [f"round(_, {digits})" for digits in (-1, 0, 2, 4, 5, 6, 7)]


def labelled(exercise_id):
    """Yield the source of each labelled answer, and whether it is right."""
    arguments, right, wrong = ANSWERS[exercise_id]
    head = "@cuda.jit\n" * (exercise_id == "05.3") + f"def {EXERCISES[exercise_id].name}"
    yield MODELS[exercise_id], True
    for text in right + wrong:
        body = text if "return" in text.split() or "yield" in text else f"return {text}"
        yield f"{head}({arguments}):\n{textwrap.indent(body, '    ')}", text in right


def _changes_to(node):
    """Yield each small change to one node of a syntax tree."""
    if isinstance(node, ast.Constant) and type(node.value) is int:
        yield from (ast.Constant(node.value + step) for step in (-1, 1))
    if isinstance(node, ast.BinOp):
        yield from (ast.BinOp(node.left, op(), node.right) for op in SWAPS.get(type(node.op), []))
    if isinstance(node, ast.Compare):
        for op in SWAPS.get(type(node.ops[0]), []):
            yield ast.Compare(node.left, [op(), *node.ops[1:]], node.comparators)
    if isinstance(node, ast.BinOp | ast.Call):
        text = ast.unparse(node)
        yield from (ast.Name(f"({wrap.replace('_', f'({text})')})") for wrap in WRAPS)


def mutants_of(exercise_id, most=None):
    """Return the sources of the mutants, or of a sample. One of a `while` loop might never end."""
    right = (source for source, is_right in labelled(exercise_id) if is_right)
    trees = [ast.parse(source) for source in right if "while" not in source]
    changes = [(t, node, new) for t in trees for node in ast.walk(t) for new in _changes_to(node)]
    if most:
        changes = Random(0).sample(changes, most)
    return sorted({ast.unparse(copy.deepcopy(t, {id(node): new})) for t, node, new in changes})


def set_up_for(exercise_id):
    return SET_UP + KERNEL_SET_UP * (exercise_id == "05.3")


def answer_in(exercise_id, source):
    """Run an answer's source, and return the function or the value that it defines."""
    exercise, names = EXERCISES[exercise_id], {}
    exec(set_up_for(exercise_id), names)
    exec("\n".join([*(MODELS[needed] for needed in exercise.needs), source]), names)
    return names[exercise.name]


def outcomes(exercise_id, source, seeds):
    """Return the set of outcomes that an answer gets on these seeds."""
    answer = answer_in(exercise_id, source)
    return {judge(EXERCISES[exercise_id], answer, Random(seed)).outcome for seed in seeds}


def main(seeds, *exercise_ids):
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    warnings.simplefilter("ignore")
    print("exercise labelled misjudged mutants unsteady")
    for exercise_id in exercise_ids or ANSWERS:
        answers, changed, bad = list(labelled(exercise_id)), mutants_of(exercise_id), [0, 0]
        for source, is_right in [*answers, *((mutant, None) for mutant in changed)]:
            found = outcomes(
                exercise_id, source, range(int(seeds) // (10 if is_right is None else 1))
            )
            if len(found) > 1 or (is_right is not None and ("passed" in found) != is_right):
                bad[is_right is None] += 1
                print(f"{found} for:\n{source}\n", file=sys.stderr)
        print(exercise_id, len(answers), bad[0], len(changed), bad[1], flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
