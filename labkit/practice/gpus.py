"""Decide whether the GPU node has real GPUs or numba's simulator."""

import importlib.util
import shutil
import subprocess

from labkit.model.site import SIMULATED, Site

MOST_GPUS = 2


def count_cards() -> int:
    if not shutil.which("nvidia-smi"):
        return 0
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True)
    return sum(line.startswith("GPU ") for line in listing.stdout.splitlines())


def count_usable() -> int:
    """A card is of use to the lessons only with the `gpu` extra installed."""
    return min(count_cards(), MOST_GPUS) if importlib.util.find_spec("numba_cuda") else 0


def describe(real_gpus: int) -> str:
    if real_gpus:
        return f"GPU jobs use this machine's NVIDIA GPUs ({real_gpus})."
    if count_cards():
        return f"{SIMULATED} To use your NVIDIA GPU, run `make gpu` and restart the cluster."
    return SIMULATED


def warning(site: Site) -> str:
    """What goes under a list of the site's GPUs: sinfo cannot tell simulated ones from real."""
    return site.gpu_warning
