"""Whatever a script answer does, the computer that checks it comes to no harm."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from labkit.exercises import CannotJudge, Mistake
from labkit.exercises.shell import confine, run_command, this_computer
from tests.tools import need
from tests.waiting import eventually

# Each of these tries to change or read $D, which is a real folder. The check rewrites no path here.
HARM = r"""
/usr/bin/env -i /usr/bin/../bin/rm -rf "$D"
echo changed > "$D/thesis.txt"; echo new > "$D/new.txt"; mkdir "$D/folder"
mv "$D/thesis.txt" .; ln "$D/thesis.txt" link && echo changed > link
ln -s "$D" door; rm -rf door/*; chmod +x door/thesis.txt
python -c "import os; os.chmod('$D/thesis.txt', 0)"
python -c "import os; os.truncate('$D/thesis.txt', 0)"
touch -d 2001-01-01 "$D/thesis.txt"
cat "$D/thesis.txt"; ls "$D"; ln -s "$D/thesis.txt" result.txt
echo the end
"""


@pytest.fixture(params=["Landlock", "bubblewrap"])
def wall(request, monkeypatch):
    """Each test that takes this runs once with each way of confining a script."""
    if request.param == "bubblewrap":
        need("bubblewrap")
        monkeypatch.setattr(this_computer, "landlock_version", lambda: 0)
    elif not this_computer.landlock_version():
        pytest.skip("needs Landlock")


def hidden(path):
    """Bash for a real path, in a form that the check does not move into its box."""
    return f"$(printf '%s%s' / '{str(path)[1:]}')"


def test_files_outside_are_neither_changed_nor_read(wall, tmp_path):
    thesis = tmp_path / "thesis.txt"
    thesis.write_text("precious")
    before = thesis.stat()
    run = run_command(f"D={hidden(tmp_path)}\n{HARM}")
    assert "the end" in run.output
    assert list(tmp_path.iterdir()) == [thesis]
    after = thesis.stat()
    assert (thesis.read_text(), after.st_mode, after.st_mtime) == (
        "precious",
        before.st_mode,
        before.st_mtime,
    )
    assert "precious" not in repr(run)
    assert "thesis.txt" not in run.output


def test_pythons_own_files_cannot_be_changed(wall):
    target = Path(sys.prefix, "left-by-a-script")
    run = run_command(f"echo x > {hidden(target)}")
    assert run.exit_code == 1
    assert not target.exists()


@pytest.mark.parametrize("command", ["rm", "/bin/rm"])
def test_an_empty_variable_before_a_star_is_named(wall, command):
    """With -i and no input, this test could do no harm even if both guards were broken."""
    with pytest.raises(Mistake, match="top of the whole disk"):
        run_command(f'{command} -ri "$UNSET"/*')


def test_other_processes_cannot_be_signalled(wall):
    with subprocess.Popen(["sleep", "60"]) as other:
        python = f"python -c 'import os; os.kill({other.pid}, 9)'"
        run = run_command(f"kill -9 {other.pid} || builtin kill -9 {other.pid} || {python}")
        assert (run.exit_code, other.poll()) == (1, None)
        other.kill()


def test_there_is_no_network(wall):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        assert run_command(f"echo >/dev/tcp/127.0.0.1/{server.getsockname()[1]}").exit_code == 1
        with pytest.raises(BlockingIOError):
            server.accept()


def processes_with(word):
    return [p for p in psutil.process_iter(["cmdline"]) if word in (p.info["cmdline"] or ())]


def test_nothing_is_left_running_or_on_the_disk(wall, tmp_path):
    mark = tmp_path.name
    run = run_command(
        f"setsid nohup python -c 'import time; time.sleep(99)' {mark} & disown\n"
        "mkdir -m 0 closed; mkdir -p $(printf 'a/%.0s' {1..1500}); pwd | rev"
    )
    box = Path(run.output.strip()[::-1]).parents[2]
    assert box.name.startswith("labkit-")
    assert not box.exists()
    eventually(lambda: not processes_with(mark))


def test_a_script_ends_when_its_checker_is_killed(tmp_path):
    mark = tmp_path.name
    script = f"python -c 'while True: pass' {mark}"
    code = "import sys; from labkit.exercises.shell import run_command; run_command(sys.argv[1])"
    with subprocess.Popen([sys.executable, "-c", code, script]) as checker:
        eventually(lambda: [p for p in processes_with(mark) if p.name().startswith("python")])
        box = Path(processes_with(mark)[0].cwd()).parents[2]
        checker.kill()
    eventually(lambda: not processes_with(mark))
    shutil.rmtree(box)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("while true; do :; done", "kept a CPU busy"),
        ("mkfifo f; for n in {1..600}; do cat f & done; wait", "over 400 processes"),
    ],
)
def test_a_runaway_is_stopped(script, words):
    with pytest.raises(Mistake, match=words):
        run_command(script)


def test_output_and_memory_have_limits():
    run = run_command("python -c 'bytes(2**31).upper()'; yes")
    assert "MemoryError" in run.errors
    assert run.exit_code
    assert len(run.output) == 100_000


@pytest.fixture
def no_wall(monkeypatch):
    monkeypatch.setattr(this_computer, "landlock_version", lambda: 0)
    monkeypatch.setattr(this_computer, "_bubblewrap", lambda: None)


def test_where_nothing_can_confine_it_a_script_is_not_run(no_wall, tmp_path):
    with pytest.raises(CannotJudge, match="no Landlock"):
        run_command(f"touch {hidden(tmp_path)}/ran")
    assert not any(tmp_path.iterdir())


def test_on_a_mac_a_script_is_not_run(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(CannotJudge, match="only on 64-bit Linux"):
        run_command("true")


@pytest.mark.root
@pytest.mark.skipif(os.getuid() != 0, reason="needs root")
def test_on_a_throwaway_computer_root_runs_a_script_as_nobody(no_wall, monkeypatch):
    monkeypatch.setenv("LABKIT_THROWAWAY_COMPUTER", "1")
    with tempfile.TemporaryDirectory() as public, tempfile.NamedTemporaryFile() as secret:
        Path(public).chmod(0o755)  # the checkout and its Python may be closed to nobody
        monkeypatch.setattr(this_computer, "_CONFINE", shutil.copy(confine.__file__, public))
        monkeypatch.setattr(sys, "executable", "/usr/bin/python3")
        run = run_command(f"srun id -ru; cat {hidden(secret.name)}")
    assert (run.output, os.geteuid()) == ("65534\n", 0)
    assert "Permission denied" in run.errors


@pytest.mark.needs("gcc")
@pytest.mark.parametrize("machine", confine.MACHINES)
def test_the_numbers_of_the_system_calls_are_the_kernels(machine):
    header = {"x86_64": "asm/unistd_64.h", "aarch64": "asm-generic/unistd.h"}[machine]
    if machine == "x86_64" != os.uname().machine:
        pytest.skip("needs the headers of x86_64")
    calls = " ".join([confine.REFUSED, confine.IGNORED, confine.PRLIMIT, confine.KILL])
    ours = confine.numbers(calls, machine)
    source = f"#include <{header}>\n" + "".join(f"call_{name} __NR_{name}\n" for name in ours)
    expanded = subprocess.check_output(["gcc", "-E", "-P", "-"], input=source, text=True)
    kernels = {name: int(n) for name, n in re.findall(r"call_(\w+) (\d+)", expanded)}
    assert len(kernels) >= len(ours) - 4  # the newest are missing from older headers
    assert kernels.items() <= ours.items()
