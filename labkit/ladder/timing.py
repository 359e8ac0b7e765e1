"""Time several ways of counting fairly: warm up first, take turns, repeat and check each count."""

import math
import os
import platform
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from labkit.errors import BackendUnavailable, LabkitError
from labkit.ladder.comparison import Ladder
from labkit.ladder.rungs import Owner, Rung
from labkit.montecarlo import estimate_pi
from labkit.montecarlo.work import usable_cpus

SAMPLES_IN_THE_FIRST_CALL = 1000
SEED = 2026


class Run(NamedTuple):
    """The result of one timed run."""

    hits: Any
    seconds: float
    workers: int = 1


@dataclass(frozen=True)
class Runner:
    """A rung before it is measured. `run` raises `BackendUnavailable` if it cannot run here."""

    name: str
    owner: Owner
    samples: int
    run: Callable[[int], Run]


def function_runner(name: str, owner: Owner, samples: int, count: Callable[[int], Any]) -> Runner:
    """Make a runner that times `count`, a function from a number of samples to the hits."""

    def run(samples: int) -> Run:
        began = time.perf_counter()
        hits = count(samples)
        # A GPU may still be working. Reading the value waits for it, so time that too.
        hits = hits.item() if getattr(hits, "size", 0) == 1 else hits
        return Run(hits, time.perf_counter() - began)

    return Runner(name, owner, samples, run)


def backend_runner(backend: str, samples: int, workers: int | None = None) -> Runner:
    """Make a runner that times one of labkit's back ends."""

    def run(samples: int) -> Run:
        result = estimate_pi(samples, SEED, backend=backend, workers=workers)
        if result.simulated:
            raise BackendUnavailable("the GPU here is SIMULATED")
        return Run(result.hits, result.seconds, result.workers)

    return Runner(f"labkit {backend}", "labkit", samples, run)


def race(runners: Sequence[Runner], repeats: int, seconds_each: float = math.inf) -> Ladder:
    """Time each runner up to `repeats` times, and return the ladder.

    The runners take turns, because a machine's speed drifts. A runner is not repeated once it has
    used `seconds_each` in all.
    """
    rungs = [_first_call(runner) for runner in runners]
    for _ in range(repeats):
        for runner, rung in zip(runners, rungs, strict=True):
            if not rung.missing and sum(rung.seconds) < seconds_each:
                run = runner.run(runner.samples)
                rung.hits, rung.workers = _believable(runner, run.hits), run.workers
                rung.seconds.append(run.seconds)
    return Ladder(version=1, machine=_machine(), rungs=rungs)


def _first_call(runner: Runner) -> Rung:
    """Warm a runner up with a tiny run, and record how long that took or why it cannot run."""
    rung = Rung(name=runner.name, owner=runner.owner, samples=runner.samples)
    began = time.perf_counter()
    try:
        runner.run(min(SAMPLES_IN_THE_FIRST_CALL, runner.samples))
    except BackendUnavailable as error:
        rung.missing = str(error).splitlines()[0]
    else:
        rung.first_call_seconds = time.perf_counter() - began
    return rung


def _believable(runner: Runner, hits: Any) -> int:
    """Return the hits, or raise an error if they are too far from π/4 of the samples.

    This catches a function that is fast because it skips the work. The margin is seven standard
    deviations, so a right function does not fail by chance.
    """
    expected = runner.samples * math.pi / 4
    spread = math.sqrt(expected * (1 - math.pi / 4))
    if isinstance(hits, int | float) and abs(hits - expected) <= 7 * spread:
        return int(hits)
    raise LabkitError(
        f"{runner.name!r} returned {hits!r:.80} for {runner.samples:,} samples, but about "
        f"{expected:,.0f} should be hits. Return the number of hits (not π), added up over "
        "all blocks, workers or ranks."
    )


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text() if cpuinfo.exists() else "")
    text = f"{model[1] if model else platform.machine()}; usable CPUs: {usable_cpus()}"
    return f"{text}; job {job}" if (job := os.environ.get("SLURM_JOB_ID")) else text
