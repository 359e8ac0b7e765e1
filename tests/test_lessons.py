"""The shape of the lessons, and the programs in them."""

import ast
import itertools
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import pytest

from labkit.course.as_taught import start_page_of
from labkit.course.pictures import installed_pictures
from tests import course
from tests.course import ALL_EXERCISES
from tests.lessons import each_lesson, source_files
from tests.solutions import MARKER


@pytest.mark.environment
def test_make_courses_program_builds_one_lesson(practice_cluster, folder):
    root = str(Path(__file__).parent.parent)
    command = [sys.executable, "-m", "tests.course", "5"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": root})
    assert [file.name for file in (folder / "build/course").iterdir()] == ["05_gpu.ipynb"]


@each_lesson
def test_the_shape_of_a_lesson(lesson):
    notebook = nbformat.read(lesson, as_version=4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in code) == 1
    assert not any(cell.outputs or re.search(r"(?m)^\s*!", cell.source) for cell in code)
    answers = {marker[1]: cell for cell in code if (marker := MARKER.match(cell.source))}
    assert list(answers) == [e for e in course.exercises_of(lesson) if e not in course.PROGRAMS]
    for exercise_id, cell in answers.items():
        assert cell.id == f"exercise-{exercise_id.replace('.', '-')}"
        exercise = ALL_EXERCISES[exercise_id]
        # Before a lab's check, the student sends the script and submits it.
        later, answer = (3, "lab.record()") if exercise.kind == "lab" else (1, exercise.name)
        assert code[code.index(cell) + later].source == f'check_answer("{exercise_id}", {answer})'
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert re.findall(r"### Exercise (\S+)", prose) == course.exercises_of(lesson)
    assert all((lesson.parent / link).exists() for link in re.findall(r"\((\S+\.ipynb)\)", prose))


@each_lesson
def test_each_figure_is_described_in_words(lesson):
    cells = course.read(lesson).cells
    for cell, after in itertools.pairwise(cells):
        if cell.cell_type == "code" and "plt.show()" in cell.source:
            assert after.source.startswith("**The figure shows**"), cell.id


@each_lesson
def test_each_lesson_has_a_picture_and_from_03_on_an_sbatch_to_type(lesson):
    cells, number = course.read(lesson).cells, lesson.name[:2]
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    shown = {name: words for words, name in re.findall(r"!\[(.*?)\]\((.*?)\)", prose)}
    assert shown.keys() == {name for name in installed_pictures() if f"/{number}-" in name}
    assert bool(shown) == (number != "00")
    for name, words in shown.items():
        assert len(words.split()) > 10, f"{name} needs alternative text"
        panel = ElementTree.parse(lesson.parent / name).find("{*}rect").attrib
        assert (panel["width"], panel["fill"]) == ("640", "#fafaf7")  # opaque, for a dark theme
    assert number < "03" or re.search(r"(your|the job with) `sbatch", prose)


@each_lesson
def test_no_model_answers_last_line_is_printed_in_its_lesson(lesson):
    text = "".join("".join(cell.source.split()) for cell in course.read(lesson).cells)
    for key in course.exercises_of(lesson):
        if ALL_EXERCISES[key].kind in ("function", "program") and key != "14.1":
            last = course.ANSWERS[key].strip().splitlines()[-1].replace("return ", "")
            assert len(last) < 30 or "".join(last.split()) not in text, key


def test_the_start_page_gives_each_lessons_own_time():
    page = course.read(course.LESSONS[0]).cells[-2].source
    assert page == start_page_of(course.COURSE)["cells"][-2]["source"]
    for lesson in course.LESSONS[1:]:
        minutes = re.search(r"about (\d+) minutes", course.read(lesson).cells[0].source)[1]
        assert re.search(rf"\({lesson.name}\) \|.*\| {minutes} min \|", page), lesson.name


def test_the_programs_in_the_lessons_pass_ruff(tmp_path):
    for lesson in course.LESSONS:
        for name, text in source_files(nbformat.read(lesson, as_version=4)).items():
            (tmp_path / name).write_text(text)
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=E,F,B"]
    result = subprocess.run(
        [*command, "--line-length=100", tmp_path], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, ""), result.stdout


@pytest.mark.needs("g++")
def test_the_logic_of_the_cuda_c_kernel_on_the_cpu(tmp_path):
    """With no GPU, compile it as C++ and run its threads one after another."""
    program = source_files(nbformat.read(course.LESSONS[5], as_version=4))["pi_cupy.py"]
    kernel = next(n.value.value for n in ast.parse(program).body if isinstance(n, ast.Assign))
    (tmp_path / "kernel.cpp").write_text(
        "#include <cstdio>\n#define __global__\n"
        "struct { unsigned x; } blockIdx, threadIdx, blockDim{4}, gridDim{3};\n"
        "void atomicAdd(unsigned long long* to, unsigned long long n) { *to += n; }\n"
        f"{kernel}\n"
        "int main() { double x[101], y[101]; unsigned long long total = 0;\n"
        "  for (int i = 0; i < 101; i++) x[i] = y[i] = i / 100.0;\n"
        "  for (blockIdx.x = 0; blockIdx.x < 3; blockIdx.x++)\n"
        "    for (threadIdx.x = 0; threadIdx.x < 4; threadIdx.x++)\n"
        "      count_inside(x, y, 101, &total);\n"
        '  printf("%llu", total); }\n'
    )
    subprocess.run(["g++", "kernel.cpp", "-o", "kernel"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "kernel"]) == b"71"  # 0.00 to 0.70 are below 1/√2
