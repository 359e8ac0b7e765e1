"""The manual is true: its code blocks run, and its other commands, flags and links exist."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import typer

from labkit.cli import app
from tests import sample_class
from tests.commands import make
from tests.sample_jobs import submit

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# These are slow, or would disturb the cluster that the tests share, so another test runs each.
ELSEWHERE = {
    "make test": "test_each_code_block_runs",
    "make lab": "test_lab_stops_the_cluster_that_it_started",
    "labkit cluster down": "test_up_and_down_can_be_repeated_and_leave_nothing",
    "labkit site ": "test_from_an_empty_site_to_a_healthy_one",
    "labkit doctor": "test_from_an_empty_site_to_a_healthy_one",
    "labkit login": "test_one_login_is_shared_and_nothing_else_ever_asks",
    "labkit run 06_mpi": "test_a_lesson_runs_on_a_node_and_submits_its_own_jobs",
}
SMALLER = {"1..100": "1..2", "range(100)": "range(2)", "~/Downloads/": ""}


def blocks(page, language):
    found = re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text(encoding="utf-8"))
    return [re.sub("|".join(map(re.escape, SMALLER)), lambda m: SMALLER[m[0]], b) for b in found]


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
    if page.name == "rules.md":
        Path("my-rules.toml").write_text(blocks(page, "toml")[0])
    sample_class.main("submissions.zip", students="3", lesson="02")
    return submit(cluster, "", "true").wait().id


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:bash|python)")], ids=lambda page: page.name
)
def test_each_code_block_runs(page, local, folder):
    job_id = lay_out_the_readers_files(page, local)
    lines = [line.partition("  #")[0] for b in blocks(page, "bash") for line in b.splitlines()]
    lines = [line for line in lines if not line.startswith(tuple(ELSEWHERE))]
    for line in (line for line in lines if line.startswith("make ")):
        result = make(*line.split()[1:], folder=folder)
        assert result.returncode == 0, result.stderr
    script = "\n".join(
        # explain exits with 1 when it finds a cause
        f"! {line} || exit 1" if "--file" in line else line.replace(" 12", f" {job_id}")
        for line in lines
        if not line.startswith("make ")
    )
    path = f'PATH={Path(sys.executable).parent.as_posix()!r}:"$PATH"'
    subprocess.run(["bash", "-exc", f"{path}\n{script}"], check=True, timeout=300)
    for block in blocks(page, "python"):
        exec(block, {})


def test_the_commands_that_run_elsewhere_have_their_tests():
    tests = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("tests/test_*.py"))
    assert [name for name in ELSEWHERE.values() if f"def {name}(" not in tests] == []


def commands(group=None, before="labkit"):
    """Each command with its flags."""
    for name, command in (group or typer.main.get_command(app)).commands.items():
        flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        yield f"{before} {name}", flags | set(re.findall(r"--[a-z-]+", command.help or ""))
        if hasattr(command, "commands"):
            yield from commands(command, f"{before} {name}")


@each_page
def test_each_command_and_flag_exists(page):
    text, known = page.read_text(encoding="utf-8"), dict(commands())
    targets = re.findall(r"(?m)^([a-z]+):", (ROOT / "Makefile").read_text(encoding="utf-8"))
    assert set(re.findall(r"(?m)(?:`|^)make ([a-z]+)", text)) <= set(targets)
    in_blocks = [line.partition("  #")[0] for b in blocks(page, "bash") for line in b.split("\n")]
    for typed in re.findall(r"`(labkit [a-z][^`]*)`", text) + in_blocks:
        if typed.startswith("labkit "):
            name = max((name for name in known if f"{typed} ".startswith(f"{name} ")), key=len)
            assert set(re.findall(r"--[a-z][a-z-]+", typed)) <= known[name], typed


def test_each_command_is_in_the_manual():
    page = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    assert [n for n, _ in commands() if not re.search(rf"[ `]{n.split()[-1]}\b", page)] == []


@each_page
def test_each_link_leads_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], anchor
