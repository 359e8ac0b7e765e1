"""The compiled loop on other kinds of CPU, and the cache that keeps it."""

import ctypes
import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from llvmlite import binding, ir

import labkit
from labkit.montecarlo import count_hits, kernel
from labkit.montecarlo.lanes import BITS_32, BITS_64, Lanes
from labkit.montecarlo.with_python import count_by_pairs
from tests.counts import LARGE, awkward, counting_program, expected, python

REPORT = (
    "from labkit.montecarlo import count_hits, with_numba\n"
    "loaded = with_numba.count_pairs.stats.cache_hits\n"
    "print(count_hits(1000, 0), 'loaded' if loaded else 'compiled')"
)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are kinds of x86")
@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx2"), ("x86-64", "")])
@pytest.mark.slow
def test_older_cpus_count_the_same(cpu, features):
    cases = LARGE + awkward(3)
    program = counting_program("numba", cases)
    assert python(program, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features) == expected(cases)


def compiled_for(triple, features, lanes, spaced):
    """The loop as a function of its own, so that it can be built for any CPU."""
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    module = ir.Module()
    module.triple = triple
    function = ir.Function(module, ir.FunctionType(BITS_64, [BITS_32] * 4 + [BITS_64]), "loop")
    code = ir.IRBuilder(function.append_basic_block())
    code.ret(kernel.write_loop(Lanes(code, lanes, spaced), *function.args))
    machine = binding.Target.from_triple(triple).create_target_machine(features=features)
    built = binding.parse_assembly(str(module))
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(2))
    passes.getModulePassManager().run(built, passes)
    return built, machine


@pytest.mark.parametrize(
    ("triple", "features", "lanes", "multiplication"),
    [
        ("x86_64-linux-gnu", "+avx512f", 32, r"vpmulu?dq\s.*%zmm"),
        ("x86_64-linux-gnu", "+avx2", 16, r"vpmulu?dq\s.*%ymm"),
        ("aarch64-linux-gnu", "+neon", 16, r"um(?:ull|lal)2?\sv\d+\.2d"),
    ],
)
def test_each_product_is_one_vector_instruction(triple, features, lanes, multiplication):
    built, machine = compiled_for(triple, features, lanes, spaced=triple.startswith("x86"))
    in_a_register = {"+avx512f": 8, "+avx2": 4, "+neon": 2}[features]
    for_a_pair = (
        len(re.findall(multiplication, machine.emit_assembly(built))) * in_a_register / lanes
    )
    assert 21 <= for_a_pair <= 24  # 20 for Philox and 4 squares, less what the loop does not change


def test_vectors_on_the_stack_are_aligned():
    """Otherwise a worker's speed depends on where its stack happens to lie, by up to 30%."""
    built, machine = compiled_for("x86_64-linux-gnu", "+avx512f", 64, spaced=True)
    moves = re.findall(r"vmov(dq[au]|[au]ps).*%rsp", machine.emit_assembly(built))
    assert moves and set(moves) <= {"dqa", "aps"}


def test_arms_layout_counts_the_same_on_this_cpu():
    engine = binding.create_mcjit_compiler(*compiled_for(kernel.PLATFORM, "", 16, spaced=False))
    engine.finalize_object()
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_uint32] * 4, ctypes.c_int64)
    loop = signature(engine.get_function_address("loop"))

    def count_pairs(seed, high, first, pairs):
        whole = pairs - pairs % 16
        hits = 2 * whole - loop(seed, seed >> 32, high, first, whole // 16)
        rest = (2 * (pairs - whole), seed, 2 * ((high << 32) + first + whole) % 2**64)
        return hits + count_hits(*rest, "python")

    for seed, start, samples, hits in LARGE + awkward(3):
        assert count_by_pairs(count_pairs, 2**32, seed, start, samples) == hits


@pytest.fixture
def copy(folder):
    """A copy of the package in the current folder, which Python finds before the real one."""
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(labkit.__file__).parent, folder / "labkit", ignore=ignore)


@pytest.mark.slow
def test_a_second_run_does_not_compile_with_a_read_only_package(copy, tmp_path):
    for directory, _, _ in os.walk(copy):
        Path(directory).chmod(0o555)
    runs = [python(REPORT, LABKIT_HOME=str(tmp_path / "new home")) for _ in range(2)]
    assert runs == ["783 compiled\n", "783 loaded\n"]
    assert not list(copy.rglob("*.nbc"))  # root may write there, whatever the mode


@pytest.mark.slow
def test_a_change_to_any_file_of_the_kernel_compiles_again(copy):
    assert python(REPORT).startswith("783 ")
    stream = copy / "montecarlo/stream.py"
    stream.write_text(stream.read_text().replace("ROUNDS = 10", "ROUNDS = 7"))
    plain = python(
        "from labkit.montecarlo import *; print(count_hits(1000, 0, 0, 'python'), end='')"
    )
    assert python(REPORT) == f"{plain} compiled\n" != "783 compiled\n"


@pytest.mark.slow
def test_a_damaged_cache_is_replaced(tmp_path):
    home = {"NUMBA_CACHE_DIR": str(tmp_path)}
    python(REPORT, **home)
    for pattern in ("*.nbc", "*.nbi"):
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(file.read_bytes()[:40])
        assert [python(REPORT, **home) for _ in range(2)] == ["783 compiled\n", "783 loaded\n"]


@pytest.mark.slow
def test_it_counts_where_nothing_can_be_written(copy, tmp_path):
    (blocked := tmp_path / "a file").touch()  # no folder can be made below a file, even by root
    (copy / "montecarlo/__pycache__").touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LABKIT_HOME"], str(blocked / "below"))
    assert python(REPORT, **places) == "783 compiled\n"
