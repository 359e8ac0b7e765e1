"""Not CuPy, but the few names of it that with_cupy.py uses, on the CPU. It pretends to two GPUs.

A kernel is compiled as C++, and its threads run one after another. That tests the kernel's logic
and the types of its arguments. It shows nothing about CuPy itself or a real GPU.
"""

import ctypes
import os
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy

BEFORE = """
#define __global__
#define __device__
struct { unsigned x; } blockIdx, threadIdx, blockDim, gridDim;
unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long) a * b >> 32; }
void atomicAdd(unsigned long long* to, unsigned long long n) { *to += n; }
"""
AFTER = """
extern "C" void launch(unsigned blocks, unsigned threads, unsigned long long seed,
                       unsigned high, unsigned first, unsigned pairs, unsigned long long* totals) {
    gridDim.x = blocks, blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)
            KERNEL(seed, high, first, pairs, totals);
}
"""


class Array(numpy.ndarray):
    def get(self):
        return numpy.array(self)


def zeros(size, dtype):
    return numpy.zeros(size, dtype).view(Array)


@cache
def RawKernel(source, name):
    with tempfile.TemporaryDirectory() as folder:
        build = ["g++", "-O2", "-shared", "-fPIC", f"-DKERNEL={name}", "-xc++", "-", "-o", "k.so"]
        subprocess.run(build, input=BEFORE + source + AFTER, text=True, cwd=folder, check=True)
        library = ctypes.CDLL(f"{folder}/k.so")

    def launch(grid, block, arguments):
        # CuPy passes each value's bytes as they are, so a wrong width would go unnoticed on a GPU.
        assert [a.dtype.name for a in arguments] == ["uint64", *["uint32"] * 3, "uint64"]
        *numbers, totals = arguments
        values = [numpy.ctypeslib.as_ctypes_type(n.dtype)(int(n)) for n in numbers]
        library.launch(*grid, *block, *values, totals.ctypes)

    return launch


@contextmanager
def _device(number):
    if number is not None:
        Path(f"rank {os.environ['PMI_RANK']} took GPU {number}").touch()
    yield SimpleNamespace(attributes={"MultiProcessorCount": 1})


def _gpus():
    if os.environ.get("RANK_WITHOUT_A_GPU", "none") == os.environ.get("PMI_RANK"):
        raise RuntimeError("cudaErrorNoDevice")
    return 2


cuda = SimpleNamespace(Device=_device, runtime=SimpleNamespace(getDeviceCount=_gpus))
