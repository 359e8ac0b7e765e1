"""A made-up class, as Canvas would zip it. `make sample` runs this file.

Usage: python -m tests.sample_class FILE.zip [STUDENTS [LESSON]]
"""

import sys
from pathlib import Path
from random import Random

from tests.expected import ALSO_RIGHT, MISTAKES
from tests.submissions import ANSWERS, answered, as_bytes, code, edited, place_of, write_zip

# Cells that students add beside their answers. They change no mark, but they make work.
SCRATCH = {
    "03.1": ["estimate_pi(xs, ys)", "mine = estimate_pi([0.1, 0.9], [0.2, 0.9])\nprint(mine)"],
    "03.2": ["for error in (0.1, 0.01):\n    print(samples_needed(error))", "math.ceil?"],
    "03.3": ["print(mended_script)", "!squeue --me", "%%site\ncat by_hand.out"],
    "03.4": ["x, y = np.random.random((2, 1000))\n%timeit hits_with_numpy(x, y)", "import numpy"],
    "03.5": ["best_way"],
}


def one_student(lesson, name, chance):
    """Mostly right, with some of the usual mistakes and some gaps."""
    changed = {}
    for exercise_id in (each for each in ANSWERS if each.startswith(lesson)):
        wrong = [edit[:3] for edit in MISTAKES if edit[0] == exercise_id]
        other = [edit for edit in ALSO_RIGHT if edit[0] == exercise_id]
        luck = chance.random()
        if luck < 0.06:
            changed[exercise_id] = None
        elif luck < 0.5 and (edits := wrong if luck < 0.3 else other):
            changed[exercise_id] = edited(*chance.choice(edits))
    notebook, habits = answered(lesson, name, changed), Random(name)
    for exercise_id, cells in SCRATCH.items():
        if exercise_id.startswith(lesson) and habits.random() < 0.4:
            place = place_of(notebook, exercise_id) + 1
            notebook["cells"].insert(place, code(habits.choice(cells)))
    return notebook


def sample_class(students, lesson):
    chance, files = Random(1), {}
    for number in range(1, students + 1):
        name = f"student{number:02}"
        notebook = one_student(lesson, "student02" if number == 3 else name, chance)
        if number == 4:
            notebook["cells"].insert(5, code("while True:\n    answer = input()"))
        content = as_bytes(notebook)
        files[f"{name}_{1000 + number}_{50000 + number}_lesson.ipynb"] = (
            content[:9000] if number == 5 else content
        )
    files["student01_1001_59999_lesson-1.ipynb"] = answered(lesson, "student01")
    return files


def main(file, students="12", lesson="04"):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    write_zip(file, sample_class(int(students), lesson))
    print(f"Made up {students} students' uploads of lesson {lesson}, in {file}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
