"""`check_answer` stops any function at the limits, and leaves the kernel as it was."""

import os
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from jupyter_client.manager import start_new_kernel

import labkit
from labkit.course.course_file import CourseFile
from labkit.errors import BadInput
from labkit.exercises import in_a_thread
from labkit.exercises.answer_limits import MOST_PRINTED, WAITING_FACTOR, LimitKeys
from labkit.exercises.verdict import VERDICT_MIME_TYPE
from labkit.grading.run import sandbox
from tests.waiting import eventually

SET_UP = """
import ctypes, math, multiprocessing, os, signal, subprocess, threading, time
os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
import numba, numpy as np
from numba import cuda
from labkit import check_answer
kept = [1, 2]

@numba.njit("int64(int64)")
def spin(n):
    while n != 2:
        n = (n * 4 + 1) % 1000
    return n
"""
RIGHT = "return rows * columns * each / 2**20"
COMPUTING, WAITING = "still computing after 1 seconds", "not finished after 3 seconds"


class Kernel:
    """A real IPython kernel, in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.manager, self.client = start_new_kernel(cwd=folder, startup_timeout=120)
        self.process = psutil.Process(self.manager.provisioner.pid)
        self.run(SET_UP)

    def run(self, code, seconds=10):
        """Run a cell, with this time limit for answers, and return all its output."""
        (self.folder / "course.toml").write_text(f'seconds = {seconds}\nmemory = "300M"')
        shown = []
        self.client.execute_interactive(code, timeout=300, output_hook=shown.append)
        contents = [message["content"] for message in shown]
        assert [content["evalue"] for content in contents if "evalue" in content] == []
        return contents

    def check(self, code, seconds=10):
        """Run a cell that ends with a check, and return the verdict and what was printed."""
        contents = self.run(code, seconds)
        printed = "".join(
            c.get("text") or c.get("data", {}).get("text/plain", "") for c in contents
        )
        [verdict] = filter(None, (c.get("data", {}).get(VERDICT_MIME_TYPE) for c in contents))
        return verdict, printed

    def assert_is_as_before(self):
        assert self.process.children(recursive=True) == []
        self.run("assert kept == [1, 2]")
        assert self.check(cell_with(RIGHT))[0]["outcome"] == "passed"


def cell_with(body):
    answer = "def answer(rows, columns, each):\n" + textwrap.indent(body, "    ")
    return f"{answer}\ncheck_answer('07.1', answer)"


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    started = Kernel(tmp_path_factory.mktemp("kernel"))
    yield started
    started.client.stop_channels()
    started.manager.shutdown_kernel(now=True)


def stopped(message, *reasons):
    """On a very busy machine, the clock runs out before the CPU time does."""
    return any(reason in message for reason in (*reasons, *([WAITING] * (COMPUTING in reasons))))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "seconds", "reason"),
    [
        ("kept.clear()\nwhile True: pass", 1, COMPUTING),
        ("while True:\n    try: spin(1)\n    except BaseException: pass", 1, COMPUTING),
        ("np.broadcast_to(1.0, (10**7, 10**7)).sum()", 1, COMPUTING),
        ("time.sleep(1000)", 1, WAITING),
        ("return float(input('How many? '))", 10, "nobody can type"),
        ("hoard = []\nwhile True: hoard.append(b'x' * 10**7)", 10, "over 300M of memory"),
        ("os._exit(0)", 10, "It ended Python"),
        ("ctypes.string_at(0)", 10, "Python crashed: Segmentation fault"),
        ("return answer(rows, columns, each)", 10, "RecursionError"),
        ("return iter(int, 1)", 10, "over 1,000,000 items"),
    ],
)
def test_a_runaway_answer_is_stopped(kernel, body, seconds, reason):
    verdict, _ = kernel.check(cell_with(body), seconds)
    assert verdict["outcome"] == "wrong"
    assert stopped(verdict["message"], reason), verdict["message"]
    kernel.assert_is_as_before()


@pytest.mark.slow
def test_an_endless_kernel_and_waiting_ranks_leave_no_thread(kernel):
    kernel.run("threads = threading.active_count()")
    endless = "@cuda.jit\ndef f(xs, ys, total):\n    while True: pass\ncheck_answer('05.3', f)"
    assert stopped(kernel.check(endless, 1)[0]["message"], COMPUTING)
    waiting = "check_answer('06.1', lambda *_: threading.Event().wait())"
    assert WAITING in kernel.check(waiting, 1)[0]["message"]
    kernel.run("assert threading.active_count() <= threads and cuda.__name__ == 'numba.cuda'")
    kernel.assert_is_as_before()


@pytest.mark.slow
def test_what_an_answer_prints_is_shown_up_to_a_limit(kernel):
    body = "print('π', end='')\nos.system('echo shell >&2')\ndisplay({'a': 1})\n"
    verdict, printed = kernel.check(cell_with(body + RIGHT))
    assert verdict["outcome"] == "passed"
    assert printed.count("π") == printed.count("shell") == printed.count("{'a': 1}") >= 3
    verdict, printed = kernel.check(cell_with("while True: print('again')"), 1)
    assert stopped(verdict["message"], COMPUTING)
    assert "The rest is not shown" in printed
    assert len(printed) < MOST_PRINTED + 1000


STARTS_OTHERS = """\
own_group = subprocess.Popen(["sleep", "100"], start_new_session=True).pid
orphan = subprocess.check_output("sleep 100 >/dev/null & echo $!", shell=True, text=True)
with open("pids", "w") as file:
    file.write(f"{os.getpid()} {own_group} {orphan}")
signal.signal(signal.SIGINT, signal.SIG_IGN)
spin(1)
"""


def start_an_answer_with_children(kernel):
    """Start a check that does not end, and return the ids of the answer's processes."""
    kernel.run("", seconds=600)
    (file := kernel.folder / "pids").write_text("")
    kernel.client.execute(cell_with(STARTS_OTHERS), stop_on_error=False)
    return [int(pid) for pid in eventually(lambda: file.read_text().split())]


@pytest.mark.slow
def test_interrupt_ends_all_that_the_answer_started(kernel):
    pids = start_an_answer_with_children(kernel)
    kernel.manager.interrupt_kernel()
    assert kernel.client.get_shell_msg(timeout=60)["content"]["ename"] == "KeyboardInterrupt"
    eventually(lambda: all(map(has_ended, pids)), 20)
    kernel.assert_is_as_before()


@pytest.mark.slow
def test_an_answer_does_not_outlive_its_kernel(tmp_path):
    kernel = Kernel(tmp_path)
    try:
        pids = start_an_answer_with_children(kernel)
        kernel.process.kill()
        eventually(lambda: all(map(has_ended, pids)), 20)
    finally:
        kernel.client.stop_channels()
        kernel.manager.shutdown_kernel(now=True)


PARALLEL = {
    "numba": "@numba.njit(parallel=True)\ndef work():\n    return np.ones(10**5).sum() / 10**5",
    "BLAS": "def work():\n    return (np.eye(300) @ np.eye(300))[0, 0]",
    "pool": "def work():\n    with multiprocessing.Pool(2) as pool:\n"
    "        return pool.map(abs, [-1])[0]",
    "MPI": "from mpi4py import MPI\ndef work():\n    return MPI.COMM_WORLD.allreduce(1)",
    "PyTorch": "import torch\ntorch.set_num_threads(2)\n"
    "def work():\n    return float(torch.ones(10**6).exp().log().max().round())",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "library",
    [*list(PARALLEL)[:-1], pytest.param("PyTorch", marks=pytest.mark.needs("PyTorch"))],
)
def test_an_answer_may_use_a_parallel_library_that_the_kernel_has_used(kernel, library):
    kernel.run(f"{PARALLEL[library]}\nassert work() == 1")
    verdict, printed = kernel.check(cell_with(f"{RIGHT} * work()"), 60)
    assert verdict["outcome"] == "passed", printed
    kernel.run("assert work() == 1")


def test_the_limits_are_the_graders():
    defaults = {name: CourseFile.model_fields[name].default for name in LimitKeys.model_fields}
    assert LimitKeys().model_dump() == defaults
    assert WAITING_FACTOR == sandbox.WAITING_FACTOR


def test_a_bad_limit_is_refused(folder):
    (folder / "course.toml").write_text('seconds = "ten"')
    with pytest.raises(BadInput, match=r"(?s)course\.toml.*seconds"):
        labkit.check_answer("07.1", max)


def test_an_answer_may_use_a_pool_that_is_already_running():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        names = {"pool": pool}
        exec("def run(f): return pool.submit(f).result()", names)
        answer = eval("lambda a, b, c: run(lambda: a * b * c / 2**20)", names)
        assert labkit.check_answer("07.1", answer).outcome == "passed"


def test_a_process_with_a_cuda_device_open_is_not_forked(tmp_path, monkeypatch, capsys):
    device = tmp_path / "device"
    monkeypatch.setattr(in_a_thread, "CUDA_DEVICES", [str(device.resolve())])
    with device.open("w"):
        labkit.check_answer("07.1", lambda *_: print(os.getpid()))
    labkit.check_answer("07.1", lambda *_: print(os.getpid()))
    while_open, afterwards = map(int, capsys.readouterr().out.split())
    assert while_open == os.getpid() != afterwards


@pytest.mark.slow
def test_with_no_fork_an_endless_loop_is_still_stopped(folder, monkeypatch, capsys):
    def endless(*_):
        while True:
            print("again")

    (folder / "course.toml").write_text("seconds = 1")
    monkeypatch.delattr(os, "fork")
    threads = set(threading.enumerate())
    assert stopped(labkit.check_answer("06.1", endless).message, COMPUTING)
    assert set(threading.enumerate()) <= threads
    assert len(capsys.readouterr().out) < MOST_PRINTED + 1000
    assert "nobody can type" in labkit.check_answer("07.1", lambda *_: input()).message
    assert labkit.check_answer("07.1", lambda a, b, c: a * b * c / 2**20)
