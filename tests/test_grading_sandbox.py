"""What students' code can reach. Each probe is also run with no sandbox, to show that it works."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.grading import Graded, grade_notebooks, refusal
from tests.submissions import ANSWERS, answered, edited, write_folder
from tests.waiting import eventually


def right_only_after(action):
    """Exercise 02.1, which earns its points only if `action` raises nothing."""
    body = f"import os, socket, subprocess, time\n    {action}\n    cores ="
    blanks = dict.fromkeys(ANSWERS)
    return answered("02", None, blanks | {"02.1": edited("02.1", "cores =", body)})


@pytest.mark.environment
@pytest.mark.slow
def test_an_answer_reaches_nothing_of_the_instructors(tmp_path, monkeypatch):
    monkeypatch.setenv("INSTRUCTORS_TOKEN", "made up")
    (tmp_path / "exam.txt").write_text("questions")
    (tmp_path / "open").mkdir(mode=0o777)
    with socket.create_server(("127.0.0.1", 0)) as server:
        probes = {
            "network": f"socket.create_connection({server.getsockname()}, 2)",
            "file": f"os.stat({str(tmp_path / 'exam.txt')!r})",
            "models": f"os.stat({str(Path(__file__).parent / 'solutions/lesson_02.py')!r})",
            "classmate": f"os.stat({str(tmp_path / 'class/file/work.ipynb')!r})",
            "grades": f"os.stat({str(tmp_path / 'grades')!r})",
            "processes": f"os.stat('/proc/{os.getpid()}')",
        }
        notebooks = {name: right_only_after(action) for name, action in probes.items()}
        notebooks["harmless"] = right_only_after("open('notes.txt', 'w').write('fine')")
        notebooks["token"] = right_only_after("os.environ['INSTRUCTORS_TOKEN']")
        inside = grade_notebooks(tmp_path, notebooks)
        outside = grade_notebooks(tmp_path, notebooks, "--no-sandbox")
    assert {student for student, _, score in inside.scores if score != "0"} == {"harmless"}
    reached = {student for student, _, score in outside.scores if score != "0"}
    # Root's answers run as another user, who may not enter the test's folders either.
    assert reached >= ({"network", "processes"} if os.getuid() == 0 else probes.keys())
    assert "token" not in reached


@pytest.mark.environment
@pytest.mark.slow
def test_limits(tmp_path):
    mark = f"{os.getpid()}.5"
    sleep = f"subprocess.Popen(['sleep', '{mark}'], start_new_session=True)"
    hog = "[os.fork() or (b'x' * 2**28, time.sleep(9), os._exit(0)) for _ in range(5)]"
    past_a_limit = {
        "over 64 processes": f"[{sleep} for _ in range(100)]; time.sleep(9)",
        "over 1G of memory": f"{hog}; time.sleep(9)",
        "File too large": "open('big', 'wb').write(bytes(2**25))",
        "No space left": "[open(str(n), 'wb').write(bytes(2**23)) for n in range(9)]",
        "Read-only": "open('/dev/anything', 'w')",
        "labkit": "import labkit; open(labkit.__file__, 'a')",
    }
    notebooks = {name: right_only_after(action) for name, action in past_a_limit.items()}
    notebooks["leaves-one"] = right_only_after(sleep)
    notebooks["pool"] = right_only_after(
        "import multiprocessing; multiprocessing.Pool(2).map(abs, [1])"
    )
    graded = grade_notebooks(tmp_path, notebooks, course='memory = "1G"')
    for words in past_a_limit:
        assert graded.score(words)[0] == "0"
        assert words in graded.feedback(words).partition("did not work")[2]
    assert graded.score("leaves-one")[0] == graded.score("pool")[0] == "2"
    eventually(
        lambda: not any(mark in (p.info["cmdline"] or []) for p in psutil.process_iter(["cmdline"]))
    )


@pytest.mark.slow
@pytest.mark.needs("bubblewrap")
def test_submissions_inside_pythons_own_folders_are_hidden(tmp_path):
    """As they are under /usr/src/app, where containers often keep a project."""
    folder = Path(sys.prefix, "lib", f"class-{os.getpid()}")
    notebook = right_only_after(f"open({str(folder / 'a.ipynb')!r})")
    try:
        graded = Graded(write_folder(folder, {"a.ipynb": notebook}), tmp_path)
    finally:
        shutil.rmtree(folder)
    assert "FileNotFoundError" in graded.feedback("a")


@pytest.mark.root
@pytest.mark.skipif(os.getuid() != 0, reason="needs root")
@pytest.mark.slow
def test_roots_answers_do_not_run_as_root(tmp_path):
    graded = grade_notebooks(tmp_path, {"a": right_only_after("assert os.getuid() >= 60000")})
    assert graded.score("a")[0] == "2"


@pytest.mark.slow
def test_with_no_bubblewrap_grading_stops_and_says_how_to_go_on(tmp_path):
    path, out = write_folder(tmp_path / "class", {"a.ipynb": answered("02")}), tmp_path / "out"
    message = refusal("grade", path, "--out", out, status=1, PATH=str(tmp_path))
    assert "apt install bubblewrap" in message
    assert "--no-sandbox" in message
    assert not out.exists()
    assert Graded(path, out, "--no-sandbox", PATH=str(tmp_path)).score("a") == ("7", "7")


@pytest.mark.needs("bubblewrap")
@pytest.mark.slow
def test_where_namespaces_are_forbidden_grading_stops(tmp_path):
    path = write_folder(tmp_path / "class", {"a.ipynb": answered("02")})
    forbidding = ["bwrap", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    grade = [sys.executable, "-m", "labkit", "grade", path, "--out", tmp_path / "out"]
    result = subprocess.run(
        [*forbidding, "--dev-bind", "/", "/", *grade], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert result.stderr.startswith("bwrap: ")
    assert "--no-sandbox" in result.stderr
    assert not (tmp_path / "out").exists()
