"""Mark the scaling tables of lessons 04 and 06, for being real and consistent, never for speed."""

import re
from dataclasses import dataclass
from itertools import accumulate, pairwise
from random import Random

from lab_requirements import log_of, require_result, require_shape, stream_hits, tasks_of_steps
from labkit.exercises import Mistake
from labkit.model.lab_record import LabRecord

SAMPLES = 240_000  # twelve equal pieces, so every share of 1 to 4 workers is made of whole ones
COUNTS = (1, 2, 3, 4)

_ROW = re.compile(r"(?:workers|ranks): ([1-4]) +seconds: ([0-9]{1,9}\.[0-9]+) +hits: ([0-9 +]+)")


@dataclass(frozen=True)
class Row:
    """One measurement: how many counted, how long it took, and the hits of each of them."""

    count: int
    seconds: float
    hits: list[str]


def check_pool_table(record: LabRecord, _: Random) -> tuple[float, str]:
    require_shape(record.job, cpus=4, mib=400, minutes=5)
    rows = _rows(record, "timed_pool.py")
    return _credit(rows, "workers")


def check_ranks_table(record: LabRecord, _: Random) -> tuple[float, str]:
    job = record.job
    require_shape(job, nodes=2, cpus=4, mib=500, minutes=5)
    rows = _rows(record, "timed_ranks.py")
    started, printed = sorted(tasks_of_steps(job)), sorted(row.count for row in rows)
    if started != printed:
        raise Mistake(
            f"The table has rows for {printed} ranks, but accounting has steps of {started} tasks. "
            "Each row must come from one `srun`, with a task for each rank. If a step of several "
            'tasks printed `ranks: 1`, look for "rank 0 of 1" in section 1.'
        )
    for row in rows:
        longest = max(step.seconds for step in job.steps if step.tasks == row.count)
        _require_time_for(row.seconds, longest, f"The row for {row.count}", "its step")
    return _credit(rows, "ranks")


def _rows(record: LabRecord, program: str) -> list[Row]:
    """Read the table, and require the right hits in each row and times that fit into the job."""
    rows = [
        Row(int(count), float(seconds), re.findall("[0-9]+", hits))
        for count, seconds, hits in _ROW.findall(log_of(record))
    ]
    if not rows:
        raise Mistake(f"The log has no row from `{program}`. Read it in the card above.")
    piece = SAMPLES // 12
    before = [0, *accumulate(stream_hits(record, piece, n * piece) for n in range(12))]
    for row in rows:
        shares = pairwise(before[:: 12 // row.count])
        right = [str(end - start) for start, end in shares]
        require_result(record, row.hits, right, f"The count in the row for {row.count}")
        if not row.seconds:
            raise Mistake(f"The row for {row.count} took no time at all, so it was not measured.")
    total = sum(row.seconds for row in rows)
    _require_time_for(total, record.job.seconds, "The table", "the whole job")
    return rows


def _require_time_for(measured: float, recorded: int, part: str, whole: str) -> None:
    if measured > recorded + 1:  # accounting counts whole seconds
        raise Mistake(
            f"{part} has {measured:.1f} s, but accounting says that {whole} took {recorded} s. "
            "Measure one row after another, and never side by side."
        )


def _credit(rows: list[Row], who: str) -> tuple[float, str]:
    """Give a share of the points for each row. A lone row compares nothing, and earns nothing."""
    best = {
        count: min(row.seconds for row in rows if row.count == count)
        for count in sorted({row.count for row in rows})
    }
    if missing := [str(count) for count in COUNTS if count not in best]:
        share = len(best) / len(COUNTS) if len(best) > 1 else 0
        return share, f"The table has no row for this number of {who}: {', '.join(missing)}."
    gains = ", ".join(f"{best[1] / best[count]:.1f} with {count}" for count in COUNTS[1:])
    return 1, f"The table fits your seed and the job's record. Your speed-up is {gains} {who}."
