"""Lesson 09's programs, scripts, modulefiles and X11, beyond what running the notebook shows."""

import ast
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import psutil
import pytest

import labkit
from labkit import Job
from labkit.errors import SiteUnreachable
from labkit.practice import gpus
from labkit.practice.without_x11 import slurm_without_x11
from tests.counts import ALL, MEDIUM, awkward
from tests.course import LESSONS
from tests.expected.lesson_09 import ALSO_RIGHT, MISTAKES
from tests.lessons import source_files
from tests.solutions import model_answers
from tests.tools import need

LESSON = nbformat.read(next(file for file in LESSONS if file.name[:2] == "09"), as_version=4)
SOURCES = source_files(LESSON)

pytestmark = pytest.mark.adapts
needs_compilers = pytest.mark.needs("gcc", "g++")

# Just enough of CUDA to run the program on the CPU, one thread after another.
CUDA_ON_THE_CPU = """
#include <stdlib.h>
#include <string.h>
#define __global__
struct { unsigned x; } blockIdx, threadIdx, blockDim, gridDim;
enum cudaError_t { cudaSuccess, cudaMemcpyDeviceToHost };
typedef unsigned long long Count;
void atomicAdd(Count *to, Count n) { *to += n; }
const char *cudaGetErrorString(cudaError_t) { return ""; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaMemset(void *to, int value, size_t n) { memset(to, value, n); return cudaSuccess; }
cudaError_t cudaMalloc(Count **to, size_t n) { return cudaMemset(*to = (Count *) malloc(n), 7, n); }
cudaError_t cudaMemcpy(void *to, void *from, size_t n, int)
{ memcpy(to, from, n); return cudaSuccess; }
#define EACH_THREAD(blocks, threads) gridDim.x = blocks; blockDim.x = threads; \\
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) \\
        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)
"""


@pytest.fixture
def sources(folder):
    for name in ("darts.h", "pi_openmp.c", "pi_openacc.c", "pi_cuda.cu"):
        Path(name).write_text(SOURCES[name])


def build(command):
    subprocess.run([*command.split(), "-O2", "-o", "program"], check=True)


def assert_exact_counts(cases):
    for seed, start, samples, hits in cases:
        if start == 0:
            said = subprocess.check_output(["./program", str(samples), str(seed)], text=True)
            assert f": {hits} hits" in said


@needs_compilers
@pytest.mark.parametrize(
    "command",
    [
        "gcc -fopenmp pi_openmp.c",
        "gcc -fopenacc pi_openacc.c",
        "g++ -fopenacc pi_openacc.c",  # nvc++ reads it as C++ too
    ],
)
def test_the_c_programs_give_the_reference_counts(sources, monkeypatch, command):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    build(f"{command} -Wall -Werror")
    assert_exact_counts([*MEDIUM, *awkward(3)])
    without_arguments = subprocess.run(["./program"], capture_output=True, text=True)
    assert without_arguments.returncode == 2 and "SAMPLES SEED" in without_arguments.stderr


@needs_compilers
def test_is_hit_far_along_the_stream(sources):
    cases = [*MEDIUM, *awkward(1)]
    calls = "".join(f"count({seed}u, {start}u, {samples});" for seed, start, samples, _ in cases)
    Path("far.c").write_text(
        '#include <stdio.h>\n#include "darts.h"\n'
        "void count(uint64_t seed, uint64_t start, int samples) { int hits = 0;\n"
        "  for (int i = 0; i < samples; i++) hits += is_hit(seed, start + i);\n"
        '  printf("%d ", hits); }\n'
        f"int main() {{ {calls} }}\n"
    )
    build("gcc far.c")
    assert subprocess.check_output(["./program"], text=True).split() == [str(c[3]) for c in cases]


@needs_compilers
def test_the_logic_of_the_cuda_c_program_on_the_cpu(sources):
    program = re.sub(r"(\w+)<<<(.*)>>>", r"EACH_THREAD(\2) \1", SOURCES["pi_cuda.cu"])
    Path("on_cpu.cpp").write_text(CUDA_ON_THE_CPU + program)
    build("g++ on_cpu.cpp")
    assert_exact_counts([*MEDIUM, *awkward(1)])  # fewer samples than threads, and more


@pytest.mark.gpu
@pytest.mark.skipif(not gpus.count_usable(), reason="NO REAL GPU with the gpu extra")
@pytest.mark.parametrize("command", ["nvcc pi_cuda.cu", "nvc++ -acc=gpu pi_openacc.c"])
def test_on_a_real_gpu(sources, command):
    need(command.split()[0])
    build(command)
    assert_exact_counts([*ALL, *awkward(1)])


def hand_written_script():
    cell = next(cell for cell in LESSON.cells if cell.source.startswith('Path("own_module.sh")'))
    text = ast.unparse(ast.parse(cell.source).body[0].value.args[0])
    return eval(text, {"load": "module load {}\n".format, "build_tools": "gcc/12.2.0", "seed": 1})


def test_scripts_with_modules_pass_labkit_check_and_shellcheck(local):
    job = Job("./pi_openmp 1000 1", cpus_per_task=2, memory="200M", modules=["gcc/12.2.0", "cmake"])
    assert "\nmodule load gcc/12.2.0 cmake\n" in local.script(job)
    shellcheck = shutil.which("shellcheck", path=Path(sys.executable).parent)
    for script in (local.script(job), hand_written_script()):
        assert not labkit.check_script(script).findings
        result = subprocess.run([shellcheck, "-"], input=script, capture_output=True, text=True)
        assert (result.returncode, result.stdout) == (0, "")


def test_the_real_module_command_agrees_with_the_check_of_a_modulefile(local, folder):
    edits = [edit[1:3] for edit in (*ALSO_RIGHT, *MISTAKES) if edit[0] == "09.4"]
    (folder / "my-modules/dartboard").mkdir(parents=True)
    verdicts, commands = [], ['module use "$PWD/my-modules"']
    for version, (old, new) in enumerate([("", ""), *edits]):
        names = {}
        exec(model_answers()["09.4"].replace(old, new, 1), names)
        verdicts.append(bool(labkit.check_answer("09.4", names["modulefile"])))
        Path(f"my-modules/dartboard/{version}").write_text(names["modulefile"].lstrip())
        commands.append(f'(module load dartboard/{version}; echo "$VIRTUAL_ENV:$PATH")')
    loaded = local.shell("\n".join(commands)).stdout.splitlines()
    assert [line.startswith(f"{folder}/my-env:{folder}/my-env/bin:") for line in loaded] == verdicts
    assert set(verdicts) == {True, False}


def on_the_login_node(command, *options):
    site = labkit.connect("practice-ssh").site
    ssh = [site.ssh_program, "-F", site.ssh_config, *options, "practice", command]
    return subprocess.run(ssh, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@pytest.fixture
def display(screen, practice_cluster):
    need("Xvfb", "xauth", "xdpyinfo")
    return screen


def test_a_program_on_a_node_reaches_the_screen_through_both_tunnels(display):
    on_node = 'echo "$SLURMD_NODENAME"; echo "$DISPLAY"; xdpyinfo'
    reply = on_the_login_node(f'echo "$DISPLAY"; srun --x11 sh -c {shlex.quote(on_node)}', "-X")
    assert reply.returncode == 0, reply.stderr
    login_display, node, node_display, report = reply.stdout.split("\n", 3)
    assert node.startswith("cpu")
    # All three are one computer, so an inherited DISPLAY would work too, and would prove nothing.
    assert len({name.partition(".")[0] for name in (display, login_display, node_display)}) == 3
    assert re.search(rf"name of display: +{node_display}\n", report)
    directly = subprocess.check_output(["xdpyinfo"], text=True)
    for fact in ("vendor string", "dimensions", "root window id"):
        assert re.search(rf"{fact}:.*\n", directly)[0] in report


def test_a_slurm_without_x11_refuses_and_leaves_nothing_behind(display):
    with slurm_without_x11() as other:
        reply = on_the_login_node(f"{other}/srun --x11 xdpyinfo", "-X")
        controller = psutil.Process(int((other / "slurmctld.pid").read_text()))
    assert reply.returncode and "X11 forwarding not available" in reply.stderr
    controller.wait(60)
    assert not other.exists()


def test_a_slurm_without_x11_needs_the_practice_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("LABKIT_HOME", str(tmp_path))
    with pytest.raises(SiteUnreachable, match="labkit cluster up"), slurm_without_x11():
        pass
