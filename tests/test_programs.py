"""What a check can do with a student's program, with real compilers and MPI, in both places."""

import functools
import os
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from labkit.course.loading import load_course
from labkit.display.cards import with_code
from labkit.errors import BadInput
from labkit.exercises import CannotJudge, Mistake, ProgramRun, StudentProgram
from labkit.exercises.programs.program_command import Ending
from labkit.exercises.programs.program_runner import runner_for_a_notebook
from labkit.grading.run.judging import ready_judge
from tests.tools import need
from tests.waiting import eventually

pytestmark = pytest.mark.slow

MPI = "import sys, time\nfrom mpi4py import MPI\nworld = MPI.COMM_WORLD\n"


@functools.cache
def sandbox():
    need("bubblewrap")
    return ready_judge(load_course(), [], sandboxed=True).sandbox


def runner_in(place):
    return sandbox().runner(threading.Event()) if place == "grader" else runner_for_a_notebook()


@pytest.fixture(params=["notebook", pytest.param("grader", marks=pytest.mark.needs("bubblewrap"))])
def runner(request):
    return runner_in(request.param)


def program_of(source, runner=None, name="a.py", doubt=str):
    return StudentProgram(name, source.encode(), runner or runner_for_a_notebook(), doubt)


def failure(call, *arguments, kind=Mistake, **options):
    with pytest.raises(kind) as raised:
        call(*arguments, **options)
    return str(raised.value)


def processes_with(mark):
    return [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or ())]


def test_a_run_gets_its_inputs_and_leaves_nothing_to_the_next(runner):
    source = (
        "import os, sys\n"
        "print(sys.argv[1:], input(), os.environ['COLOUR'], sorted(os.listdir()))\n"
        "open('out.bin', 'wb').write(open('data/in.bin', 'rb').read()[::-1])\n"
        "sys.exit(print('é', file=sys.stderr) or 3)"
    )
    program = program_of(source, runner)
    given = {"files": {"data/in.bin": b"\0\xff"}, "environment": {"COLOUR": 7}, "any_status": True}
    for _ in range(2):
        run = program.run("python a.py 'b c'", "$x; y", 1.5, stdin="žluť", **given)
        assert run.stdout == "['b c', '$x; y', '1.5'] žluť 7 ['a.py', 'data']\n"
        assert (run.status, run.stderr, run.files) == (3, "é\n", {"out.bin": b"\xff\0"})


@pytest.mark.needs("gcc", "make")
def test_make_builds_with_the_checks_files_and_openmp_gets_its_threads(runner):
    source = "#include <omp.h>\nint team(void) { int n;\n#pragma omp parallel\n"
    source += "#pragma omp single\nn = omp_get_num_threads();\nreturn n; }"
    main = '#include <stdio.h>\nint team(void);\nint main(void) { printf("%d", team()); }'
    program = program_of(source, runner, "a.c")
    files = {"main.c": main, "Makefile": "a:\n\tgcc -fopenmp a.c main.c -o a\n"}
    program.build("make", files=files, show=True)
    assert [program.run("./a", threads=n).stdout for n in (1, 5)] == ["1", "5"]
    assert "printed `1`" in failure(program.run("./a", show=True).expect, 2)


def test_ranks_print_in_order_and_only_the_first_reads(runner):
    source = MPI + "time.sleep((3 - world.rank) / 20)\n"
    source += "print(world.allreduce(world.rank), len(sys.stdin.read()), world.rank)"
    run = program_of(source, runner).run("python a.py", ranks=4, stdin="x" * 10**6)
    assert run.stdout == "6 1000000 0\n6 0 1\n6 0 2\n6 0 3\n"


def test_a_rank_that_fails_first_does_not_cut_off_what_another_prints():
    source = MPI + "MPI.Finalize()\nimport os\nif os.environ['PMI_RANK'] == '0':\n"
    source += "    time.sleep(0.3); print('usage')\nsys.exit(2)"
    run = program_of(source).run("python a.py", ranks=2, any_status=True)
    assert (run.status, run.stdout) == (2, "usage\n")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("world.recv()", "had not finished after 2 s, and was stopped. Ranks 0, 1 were still"),
        ("MPI.Finalize(); import os; os.kill(os.getpid(), 11)", "crashed in rank 0: Segmentation"),
        ("world.Abort(7)", "ended with exit status 7"),
    ],
    ids=["deadlock", "crash", "abort"],
)
def test_a_failure_under_mpi_is_named(code, words):
    seconds = 2 if "finished" in words else None
    assert words in failure(program_of(MPI + code).run, "python a.py", ranks=2, seconds=seconds)


PAST_A_LIMIT = {
    "CPU time": "while True: pass",
    "had not finished": "time.sleep(99)",
    "of memory": "x = b'x' * 2**29",
    "over 64 processes": "[subprocess.Popen(['sleep', '99']) for _ in range(80)]; time.sleep(99)",
    "printed over 1M": "while True: print('x' * 999)",
    "over 1,000 files": "[open(f'f{n}', 'w').close() for n in range(1100)]",
    "wrote over 16M": "[open(f'f{n}', 'w').write('x' * 9 * 2**20) for n in range(2)]",
}


@pytest.mark.parametrize("words", PAST_A_LIMIT)
def test_a_limit_ends_the_run_and_all_that_it_started(runner, words):
    mark, doubts = f"{os.getpid()}.25", []
    source = f"import subprocess, time\nsubprocess.run('setsid sleep {mark} &', shell=True)\n"
    lowered = {"CPU time": {"seconds": 1}, "of memory": {"memory": 2**28}}.get(words, {})
    seconds = {"had not finished": 0.5}.get(words)
    program = program_of(
        source + PAST_A_LIMIT[words], replace(runner, **lowered), doubt=doubts.append
    )
    message = failure(program.run, "python a.py", any_status=True, seconds=seconds)
    # On a busy machine, the clock may run out before the CPU time does.
    assert words in message or (words == "CPU time" and "after 3 s" in message)
    assert doubts == [message]
    eventually(lambda: not processes_with(mark))


def test_stopping_the_grader_ends_a_run(runner):
    mark = f"{os.getpid()}.75"
    watcher = threading.Thread(
        target=lambda: (eventually(lambda: processes_with(mark)), runner.stop.set())
    )
    watcher.start()
    with pytest.raises(KeyboardInterrupt):
        program_of("", runner).run(["sleep", mark])
    watcher.join()
    eventually(lambda: not processes_with(mark))


def test_a_run_does_not_outlive_a_killed_kernel():
    mark = f"{os.getpid()}.125"
    code = "from labkit.exercises.programs import program_command as c, program_runner as r\n"
    code += f"r.runner_for_a_notebook()(c.Command(['sleep', '{mark}'], {{}}))"
    with subprocess.Popen([sys.executable, "-c", code]) as kernel:
        eventually(lambda: processes_with(mark))
        kernel.kill()
    eventually(lambda: not processes_with(mark))


def test_a_traceback_names_the_students_file(runner):
    message = failure(program_of("1 / 0", runner).run, "python a.py", show=True)
    assert 'File "a.py", line 1' in message


@pytest.mark.needs("gcc")
def test_a_failed_build_quotes_the_first_error(runner):
    source = "#warning dull\n" * 40 + "int main(void) { return <b>; }"
    message = failure(program_of(source, runner, "a.c").build, "gcc a.c")
    assert message.startswith(
        "`a.c` did not build: `gcc a.c` ended with exit status 1.\n```\na.c:41"
    )
    assert "return &lt;b&gt;; }\n" in with_code(message)
    assert "```" not in with_code(message)


@pytest.mark.needs("gcc")
def test_no_message_quotes_what_is_hidden():
    echo = program_of("import sys\nprint(*sys.argv, input(), file=sys.stderr)\nsys.exit(1)")
    messages = [failure(echo.run, "python a.py", "SECRET", stdin="SECRET")]
    assert "SECRET" in failure(echo.run, "python a.py", stdin="SECRET", show=True)
    messages.append(failure(program_of("").run("echo SECRET").expect, "SECRET too"))
    files = {"key.h": 'char *key = "SECRET";'}
    clash = program_of('int key;\n#include "key.h"', name="a.c")
    messages.append(failure(clash.build, "gcc a.c", files=files))
    keeps = program_of(
        '#include <stdio.h>\n#include "key.h"\nint main() { puts(key); }', name="a.c"
    )
    keeps.build("gcc a.c", files=files)
    run = keeps.run("./a.out", show=True)
    assert run.stdout == "SECRET\n"
    messages.append(failure(run.expect, 1))
    assert [message for message in messages if "SECRET" in message] == []


@pytest.mark.needs("bubblewrap", "gcc")
def test_the_sandbox_hides_files_from_the_compiler_and_the_program(tmp_path):
    (exam := tmp_path / "exam.txt").write_text("SECRET questions;")
    for place, is_seen in (("notebook", True), ("grader", False)):
        includes = program_of(f'#include "{exam}"', runner_in(place), "a.c")
        reads = program_of(f"raise SystemExit(open({str(exam)!r}).read())", runner_in(place))
        assert ("SECRET" in failure(includes.build, "gcc a.c")) == is_seen
        assert ("SECRET" in failure(reads.run, "python a.py", show=True)) == is_seen
    keeps = program_of(
        "import os\nprint(os.path.exists('/tmp/x'))\nopen('/tmp/x', 'w')", runner_in("grader")
    )
    assert [keeps.run("python a.py").stdout for _ in range(2)] == ["False\n"] * 2


@pytest.mark.needs("gcc", "make")
def test_a_fault_of_the_computer_is_not_the_students(runner):
    program = program_of("int main(void) { return 0; }", runner, "a.c")
    for command, words in {
        "gcc-0 a.c": "needs `gcc-0`, which was not found",
        "make a CC=gcc-0": "needs a program that was not found",
        "gcc a.c -lnowhere": "`gcc -lnowhere` does not work on this computer",
    }.items():
        assert words in failure(program.build, command, kind=CannotJudge)
    assert "no program `./a`" in failure(program.run, "./a")


def test_an_mpi_that_cannot_start_is_not_the_students_fault(monkeypatch):
    monkeypatch.setenv("HYDRA_LAUNCHER", "nowhere")
    message = failure(program_of(MPI).run, "python a.py", ranks=2, kind=CannotJudge)
    assert message.startswith("MPI does not work on this computer")


def test_ranks_start_here_even_in_a_notebook_that_runs_as_a_job(monkeypatch):
    job = {"JOBID": "1", "NODELIST": "far[1-2]", "NNODES": "2", "TASKS_PER_NODE": "1(x2)"}
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    run = program_of("").run(["sh", "-c", "echo $PMI_RANK $SLURM_JOBID"], ranks=2)
    assert run.stdout == "0\n1\n"


def test_a_notebook_has_the_limits_of_its_course_file(folder):
    Path("course.toml").write_text('version = 1\nseconds = 7\nmemory = "3G"')
    assert (runner_for_a_notebook().seconds, runner_for_a_notebook().memory) == (7, 3 * 2**30)


@pytest.mark.parametrize(
    ("command", "options", "words"),
    [
        ("gcc a.c && ./a.out", {}, "no shell reads it"),
        ("", {}, "not one plain command"),
        *(("true", {"ranks": n}, "ranks must be") for n in (0, 17, 1.5, "2")),
        ("true", {"threads": 0}, "threads must be"),
        ("true", {"seconds": 0}, "seconds must be"),
        ("true", {"stdin": 5}, "text or bytes"),
        ("true", {"stdin": bytes(2**24 + 1)}, "16 MiB"),
        *(("true", {"files": {n: ""}}, "Use another name") for n in ("../x", "/x", "./a.py", "")),
    ],
)
def test_a_mistake_in_the_check_is_named(command, options, words):
    assert words in failure(program_of("", print).run, command, kind=BadInput, **options)


@pytest.mark.parametrize(
    ("printed", "right", "is_same"),
    [
        ("1  2\r\n3\n\n", [1, 2, 3], True),
        ("pi=3.14159", "pi = 3.141592653", True),
        ("1.000000e+03 -0.0", np.array([1000.0, 0]), True),
        ("42.000", np.int64(42), True),
        ("abc\n", b"abc", True),
        ("3.14", 3.141592653, False),
        ("2666668666667000001", 2666668666667000000, False),
        ("1 2", 12, False),
        ("-5", 5, False),
        ("nan", 1.0, False),
        ("1e999", 1.0, False),
        ("7 7 7", 7, False),
        ("", 0, False),
    ],
)
def test_expect_compares_words_and_the_values_of_numbers(printed, right, is_same):
    ending = Ending(0, printed, files={"out": (printed.encode(), False)})
    run = ProgramRun(ending, "It", show=True)
    for file in (None, "out"):
        if is_same:
            assert run.expect(right, file=file) is None
        else:
            assert failure(run.expect, right, file=file, advice="Think.").endswith(". Think.")
    assert failure(run.expect, right, file="other") == "It did not write `other`."
