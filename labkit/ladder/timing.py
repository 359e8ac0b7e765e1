"""A fair race: warm up first, take turns, repeat, and check each answer."""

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
    hits: Any
    seconds: float
    workers: int = 1


@dataclass(frozen=True)
class Runner:
    """A rung that is still to be measured. `run` raises BackendUnavailable if it cannot be."""

    name: str
    owner: Owner
    samples: int
    run: Callable[[int], Run]


def function_runner(name: str, owner: Owner, samples: int, count: Callable[[int], Any]) -> Runner:
    def run(samples: int) -> Run:
        began = time.perf_counter()
        hits = count(samples)
        # A GPU's array is only a promise. Reading its value waits for the work, so do it in time.
        hits = hits.item() if getattr(hits, "size", 0) == 1 else hits
        return Run(hits, time.perf_counter() - began)

    return Runner(name, owner, samples, run)


def backend_runner(backend: str, samples: int, workers: int | None = None) -> Runner:
    def run(samples: int) -> Run:
        result = estimate_pi(samples, SEED, backend=backend, workers=workers)
        if result.simulated:
            raise BackendUnavailable("the GPU here is SIMULATED")
        return Run(result.hits, result.seconds, result.workers)

    return Runner(f"labkit {backend}", "labkit", samples, run)


def race(runners: Sequence[Runner], repeats: int, seconds_each: float = math.inf) -> Ladder:
    """A machine's speed drifts, so the runners take turns. One that has had its seconds stops."""
    rungs = [_first_call(runner) for runner in runners]
    for _ in range(repeats):
        for runner, rung in zip(runners, rungs, strict=True):
            if not rung.missing and sum(rung.seconds) < seconds_each:
                run = runner.run(runner.samples)
                rung.hits, rung.workers = _believable(runner, run.hits), run.workers
                rung.seconds.append(run.seconds)
    return Ladder(version=1, machine=_machine(), rungs=rungs)


def _first_call(runner: Runner) -> Rung:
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
    """The fastest program is one that does not do the work. Chance alone never fails this test."""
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
