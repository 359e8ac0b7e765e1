"""Running again, being stopped, and `make grade` itself."""

import fcntl
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.commands import make
from tests.grading import Graded, refusal, rows_of
from tests.submissions import ANSWERS, answered, code, edited, write_folder
from tests.waiting import eventually

ROOT = Path(__file__).parent.parent


def with_only_02_1(source):
    return answered("02", None, dict.fromkeys(ANSWERS) | {"02.1": source})


def results_in(out):
    files = (file for file in out.rglob("*") if file.suffix in (".csv", ".html"))
    return {file.relative_to(out): file.read_bytes() for file in files}


@pytest.mark.slow
def test_only_changed_work_is_run_again_and_two_runs_agree(tmp_path, grade_here):
    by_chance = "import random\ndef cores_and_cpus(*_):\n    return random.random(), hash('a')"
    notebooks = {"a.ipynb": answered("02"), "b.ipynb": with_only_02_1(by_chance)}
    path = write_folder(tmp_path / "class", notebooks)

    def counts(*options):
        summary = grade_here(path, *options).summary
        return summary["checked"], summary["unchanged"]

    assert (counts(), counts()) == ((2, 0), (0, 2))
    elsewhere = Graded(path, tmp_path / "elsewhere", "--workers", "1")
    assert results_in(elsewhere.out) == results_in(tmp_path / "grades")
    notebooks["a.ipynb"]["cells"].append(code("print('only saved again')"))
    write_folder(path, notebooks | {"b.ipynb": with_only_02_1(edited("02.1"))})
    assert counts() == (1, 1)
    assert grade_here(path).score("b")[0] == "2"
    for file in (tmp_path / "grades/.cache").iterdir():
        file.write_bytes(b"")
    assert counts() == counts("--again") == (2, 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
@pytest.mark.needs("bubblewrap")
def test_a_stopped_run_leaves_no_process_and_resumes(tmp_path, grade_here, number):
    notebooks = {f"{name}.ipynb": with_only_02_1(edited("02.1")) for name in "abd"}
    waits = "import os\ncores_and_cpus = os.execvp('sleep', ['sleep', '999'])"
    notebooks["c.ipynb"] = with_only_02_1(waits)
    path, out = write_folder(tmp_path / "class", notebooks), tmp_path / "grades"
    with subprocess.Popen(
        [sys.executable, "-m", "labkit", "grade", path, "--out", out, "--workers", "1"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:

        def sleeper():
            with suppress(psutil.Error):
                family = psutil.Process(run.pid).children(recursive=True)
                return next((each for each in family if each.name() == "sleep"), None)

        answer = eventually(sleeper)
        run.send_signal(number)
        said = run.communicate()[1]
    if number == signal.SIGINT:
        assert (run.returncode, said.splitlines()[-1][:8]) == (130, "Stopped.")
    eventually(lambda: not answer.is_running())
    assert not (out / "scores.csv").exists()
    write_folder(path, {"c.ipynb": notebooks["a.ipynb"]})
    graded = grade_here(path)
    assert (graded.summary["unchanged"], graded.summary["checked"]) == (2, 2)
    assert [score for *_, score in graded.scores] == ["2"] * 4


@pytest.mark.needs("bubblewrap")
def test_two_runs_do_not_share_a_folder(tmp_path):
    path = write_folder(tmp_path / "class", {"a.ipynb": answered("02")})
    with (tmp_path / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "Another run" in refusal("grade", path, "--out", tmp_path)


@pytest.mark.slow
@pytest.mark.needs("bubblewrap")
def test_a_terminal_gets_a_progress_bar(tmp_path):
    slow = with_only_02_1("import time\nnap = time.sleep(0.6)\ncores_and_cpus = lambda *_: nap")
    path = write_folder(tmp_path / "class", {"a.ipynb": slow, "b.ipynb": slow})
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "labkit", "grade", path, "--out", tmp_path, "--workers=1"]
    subprocess.run(command, stderr=theirs, check=True, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = os.read(ours, 2**16).decode()
    os.close(ours)
    assert "Grading" in shown
    assert "50%" in shown


@pytest.mark.slow
@pytest.mark.needs("bubblewrap")
def test_make_grade_and_the_sample(tmp_path):
    (tmp_path / "Makefile").write_bytes((ROOT / "Makefile").read_bytes())
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    missing = make("grade", folder=tmp_path)
    assert (missing.returncode, "make sample" in missing.stderr) == (2, True)
    sample = make("sample", folder=tmp_path)
    assert "Graded 11 notebooks of 12 students." in sample.stdout, sample.stderr
    write_folder(tmp_path / "submissions", {"s1/a.ipynb": answered("03")})
    assert make("grade", folder=tmp_path).returncode == 0
    assert rows_of(tmp_path / "grades/scores.csv")[0]["score"] == "10"
    odd = write_folder(tmp_path / 'lab "3" $a (it\'s `é`)', {"s2/a.ipynb": answered("03")})
    assert make("grade", f"SUBMISSIONS={odd}", "ONLY=03", folder=tmp_path).returncode == 0
    assert rows_of(tmp_path / "grades/scores.csv")[0]["student"] == "s2"
