"""Keep compiled code on disk, so that only the first job on each kind of CPU compiles it."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba

from labkit.files.folders import labkit_home


@contextmanager
def _cache_folder(hardware: object) -> Iterator[Path]:
    """Point numba's cache at a folder that is particular to this source code and hardware.

    numba alone would notice a change only in the function's own file. And if two kinds of node
    compiled at the same moment, each could be left with the other's code.
    """
    sources = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    name = hashlib.sha256(repr((sources, numba.__version__, hardware)).encode()).hexdigest()[:16]
    usual = numba.config.CACHE_DIR  # NUMBA_CACHE_DIR, if the user has set it
    folder = Path(usual or labkit_home() / "compiled", name)
    numba.config.CACHE_DIR = str(folder)
    try:
        yield folder
    finally:
        numba.config.CACHE_DIR = usual


def compile_once(jit: Callable[..., Any], function: Callable[..., Any], hardware: object) -> Any:
    """Load a function's machine code for this hardware, or else compile it and save it."""
    try:
        with _cache_folder(hardware) as folder:
            try:
                return jit(cache=True)(function)
            except (UnpicklingError, EOFError):  # a file was cut short, as a power cut can do
                shutil.rmtree(folder)
                return jit(cache=True)(function)
    except (OSError, RuntimeError):  # a full quota, or no folder that this node may write in
        return jit(cache=False)(function)
