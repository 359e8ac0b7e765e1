"""labkit's reader of bash, compared with real bash, and the launchers that it finds in a job."""

import os
import re
import subprocess
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labkit import Job, check_script
from labkit.bash import MOST_NESTING, may_need, programs_in, read_shell
from labkit.model.site import Site
from labkit.schedulers.templates import render
from tests.made_up_bash import STAND_IN, made_up_bash
from tests.sampling import sample


def programs_that_bash_runs(script, programs, folder):
    """Run a script with a stand-in for each program, which records its own name."""
    stand_in, record = folder / "stand-in", folder / "record"
    stand_in.write_text(STAND_IN)
    stand_in.chmod(0o755)
    record.write_text("")
    (folder / "bin").mkdir(exist_ok=True)
    for name in set(programs) - {path.name for path in (folder / "bin").iterdir()}:
        (folder / "bin" / name).symlink_to(stand_in)
    result = subprocess.run(
        ["bash", "-O", "extglob", "-c", script],
        cwd=folder,
        env={"PATH": f"{folder / 'bin'}:{os.environ['PATH']}", "RECORD": str(record)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, f"{script}\n{result.stderr}"
    return set(record.read_text().split())


@pytest.mark.parametrize("seed", sample(range(4), 1))
def test_the_reader_finds_the_programs_that_bash_runs(seed, tmp_path):
    random = Random(seed)
    for _ in range(40):
        script, programs = made_up_bash(random)
        ran = programs_that_bash_runs(script, programs, tmp_path)
        assert programs_in(script) & set(programs) == ran, script


PIECES = [*"\n\t '\"`\\#$(){}[];&|<>=a\u00a0", "<<", "$(", "((", "[[ ", "case ", " in ", "esac"]
PIECES += ["env ", "bash -c ", "xargs ", "-v ", "\\\n", "function ", "timeout "]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_can_be_read_and_hides_nothing_before_it(text):
    script = f"#!/bin/bash\nsudo ls\n{text}"
    assert "sudo" in programs_in(script)
    assert (2, "needs-root") in [(f.line, f.code) for f in check_script(script).findings]


@pytest.mark.parametrize("opening", ["$(", '"$(', "${a:-", "$((", "$(cat <<X\n", "(", "{ "])
def test_deep_nesting_does_not_exhaust_the_stack(opening):
    script = "first\n" + opening * MOST_NESTING * 100 + ')}"'
    assert read_shell(script).commands[0].program == "first"


@pytest.mark.parametrize(
    "broken",
    ["echo it's", 'echo "open', "echo ${A", "echo `a", "a;;", "a)", "[[ a ];", "a <file>", "$(a"],
)
def test_a_typing_mistake_does_not_hide_the_next_line(broken):
    assert (2, "srun") in [(c.line, c.program) for c in read_shell(f"{broken}\nsrun a").commands]


def test_the_parts_of_a_command():
    shell = read_shell('\nif A=1 nice /bin/ls -l \\\n "$(\npwd)" >out & # why\nthen :; fi')
    inner, outer = shell.commands[:2]
    assert (inner.line, inner.program, inner.is_substituted) == (4, "pwd", True)
    assert (outer.line, outer.program, outer.arguments) == (2, "ls", ["-l", '"$(...)"'])
    assert outer.text == 'if A=1 nice /bin/ls -l "$(...)" > out'
    assert (outer.in_background, inner.in_background, shell.comment_lines) == (True, False, {4})


@pytest.mark.parametrize(
    ("text", "is_needed"),
    [
        ("module load a", True),
        ("A=1 module load a", True),
        ("type module", True),
        ("command -v module", True),
        ("srun bash -c 'module load a'", True),
        ("sbatch --wrap='cd a; module load b'", True),
        ("cat > job.sh <<'X'\nmodule load a\nX", True),
        ("module=a; ls module module.py  # ; module load a", False),
    ],
)
def test_whether_a_script_may_need_a_program(text, is_needed):
    assert may_need("module", text) == is_needed


@pytest.mark.parametrize(
    ("options", "commands", "codes"),
    [
        ("-n2", 'n=3; N=$((1 << n))\nsrun ./pi "$N"\nsudo ./other', ["needs-root"]),
        ("-n2", "timeout 60 mpirun -n 8 ./pi", ["more-tasks-than-requested"]),
        ("-n2", "(cd a; ./pi) &\n(cd b; ./pi) &\nwait", []),
        ("", 'A="$(./pi --threads 8)"', ["more-threads-than-cpus"]),
        ("", './pi &\necho "$(hostname)"', ["no-wait"]),
        ("", "case $1 in sudo) ./pi ;; esac", []),
        ("", "./pi -n $SLURM_ARRAY_TASK_ID", ["unset-variable"]),
        ("", "[[ -v SLURM_ARRAY_TASK_ID ]] && ./pi $SLURM_ARRAY_TASK_ID", []),
    ],
)
def test_the_check_sees_what_the_reader_sees(options, commands, codes):
    check = check_script(f"#!/bin/bash\n#SBATCH -t 5 {options}\n{commands}\n")
    assert [finding.code for finding in check.findings] == codes


WITH_A_LAUNCHER = [
    "OMP_NUM_THREADS=1 srun python pi.py",
    "for n in 1 2; do srun python pi.py; done",
    "/usr/bin/mpirun python pi.py",
    "timeout 60 mpiexec.hydra python pi.py",
    'echo "$(srun hostname)"',
    "bash -c 'cd a; srun python pi.py'",
]
WITHOUT_ONE = ["echo srun", 'echo "a; srun b"', "ls # ; srun", "srun_helper.py", "./srun.sh"]


@pytest.mark.parametrize("command", WITH_A_LAUNCHER + WITHOUT_ONE)
@pytest.mark.parametrize(
    ("scheduler", "template"),
    [
        ("slurm", None),
        ("slurm", "steps"),
        ("slurm", "checkpoint"),
        ("slurm", "torch"),
        ("pbs", None),
    ],
)
def test_a_launcher_is_added_only_if_the_command_has_none(scheduler, template, command):
    site = Site(version=1, name="s", scheduler=scheduler, partitions={"cpu": "normal"})
    script = render(Job(command, tasks=4, template=template), site)
    added = re.findall(r'(?m)^(?:srun --cpus-per-task|srun "\$\{one_task|mpirun -n 4)', script)
    assert len(added) == (command in WITHOUT_ONE)
