"""The benchmark runs and judges rightly. No test here depends on how fast anything is."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import peers, targets
from labkit import ladder
from tests.counts import ALL, awkward
from tests.sampling import sample

needs_a_compiler = pytest.mark.needs("cc")


@needs_a_compiler
@pytest.mark.parametrize("chains", sample([2, 7], 1))
def test_the_c_ceiling_counts_the_same_stream(chains):
    count_hits, cases = peers.build_c(chains), ALL + awkward(3)
    assert [count_hits(*case[:3]) for case in cases] == [case[3] for case in cases]


@needs_a_compiler
def test_it_runs_as_a_job_and_brings_its_results_back(practice_cluster, tmp_path):
    out = tmp_path / "my results"
    command = [sys.executable, "-m", "benchmarks.pi_ladder", "--site=practice-ssh", f"--out={out}"]
    subprocess.run([*command, "--quick", "--repeats=2"], cwd=Path(__file__).parents[1], check=True)
    result = ladder.load(out / "ladder.json")
    same_stream = ["labkit numba", "labkit threads", "labkit processes", "labkit mpi"]
    same_stream += [targets.C_ALONE, targets.C_TOGETHER]
    assert len({result[name].hits for name in same_stream}) == 1
    assert all(len(result[name].seconds) == 2 for name in [*same_stream, "NumPy blocks"])
    assert result["labkit mpi"].workers == 2
    ratios = json.loads((out / "ladder.json").read_text())["ratios"]
    assert {r["verdict"] for r in ratios if "cuRAND" in r["what"]} == {"NOT MEASURED"}
    assert "QUICK RUN" in (out / "ladder.txt").read_text()
    assert (out / "ladder.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("values", "limit", "verdict"),
    [
        ([1.0, 1.8, 1.9], {"least": 1.8}, "met"),
        ([1.0, 1.7, 9.0], {"least": 1.8}, "MISSED"),
        ([1.5], {"most": 1.03}, "MISSED"),
        ([], {"least": 1}, "NOT MEASURED"),
    ],
)
def test_the_median_decides(values, limit, verdict):
    assert targets.Ratio(what="a / b", values=values, **limit).verdict == verdict


def test_a_rung_with_other_hits_is_caught():
    def rungs(**hits):
        each = [
            {"name": name, "owner": "labkit", "samples": 9, "hits": hits[name]} for name in hits
        ]
        return ladder.Ladder(version=1, machine="", rungs=each)

    assert targets.disagreements(rungs(a=7, b=7)) == []
    assert targets.disagreements(rungs(a=7, b=8)) == ["The hits differ: {'a': 7, 'b': 8}"]
