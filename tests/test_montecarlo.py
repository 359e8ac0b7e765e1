"""The CPU back ends count the reference hits, from any start and with any number of workers."""

import os
import tracemalloc

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labkit.errors import BadInput
from labkit.montecarlo import count_hits, estimate_pi, pools, with_numba, work
from labkit.montecarlo.with_python import philox
from tests.counts import ALL, EDGES, LARGE, MEDIUM, awkward, counting_program, expected, python
from tests.counts import start_near as near
from tests.sampling import sample

SEEDS, EDGE = st.integers(0, 2**64 - 1), st.sampled_from(EDGES)


def test_philoxs_known_answer():
    assert philox(0, 0) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)


@pytest.mark.parametrize(
    ("backend", "cases"),
    sample(
        [
            ("threads", ALL),
            ("numba", ALL),
            ("processes", ALL),
            ("numpy", LARGE),
            ("python", MEDIUM),
        ],
        1,
    ),
)
def test_reference_counts(backend, cases):
    cases = cases + awkward(3)
    assert python(counting_program(backend, cases), SLURM_CPUS_PER_TASK="3") == expected(cases)


@given(SEEDS, EDGE, st.integers(0, 400), st.integers(1, 400), st.integers(1, 9))
def test_any_piece_counts_the_same_everywhere(seed, edge, before, samples, workers):
    start = near(edge, before, samples)
    one_by_one = sum(count_hits(1, seed, i, "python") for i in range(start, start + samples))
    for backend in ("python", "numpy", "numba", "threads"):
        assert estimate_pi(samples, seed, start, backend, workers).hits == one_by_one


@settings(max_examples=12)
@given(SEEDS, EDGE, st.integers(0, 2**22), st.integers(2**21, 2**22), st.integers(1, 5))
def test_long_pieces_agree(seed, edge, before, samples, workers):
    """Long enough for several of NumPy's blocks, and for several pieces in a pool."""
    start = near(edge, before, samples)
    hits = count_hits(samples, seed, start, "numpy")
    assert count_hits(samples, seed, start) == hits
    assert estimate_pi(samples, seed, start, "threads", workers).hits == hits


@pytest.mark.slow
def test_more_hits_than_32_bits_hold():
    samples = 3 * 2**31
    assert with_numba.count(7, 0, samples) == pytest.approx(samples * numpy.pi / 4, 1e-4)


@given(st.integers(0, 2**63), st.integers(0, 2**63), st.integers(1, 50))
def test_a_split_is_even_and_loses_nothing(start, samples, parts):
    starts, sizes = zip(*work.split(start, samples, parts), strict=True)
    assert list(starts) == [start + sum(sizes[:part]) for part in range(parts)]
    assert (sum(sizes), max(sizes) - min(sizes) <= 1) == (samples, True)


@pytest.mark.parametrize("backend", ["python", "numpy", "numba", "threads"])
def test_progress_only_rises_and_ends_at_the_total(backend):
    samples, seen = {"python": 2**15, "numpy": 2**21}.get(backend, 2**27) + 1, []
    estimate_pi(samples, 1, 5, backend, progress=lambda *state: seen.append(state))
    assert len(seen) > 2
    assert (seen, seen[-1]) == (sorted(set(seen)), (samples, samples))


@pytest.mark.parametrize("backend", sample(["numpy", "python", "numba", "threads"], 2))
def test_the_largest_count_is_not_laid_out_in_memory(backend):
    def stop(done, total):
        raise KeyboardInterrupt

    count_hits(2, 1, backend=backend)
    tracemalloc.start()
    with pytest.raises(KeyboardInterrupt):
        estimate_pi(2**63 - 1, 1, backend=backend, workers=2, progress=stop)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**21


def test_workers_that_share_a_cpu_get_shorter_pieces(monkeypatch):
    monkeypatch.setattr(pools, "usable_cpus", lambda: 2)
    assert pools.piece_size(2**50, 2) == 512 * pools.piece_size(2**50, 1024)


@pytest.mark.parametrize(
    ("variables", "workers", "in_each_of_4_ranks"),
    [
        ({"SLURM_CPUS_PER_TASK": "37", "NCPUS": "8"}, 37, 37),
        ({"NCPUS": "8"}, 8, 2),
        ({"SLURM_CPUS_ON_NODE": "3"}, 3, 1),
        ({"SLURM_CPUS_PER_TASK": "", "NCPUS": "many"}, 5, 1),
        ({}, 5, 1),
    ],
)
def test_workers_default_to_the_allocation(monkeypatch, variables, workers, in_each_of_4_ranks):
    monkeypatch.setattr(os, "environ", variables)
    monkeypatch.setattr(os, "cpu_count", lambda: 128)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1, 2, 3, 4})
    assert estimate_pi(10, 1, backend="threads").workers == workers
    assert work.default_threads_in_a_rank(4) == in_each_of_4_ranks


@pytest.mark.parametrize("samples", [1000, 1e3, "1e3", "1_000", " 1000 ", "1.0E3", numpy.int8(125)])
def test_ways_to_write_a_number(samples):
    assert estimate_pi(samples, 0).samples == float(samples)


def test_a_large_number_in_text_keeps_every_digit():
    assert count_hits(1001, str(2**63 + 5), str(2**33 - 501)) == 779


@pytest.mark.parametrize(
    "wrong",
    [
        *({"samples": n} for n in (0, -5, 2.5, 2**63, "1,000", "nan", "inf", "1e999999999", None)),
        *({"seed": seed} for seed in (-1, 2**64, 0.5, 2.0**60)),
        {"samples": "100.000"},
        {"start": 2**64 - 9},
        {"workers": 0},
        {"workers": 1025},
    ],
)
def test_bad_numbers(wrong):
    with pytest.raises(BadInput, match=next(iter(wrong))):
        estimate_pi(**{"samples": 10, "seed": 1, **wrong})
