"""The ladder is a fair race, believes no wrong count, and opens again from its file."""

import math
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

from labkit import LabkitError, ladder
from labkit.errors import BadInput
from labkit.ladder import timing
from labkit.montecarlo import count_hits

VERSION_1 = Path(__file__).parent / "data/ladder-v1.json"


def about_right(samples):
    return round(samples * math.pi / 4)


def test_rungs_take_turns_with_one_n_and_the_first_call_apart(monkeypatch):
    now, calls = [0], []
    monkeypatch.setattr(timing.time, "perf_counter", lambda: now[0])

    def taking(name, first, later):
        def count(samples):
            now[0] += later if any(call[0] == name for call in calls) else first
            calls.append((name, samples))
            return about_right(samples)

        return count

    mine = {"quick": taking("quick", 64, 0.125), "slow": taking("slow", 2, 0.5)}
    result = ladder.measure("1e6", mine, beside=[])
    turn = [("quick", 10**6), ("slow", 10**6)]
    assert calls == [("quick", 1000), ("slow", 1000), *turn, *turn, *turn[:1] * 5]
    assert [(r.rate, r.first_call_seconds) for r in result.rungs] == [(8e6, 64), (2e6, 2)]


def test_real_rungs_are_saved_and_loaded(folder):
    others = ["plain loop", "NumPy blocks", "labkit numba", "labkit cuda"]
    result = ladder.measure(100_001, {"můj $x$": lambda n: count_hits(n, 1)}, others)
    assert result["labkit numba"].hits == count_hits(100_001, timing.SEED)
    assert (result["labkit cuda"].rate, "SIMULATED" in result["labkit cuda"].missing) == (0, True)
    result.save("ladder.json")
    assert ladder.load("ladder.json") == result


@pytest.mark.parametrize(
    "wrong", [lambda n: 3.14, lambda n: None, lambda n: about_right(n // 2), lambda n: (n, n)]
)
def test_a_wrong_count_gets_no_rate(wrong):
    with pytest.raises(LabkitError, match="Return the number of hits"):
        ladder.measure(100_000, {"mine": wrong}, beside=[])


@pytest.mark.parametrize(
    ("mine", "beside", "message"),
    [
        ({"mine": 785}, [], "without calling them"),
        (about_right, [], "by name"),
        ({}, ["fortran"], "Choose from: plain loop"),
        ({"plain loop": about_right}, ["plain loop"], "a name of its own"),
        ({}, [], "1 to 100 rungs"),
    ],
)
def test_bad_requests(mine, beside, message):
    with pytest.raises(BadInput, match=message):
        ladder.measure(1000, mine, beside)


def test_a_mistake_in_one_rank_ends_the_others():
    program = (
        "from mpi4py.MPI import COMM_WORLD as world\nfrom labkit import ladder\n"
        "ladder.measure(1000, {'mine': lambda n: world.reduce(n // (1 - world.rank))}, [])"
    )
    command = ["mpiexec", "-n", "2", sys.executable, "-c", program]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode != 0, "ZeroDivisionError" in result.stderr) == (True, True)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_version_1_opens(tmp_path, encoding, newline):
    (tmp_path / "copy").write_text(VERSION_1.read_text(), encoding=encoding, newline=newline)
    _, _, measured, missing = str(ladder.load(tmp_path / "copy")).splitlines()
    assert " ".join(measured.split()) == "my loop, 2 workers 10 4.00 20 3 2,000,000 0.25 s"
    assert missing.endswith("not measured: the GPU here is SIMULATED")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:100], "Invalid JSON"),
        (lambda text: text.replace(b'"version": 1', b'"version": 2'), "version"),
        (lambda text: text.replace(b"0.1,", b"0,"), "seconds"),
        (lambda text: text.decode().encode("utf-16"), "not UTF-8"),
        (lambda text: text + b" " * 2**20, "over 1 MiB"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, change, message):
    (tmp_path / "bad").write_bytes(change(VERSION_1.read_bytes()))
    with pytest.raises(BadInput, match=message):
        ladder.load(tmp_path / "bad")


def test_the_figure_has_a_log_axis_and_keeps_names_as_text():
    result = ladder.load(VERSION_1)
    result["my loop"].name = r"$\no such formula{$"
    figure = result.plot()
    figure.canvas.draw()
    (axes,) = figure.axes
    (star,) = (line for line in axes.lines if line.get_marker() == "*")
    assert (axes.get_xscale(), list(star.get_xdata())) == ("log", [10])
    assert axes.get_yticklabels()[0].get_text().startswith(r"$\no such formula{$")
    assert "N = 2,000,000 on every rung" in figure.get_suptitle()
    pyplot.close(figure)
