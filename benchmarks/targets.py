"""Hold a measured ladder against the targets. Each is a ratio, so it means the same anywhere."""

import statistics
from collections import defaultdict

from pydantic import BaseModel

from labkit.ladder import Ladder

C_ALONE, C_TOGETHER = "C intrinsics", "C intrinsics in threads"
GAIN_FOR_EACH_WORKER = 0.9
# Two runs of one size differ by about 1%, with the places at which libraries are loaded.
MOST_GROWTH = 1.03


class Ratio(BaseModel):
    what: str
    values: list[float]  # one for each round; none if either side was not measured
    least: float | None = None
    most: float | None = None

    @property
    def verdict(self) -> str:
        if self.least is None and self.most is None:
            return "no target"
        if not self.values:
            return "NOT MEASURED"
        middle = statistics.median(self.values)
        return "met" if (self.least or 0) <= middle <= (self.most or middle) else "MISSED"

    def __str__(self) -> str:
        target = f">= {self.least:g}" if self.least else f"<= {self.most:g}" if self.most else ""
        figures = ""
        if self.values:
            figures = f"{statistics.median(self.values):.2f}"
        if len(self.values) > 1:
            figures += f" ({min(self.values):.2f} to {max(self.values):.2f})"
        return f"{self.what:44} {figures:24} {target:8} {self.verdict}"


def speed_ratios(ladder: Ladder, workers: int) -> list[Ratio]:
    def ratio(work: str, beside: str, least: float | None) -> Ratio:
        # Round by round: two runs that are close in time met the machine in much the same state.
        pairs = zip(ladder[work].rates, ladder[beside].rates, strict=False)
        return Ratio(what=f"{work} / {beside}", values=[a / b for a, b in pairs], least=least)

    gain = round(GAIN_FOR_EACH_WORKER * workers, 2)
    return [
        ratio("labkit numba", "NumPy blocks", 4),
        ratio("labkit numba", "mkl_random blocks", None),
        ratio("labkit numba", C_ALONE, 0.8),
        *(ratio(f"labkit {way}", "labkit numba", gain) for way in ("threads", "processes", "mpi")),
        ratio(C_TOGETHER, C_ALONE, None),
        *(ratio(f"labkit {way}", "cuRAND", 1) for way in ("cuda", "cupy")),
    ]


def memory_ratio(name: str, peaks: list[int]) -> Ratio:
    values = [peaks[1] / peaks[0]] if peaks else []
    return Ratio(what=f"{name}: peak memory at 10 N / at N", values=values, most=MOST_GROWTH)


def disagreements(ladder: Ladder) -> list[str]:
    """Rungs that counted the same samples of the course's stream must have the same hits."""
    by_size: dict[int, dict[str, int]] = defaultdict(dict)
    for rung in ladder.rungs:
        if rung.hits is not None and (rung.owner == "labkit" or rung.name in (C_ALONE, C_TOGETHER)):
            by_size[rung.samples][rung.name] = rung.hits
    return [f"The hits differ: {hits}" for hits in by_size.values() if len(set(hits.values())) > 1]
