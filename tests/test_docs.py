"""The manual is true: its code blocks run, and its links lead somewhere."""

import ast
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from tests import program_course, sample_class
from tests.commands import ROOT, make, run_here
from tests.manual import PAGES, bash_lines, blocks, each_page
from tests.run_elsewhere import ELSEWHERE, begins_with, holding_to_its_commands
from tests.sample_jobs import submit
from tests.tools import need

# What the reader types, and what the test types in its place so as to be done in seconds.
SMALLER = {
    "1..100": "1..2",
    "range(100)": "range(2)",
    "~/Downloads/": "",
    "make lab": "make lab ARGS=--version",  # JupyterLab starts, prints that and ends
    "make test": "make test ARGS='-n0 tests/test_units.py'",
}


def smaller(code):
    return re.sub("|".join(map(re.escape, SMALLER)), lambda found: SMALLER[found[0]], code)


def runs_elsewhere(line):
    return any(begins_with(line, command) for command in ELSEWHERE)


def lay_out_the_readers_files(page, cluster):
    """Return the id of their job."""
    cells = [
        nbformat.v4.new_code_cell("samples = 10\nseed = 0"),
        nbformat.v4.new_code_cell("pi = 3\nopen('plot.png', 'w').close()"),
    ]
    cells[0].metadata.tags = ["parameters"]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), "pi.ipynb")
    Path("data.csv").touch()
    Path("Makefile").write_bytes((ROOT / "Makefile").read_bytes())
    Path("tests").symlink_to(ROOT / "tests")
    if page.name == "rules.md":
        Path("my-rules.toml").write_text(blocks(page, "toml")[0])
    if page.name == "programs.md":
        program_course.write_course(Path())
    sample_class.main("submissions.zip", students="3", lesson="02")
    return submit(cluster, "", "true").wait().id


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:bash|python)")], ids=lambda page: page.name
)
def test_each_code_block_runs(page, local, folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    if any(line.startswith("make grade") for line in bash_lines(page)):
        need("bubblewrap")
    job_id = lay_out_the_readers_files(page, local)
    lines = [smaller(line) for line in bash_lines(page) if not runs_elsewhere(line)]
    for line in (line for line in lines if line.startswith("make ")):
        result = make(*shlex.split(line)[1:], folder=folder)
        assert result.returncode == 0, result.stdout + result.stderr
    script = "\n".join(
        # explain exits with 1 when it finds a cause
        f"! {line} || exit 1" if "--file" in line else line.replace(" 12", f" {job_id}")
        for line in lines
        if not line.startswith("make ")
    )
    path = f'PATH={Path(sys.executable).parent.as_posix()!r}:"$PATH"'
    subprocess.run(["bash", "-exc", f"{path}\n{script}"], check=True, timeout=300)
    for block in blocks(page, "python"):
        exec(smaller(block), {})


@pytest.mark.parametrize(("command", "test"), ELSEWHERE.items())
def test_a_command_that_runs_elsewhere_is_in_the_manual_and_has_its_test(command, test):
    """That the test really runs the command is checked while that test runs."""
    assert any(begins_with(line, command) for page in PAGES for line in bash_lines(page))
    file, _, name = test.partition("::")
    functions = ast.parse((ROOT / "tests" / file).read_bytes()).body
    assert name in [each.name for each in functions if isinstance(each, ast.FunctionDef)]


def test_a_test_that_does_not_run_its_command_fails():
    with (
        pytest.raises(pytest.fail.Exception, match=r"runs \['labkit site use'\]"),
        holding_to_its_commands(ELSEWHERE["labkit site use"]),
    ):
        run_here("site", "--help")


@each_page
def test_each_link_leads_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], anchor
