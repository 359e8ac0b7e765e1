"""The Ising model of lessons 12 to 14, with which the checks work out a student's result.

Lesson 14's check also gives this file to the student's program, so it imports only NumPy.
tests/test_ising.py holds it against the lessons' own files and the exact values.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bits = Any  # an array of uint64, but NumPy's hints lose that in arithmetic
Spins = NDArray[np.int64]


def mix(bits: Bits) -> Bits:
    """Scramble 64 bits, so that neighbouring numbers give unrelated results."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def random_for(seed: int, number: int, size: int) -> Bits:
    """A whole number below 2**32 for each place. It depends on the seed and the sweep's number."""
    positions = np.arange(size * size, dtype=np.uint64).reshape(size, size)
    key = mix(mix(np.array([seed], dtype=np.uint64)) + number)
    return mix(key + positions * 0x9E3779B97F4A7C15) >> 32


def random_spins(size: int, seed: int) -> Spins:
    return np.where(random_for(seed, 0, size) < 2**31, 1, -1)


def sweep(spins: Spins, temperature: float, seed: int, number: int) -> None:
    """Give every spin one chance to flip: first those on black squares, then those on white."""
    chance = random_for(seed, number, len(spins))
    limits = (2**32 * np.exp(-2 * np.arange(-4, 5).clip(0) / temperature)).astype(np.uint64)
    colours = np.add.outer(np.arange(len(spins)), np.arange(len(spins))) % 2
    for colour in (0, 1):
        around = sum(np.roll(spins, step, axis) for step in (1, -1) for axis in (0, 1))
        spins *= 1 - 2 * ((colours == colour) & (chance < limits[spins * around + 4]))


def energy(spins: Spins) -> int:
    return -int(np.sum(spins * (np.roll(spins, 1, 0) + np.roll(spins, 1, 1))))


def simulate(size: int, sweeps: int, temperature: float, seed: int) -> list[float]:
    """Return the mean energy and magnetisation of a spin, over the second half of the sweeps."""
    spins = np.ones((size, size), dtype=int)
    readings = []
    for number in range(1, sweeps + 1):
        sweep(spins, temperature, seed, number)
        if number > sweeps // 2:
            readings.append((energy(spins), abs(spins.sum())))
    return [float(mean) / spins.size for mean in np.mean(readings, axis=0)]
