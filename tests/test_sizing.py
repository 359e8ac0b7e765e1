"""Estimating, watching and right-sizing a job's memory."""

from pathlib import Path

import numpy
import pytest

import labkit
from labkit import Job
from labkit.errors import BadInput, CommandFailed
from labkit.model.units import MIB
from tests.commands import labkit_json
from tests.sample_jobs import hold, submit


@pytest.mark.parametrize("dtype", ["float64", "int8", numpy.float32, bool, "complex128"])
@pytest.mark.parametrize("shape", [(300, 7), "300x7", "3e2 × 7", 2100, "2_100"])
def test_an_estimate_is_what_numpy_takes(shape, dtype):
    assert labkit.estimate_memory(shape, dtype, 3).bytes == 3 * numpy.ones(2100, dtype).nbytes


@pytest.mark.parametrize(
    "arguments",
    [(0,), (-5,), (1.5,), ("1,000",), ("",), ("1e18x1e18",), (9, "text"), (9, "O"), (9, "f4", 0)],
    ids=str,
)
def test_what_is_no_array(arguments):
    with pytest.raises(BadInput):
        labkit.estimate_memory(*arguments)


def test_estimate_on_the_command_line():
    reply = labkit_json("estimate", "1e7", "--copies=3")
    assert (reply["bytes"], reply["suggested_memory_bytes"]) == (240_000_000, 350 * MIB)


def outcomes(sizing):
    return [(attempt.requested_bytes // MIB, attempt.outcome) for attempt in sizing.attempts]


def test_a_script_is_doubled_trimmed_and_confirmed_and_stays_as_it_is(cluster):
    text = f"#!/bin/bash\n#SBATCH --mem=200M\n{hold(210)}\n"
    Path("job.sh").write_text(text)
    reply = labkit_json("right-size", "job.sh", "--plot=a.png", "--site", cluster.site.name)
    tried = [(a["requested_bytes"] // MIB, a["outcome"]) for a in reply["attempts"]]
    assert tried == [(200, "out of memory"), (400, "completed"), (300, "completed")]
    assert reply["memory"] == "300M"
    assert Path("job.sh").read_text() == text
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_it_stops_after_its_tries(local):
    sizing = labkit.right_size(Job(hold(300, 9), memory="50M"), local, tries=2)
    assert outcomes(sizing) == [(50, "out of memory"), (100, "out of memory")]
    assert (sizing.memory, "--mem=200M" in sizing.verdict) == (None, True)
    assert [bar.get_height() for bar in sizing.plot().axes[0].patches] == [50, 100]


def test_it_stops_at_the_size_of_a_node(local, monkeypatch):
    monkeypatch.setattr("labkit.advice.usage.sizing.largest", lambda *_: 150 * MIB)
    sizing = labkit.right_size(Job(hold(300, 9), memory="100M"), local)
    assert outcomes(sizing) == [(100, "out of memory"), (150, "out of memory")]
    assert "all that a node has" in sizing.verdict


def test_a_trim_that_fails_is_not_recommended(local):
    fails_if_trimmed = f"{hold(100)}; [ $SLURM_MEM_PER_NODE = 900 ]"
    sizing = labkit.right_size(Job(fails_if_trimmed, memory="900M"), local)
    assert [outcome for _, outcome in outcomes(sizing)] == ["completed", "failed"]
    assert sizing.memory == "900M"


def test_another_failure_is_explained_and_not_tried_again(local):
    sizing = labkit.right_size(Job("pyhton"), local)
    assert outcomes(sizing) == [(500, "failed")]
    assert "command-not-found" in sizing.verdict


def test_a_crash_that_the_script_ignores_is_not_sized(local):
    Path("job.sh").write_text("#!/bin/bash\npython -c '{}[0]'\necho done\n")
    sizing = labkit.right_size("job.sh", local)
    assert (outcomes(sizing), sizing.memory) == ([(500, "failed")], None)
    assert "KeyError" in sizing.verdict and "set -e" in sizing.verdict


def test_bad_input_runs_no_job(local):
    Path("job.sh").write_text("#!/bin/bash\n#SBATCH --mem-per-cpu=1G\ntrue\n")
    for options, words in [([], "Use --mem"), (["--tries=0"], "tries"), (["--plot=a.doc"], ".png")]:
        assert words in labkit_json("right-size", "job.sh", *options, exit_status=2)["error"]
    assert not list(Path().glob("*.out"))


def test_memory_over_time_rises_and_falls(cluster):
    job = submit(cluster, "--mem=400M", f"{hold(200, 4)}; {hold(20, 4)}")
    trace = job.watch_memory()
    sizes = [size / MIB for _, size in trace.samples]
    assert 200 < max(sizes) < 245
    assert sizes[-1] < 70
    assert trace.requested_bytes == 400 * MIB
    assert list(trace.plot().axes[0].lines[0].get_ydata()) == sizes
    with pytest.raises(CommandFailed, match="labkit report"):
        job.wait().watch_memory()


def test_watching_stops_and_the_job_goes_on(local):
    job = submit(local, "--mem=400M", hold(100, 200)).wait_until_started()
    reply = labkit_json("watch-memory", job.id, "--seconds=3", "--plot=a.svg")
    assert reply["samples"][-1][1] > 100 * MIB
    assert (job.state, Path("a.svg").exists()) == ("RUNNING", True)
