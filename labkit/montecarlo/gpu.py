"""What the two GPU back ends share: how kernels are launched, and the advice if there is no GPU."""

from collections.abc import Callable

from labkit.montecarlo.backend import Count
from labkit.montecarlo.with_python import count_by_pairs

THREADS = 256  # in a block
# A GPU is made of multiprocessors, each of which runs a few blocks at once. The same number of
# blocks for each keeps all of them busy until the end.
BLOCKS_PER_MULTIPROCESSOR = 16
# A thread counts in 32 bits, which is what a GPU does fastest. This many cannot overflow that.
PAIRS_IN_A_LAUNCH = 2**31
PIECE = 2**34

HOW_TO_INSTALL = "Install the GPU packages with `make gpu`, in the course's folder."
HOW_TO_REQUEST = "In a job, ask for an NVIDIA GPU with --gres=gpu:1 and a GPU partition."
HOW_TO_SIMULATE = (
    "To run a kernel slowly on the CPU instead, with few samples: "
    "NUMBA_ENABLE_CUDASIM=1 labkit pi --backend cuda --samples 1e4"
)


def counting_with(
    launch: Callable[[int, int, int, int], None], take_misses: Callable[[], int]
) -> Count:
    """Build a function that counts hits, from one that launches a kernel and one that reads it out.

    A launch only starts the work. So several are queued, and `take_misses` waits once for all.
    """

    def launch_pairs(seed: int, high: int, first: int, pairs: int) -> int:
        launch(seed, high, first, pairs)
        return 2 * pairs  # count all as hits for now; the misses are subtracted below

    def count(seed: int, start: int, samples: int) -> int:
        return count_by_pairs(launch_pairs, PAIRS_IN_A_LAUNCH, seed, start, samples) - take_misses()

    count(0, 0, 2)  # warm the GPU up before the timing starts
    return count
