"""What `labkit run` takes along, what it says it has left, and how it reads a sweep's values."""

import os
from pathlib import Path

import pytest

import labkit
from labkit.errors import BadInput
from labkit.runs.inputs import MOST_FILES_UNASKED, TOO_MUCH, choose_inputs
from labkit.runs.sweep_values import typed_values
from tests.commands import run_here
from tests.notebook_runs import notebook, where_it_stopped


def write(files):
    """A number stands for a file of that many megabytes."""
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("" if isinstance(content, int) else content)
        if isinstance(content, int):
            os.truncate(name, content * 10**6)


def test_a_notebook_finds_all_that_lies_beside_it(cluster):
    write({"data/a.csv": "1", "data/b.csv": "2", "other.py": "import deeper", "deeper.py": "d = 3"})
    write({"pkg/m.py": "x = 4", "x.py": "y = 5", "same.txt": "same"})
    notebook("z = 6", name="child.ipynb")
    name = notebook(
        "import os, other, glob\nfrom pkg.m import x\n%run ./x.py\n%run child.ipynb",
        "open('sa' + 'me.txt', 'w').write('same')",
        "sorted(glob.glob('data/*.csv')), other.deeper.d, x, y, z",
    )
    run = labkit.run_notebook(name, cluster=cluster).wait()
    assert run.rows[0]["result"] == "(['data/a.csv', 'data/b.csv'], 3, 4, 5, 6)"
    left = [file.name for file in (run.folder / "points/0").glob("*.*") if file.name[0] != "."]
    assert sorted(left) == ["executed.ipynb", "same.txt"]


@pytest.mark.parametrize(
    ("cell", "advice"),
    [
        ("open('big.dat')", "add --input big.dat"),
        ("import heavy.m", "add --input heavy"),
        ("input('How many?')", "use `-p NAME VALUE`"),
    ],
)
def test_what_stays_behind_is_named_before_and_after(local, cell, advice):
    write({"big.dat": 101, "heavy/m.py": "", "heavy/weights": 101, ".env": "KEY=1"})
    result = run_here("run", notebook(cell), "--wait", "--out", "done.ipynb")
    assert f"because {TOO_MUCH}: big.dat, heavy\n" in result.stderr
    assert "because it is hidden: .env\n" in result.stderr
    for said in (result.stdout + result.stderr, where_it_stopped("done.ipynb")[0]):
        assert advice in said and "pip install" not in said


def test_the_rule(folder):
    write({"a.ipynb": "", "named.dat": 60, "large.dat": 50, "small.dat": 30, "old.png": ""})
    write({"env/pyvenv.cfg": "", "runs/a/run.json": "", ".git/x": "", "sub/.key": "", "sub/b": ""})
    write({f"many/{n}": "" for n in range(MOST_FILES_UNASKED)})
    os.mkfifo("pipe")
    Path("sub/loop").symlink_to(folder)
    Path("broken").symlink_to("nowhere")
    chosen = choose_inputs(Path("a.ipynb"), ["named.dat"], {"old.png"}, whole_folder=True)
    assert sorted(chosen.sources) == ["named.dat", "small.dat", "sub", "sub/b"]
    left_out = {"large.dat", "many", "env", "sub/.key", "sub/loop", "pipe", "broken"}
    assert chosen.left_out.keys() == left_out
    assert choose_inputs(Path("a.ipynb"), ["named.dat"], set(), False).names == ["named.dat"]


def test_a_notebook_in_another_folder_brings_that_folder(folder, monkeypatch):
    write({"there/a.ipynb": "", "there/helper.py": "", "here/unrelated.txt": ""})
    monkeypatch.chdir("here")
    chosen = choose_inputs(Path("../there/a.ipynb"), [], set(), whole_folder=True)
    assert chosen.sources == {"helper.py": folder / "there/helper.py"}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        *(
            (text, [1, 2, 3])
            for text in ("1..3", "1,2,3", "1 2 3", "1;2;3", "[1,2,3]", "(1, 2, 3)")
        ),
        *((text, [1, 2, 3]) for text in ("{1..3}", "[1 2 3]", " 1 .. 2, 3,", "{1,2,3}")),
        ("1..3,7", [1, 2, 3, 7]),
        ("-1,1e-3,-2..-1", [-1, 0.001, -2, -1]),
        ("[a, b]", ["a", "b"]),
        ("2020-01,2020-02", ["2020-01", "2020-02"]),
        ("New York,Los Angeles", ["New York", "Los Angeles"]),
        ("../a.csv,../b.csv", ["../a.csv", "../b.csv"]),
        ('["1-10"]', ["1-10"]),
        ("relu", ["relu"]),
    ],
)
def test_sweep_values(text, values):
    assert list(typed_values(text)) == values


@pytest.mark.parametrize(
    "text",
    [
        *("1-10", "1:10", "1:2:10", "1\u201310", "1 to 10", "1...10", "1..10..2", "1..10:2"),
        *("1-3,7", "1,2,...,10", "range(10)", "range(1, 10)", "np.linspace(0,1,5)", "a b c"),
        *("a;b", "1,000,000", "0.1..0.5", "0.1:0.5", "[1-10]", "3..1,7"),
    ],
)
def test_several_values_never_run_as_one_text(text):
    with pytest.raises(BadInput):
        typed_values(text)
