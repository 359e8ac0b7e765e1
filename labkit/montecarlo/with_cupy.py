"""The NumPy back end's array code, on a GPU. CuPy has no simulator."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from labkit.errors import BackendUnavailable
from labkit.montecarlo.backend import Counter
from labkit.montecarlo.with_numpy import count_pairs
from labkit.montecarlo.with_python import count_by_pairs

BLOCK = 2**22  # large enough to keep a GPU busy: 32 MiB an array


@contextmanager
def ready(workers: int | None) -> Iterator[Counter]:
    try:
        import cupy

        count_pairs(cupy, BLOCK, 0, 0, 1)  # compiles CuPy's kernels, before the clock
    except (ImportError, RuntimeError) as error:
        raise BackendUnavailable(
            f"CuPy cannot run here: {error}\nIt needs a real NVIDIA GPU (in a job, --gres=gpu:1) "
            "and the packages that `make gpu` installs. Without a GPU, try --backend cuda."
        ) from None
    yield Counter(partial(count_by_pairs, partial(count_pairs, cupy, BLOCK)))
