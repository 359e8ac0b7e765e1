"""`labkit pi` as a student meets it: typed numbers, progress, Ctrl-C and killed workers."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.commands import run_here, run_labkit
from tests.counts import python
from tests.sampling import sample
from tests.waiting import eventually

FOR_EVER = ["pi", "--samples=1e18", "--workers=2"]


@pytest.mark.parametrize("samples", ["1e8", "100_000_000"])
def test_samples_as_people_type_them(samples):
    result = run_here("pi", "--samples", samples, "--json")
    assert (json.loads(result.stdout)["samples"], result.stderr) == (10**8, "")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        *((f"--samples={n}", "samples must be a whole number") for n in ("-1", "1.5", "1e19")),
        (f"--seed={2**64}", "seed must be"),
        ("--rank-backend=numpy", "Choose from: threads"),
        ("--rank-backend=cuda", "Only the mpi back end"),
    ],
)
def test_bad_input(option, message):
    result = run_here("pi", option)
    assert (result.returncode, result.stdout, message in result.stderr) == (2, "", True)


def test_workers_that_go_unused_are_pointed_out():
    assert "--backend threads" in run_here("pi", "--backend=numpy", "--workers=4").stderr


@pytest.mark.slow
def test_a_log_gets_progress_only_when_asked():
    result = run_labkit("pi", "--backend=numpy", "--samples=2e7", "--progress", "--json")
    assert result.stderr.splitlines() == [f"{n}0% of 20,000,000 samples" for n in range(1, 11)]
    assert json.loads(result.stdout)["samples"] == 2e7


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def counting(backend, launcher=()):
    """A count that would take years. Yields its process, and a reader of its terminal."""
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    seen = bytearray()

    def screen():
        with suppress(OSError):
            seen.extend(os.read(ours, 2**16))
        return seen.decode(errors="replace")

    command = [*launcher, sys.executable, "-m", "labkit", *FOR_EVER, f"--backend={backend}"]
    variables = os.environ | {"TERM": "xterm"}
    options = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
    # A shell that runs the tests in the background has switched Ctrl-C off for them.
    command = ["env", "--default-signal=INT", *command]
    process = psutil.Popen(command, env=variables, start_new_session=True, **options)
    try:
        yield process, screen
    finally:
        if process.poll() is None:
            for each in [*process.children(recursive=True), process]:
                each.kill()
        process.wait()
        os.close(ours), os.close(theirs)


@pytest.mark.parametrize(
    "backend", sample(["python", "numpy", "numba", "threads", "processes", "cuda"], 1)
)
def test_a_terminal_shows_a_bar_and_ctrl_c_stops_everything(backend):
    with counting(backend) as (process, screen):
        eventually(lambda: "Counting" in screen())
        workers = process.children()
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        assert process.wait(60) == 130
        assert eventually(lambda: "Stopped by Ctrl-C" in screen())
        assert "Traceback" not in screen()
        assert all(map(has_ended, workers))


@pytest.mark.parametrize("where", ["suppress(KeyboardInterrupt)", "lock"])
def test_a_ctrl_c_that_python_drops_still_stops_the_count(where):
    program = f"""
import signal, threading
from contextlib import suppress
from labkit.cli.progress import showing_progress
signal.signal(signal.SIGINT, signal.default_int_handler)
lock = threading.Lock()
with suppress(KeyboardInterrupt), showing_progress(False) as show:
    with {where}:
        lock.locked() and lock.release()  # so leaving the block raises a RuntimeError
        signal.raise_signal(signal.SIGINT)
    show(1, 2)
    print("It went on.")
"""
    assert python(program) == ""


def test_a_ctrl_c_inside_a_finaliser_prints_no_traceback():
    program = """
import signal, sys, weakref
from contextlib import suppress
from labkit.cli.progress import showing_progress
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.stderr = sys.stdout
with suppress(KeyboardInterrupt), showing_progress(False) as show:
    weakref.finalize(set(), int, "another error")
    weakref.finalize(set(), signal.raise_signal, signal.SIGINT)
    show(1, 2)
    print("It went on.")
"""
    printed = python(program)
    assert "another error" in printed
    assert "KeyboardInterrupt" not in printed and "went on" not in printed


@pytest.mark.slow
def test_ctrl_c_stops_every_rank():
    with counting("mpi", ["mpiexec", "-n", "2"]) as (process, screen):

        def busy_ranks():
            found = [p for p in process.children(recursive=True) if p.cmdline()[1:2] == ["-m"]]
            return len(found) == 2 and all(p.cpu_times().user > 3 for p in found) and found

        ranks = eventually(busy_ranks)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) != 0
        assert eventually(lambda: all(map(has_ended, ranks)))
        assert "Traceback" not in screen()


@pytest.mark.slow
def test_a_killed_worker_is_reported():
    with counting("processes") as (process, screen):
        eventually(lambda: "Counting" in screen())
        process.children()[0].kill()
        assert process.wait(60) == 1
        assert eventually(lambda: "--mem" in screen())


@pytest.mark.slow
def test_workers_do_not_outlive_a_killed_parent():
    with counting("processes") as (process, screen):
        eventually(lambda: "Counting" in screen())
        workers = process.children()
        process.kill()
        assert len(workers) == 2
        assert eventually(lambda: all(map(has_ended, workers)))
