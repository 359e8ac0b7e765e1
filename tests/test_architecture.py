"""The package keeps the shape that docs/architecture.md describes."""

import ast
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "labkit"
SOURCES = {
    file.relative_to(PACKAGE).as_posix(): file.read_text(encoding="utf-8")
    for file in sorted(PACKAGE.rglob("*.py"))
}


def files_with(pattern):
    return {name for name, text in SOURCES.items() if re.search(pattern, text)}


def lint_imports(folder):
    command = [sys.executable, Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_layers_hold():
    result = lint_imports(ROOT)
    assert result.returncode == 0, result.stdout


def test_each_contract_on_imports_can_fail(tmp_path):
    """One wrong import for each, written in the ways that are easiest to overlook."""
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    shutil.copytree(PACKAGE, tmp_path / "labkit", ignore=shutil.ignore_patterns("__pycache__"))
    wrong = {
        "montecarlo/work.py": "import labkit.cluster",
        "model/units.py": "if TYPE_CHECKING:\n    from labkit.jobs.session import Session",
        "jobs/polling.py": "def later():\n    from . import watcher",
        "widgets/form.py": "from labkit.schedulers.pbs import pbs_values",
    }
    for name, line in wrong.items():
        (tmp_path / "labkit" / name).write_text(f"{SOURCES[name]}\n{line}\n", encoding="utf-8")
    result = lint_imports(tmp_path)
    assert result.returncode == 1
    assert "Contracts: 0 kept, 5 broken" in result.stdout


def test_few_files_are_loose_and_no_two_share_a_name():
    assert len([file for file in PACKAGE.iterdir() if file.is_file()]) <= 8
    names = Counter(Path(name).name for name in SOURCES)
    assert [name for name, count in names.items() if count > 1] == ["__init__.py"]


def test_only_the_site_files_own_rules_ask_which_scheduler_it_is():
    asking = files_with(r"""(==|!=|\bin) *[(\[{]?["'](pbs|slurm|qsub|sbatch)["'](?!, "slurm-)""")
    assert asking == {"model/site.py"}


def test_one_loop_waits_for_jobs():
    elsewhere = {
        "connection/at_most_once.py",  # between tries, after the connection has dropped
        "montecarlo/ranks.py",  # for the other ranks of an MPI program
        "practice/processes.py",  # for daemons to start and stop
        "runs/on_node.py",  # for the signal that ends its own job
        "widgets/form.py",  # for a double click to pass
    }
    assert files_with(r"time\.sleep\(") - elsewhere == {"jobs/polling.py"}


def test_each_module_and_public_class_says_what_it_is():
    silent = []
    for name, text in SOURCES.items():
        module = ast.parse(text)
        classes = [n for n in module.body if isinstance(n, ast.ClassDef) and n.name[0] != "_"]
        silent += [
            (name, getattr(n, "name", "")) for n in (module, *classes) if not ast.get_docstring(n)
        ]
    assert silent == []


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from labkit import Job, connect", r"jinja2|labkit\.(advice|schedulers\.slurm)"),
        (
            "import labkit.cli; labkit.cli.app(['check', '--offline', 'a'], standalone_mode=False)",
            r"jinja2|psutil|labkit\.(cluster|jobs|connection|practice|grading|montecarlo)",
        ),
    ],
    ids=["import", "check --offline"],
)
def test_a_quick_start_loads_only_what_it_needs(folder, code, unwanted):
    (folder / "a").write_text("#!/bin/bash\ntrue\n")
    program = f"import sys; {code}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert [name for name in loaded if re.match(unwanted, name)] == []


def test_the_reading_path_is_as_long_as_the_manual_says():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    section = page.partition("## A reading path")[2].partition("\n## ")[0]
    files = re.findall(r"(?m)^\| *\d+ *\| \[`([\w/.]+\.py)`\]", section)
    assert "about 1,700 lines" in section
    assert 1550 < sum(SOURCES[file].count("\n") for file in files) < 1850
