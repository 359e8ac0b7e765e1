"""Count in a new process, or in new MPI ranks: for the MPI rung, and for peak memory.

Run as a program, it counts once and prints one line of JSON.
"""

import json
import re
import resource
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from labkit.errors import BackendUnavailable
from labkit.montecarlo import estimate_pi


class Outcome(NamedTuple):
    hits: int
    seconds: float
    workers: int
    peak_bytes: int


def count(
    backend: str, samples: int, seed: int, workers: int, launcher: Sequence[str] = ()
) -> Outcome:
    command = [*launcher, sys.executable, __file__, backend, *map(str, (samples, seed, workers))]
    try:
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise BackendUnavailable(f"{error}. Name MPI's launcher with --launcher.") from None
    if done.returncode:
        raise BackendUnavailable(done.stderr.strip() or f"exit status {done.returncode}")
    return Outcome(*json.loads(re.findall(r"(?m)^\[\d.*", done.stdout)[-1]))


def _peak_bytes() -> int:
    """The largest resident size of this process or any one of its workers."""
    # Not RUSAGE_SELF, which starts at the size of the process that started this one.
    own = re.findall(r"VmHWM:\s+(\d+) kB", Path("/proc/self/status").read_text())[0]
    return 1024 * max(int(own), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def main(backend: str, samples: str, seed: str, workers: str) -> None:
    try:
        result = estimate_pi(samples, seed, backend=backend, workers=workers)
    except BackendUnavailable as error:
        sys.exit(str(error))
    if result.rank == 0:
        print(json.dumps(Outcome(result.hits, result.seconds, result.workers, _peak_bytes())))


if __name__ == "__main__":
    main(*sys.argv[1:])
