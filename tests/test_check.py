"""`labkit check` with no cluster: each mistake is found on its line, and nothing else is."""

import json
import re
from pathlib import Path

import pytest

import labkit
from labkit import Job, check_script
from labkit.advice.check.checking import warnings_in
from labkit.errors import BadInput
from labkit.model.site import Site
from labkit.schedulers.templates import render
from tests.commands import labkit_json
from tests.recordings import SCRIPTS, TRAPS
from tests.sample_jobs import script

pytestmark = pytest.mark.usefixtures("folder")

MANUAL = (Path(__file__).parent.parent / "docs/check.md").read_text(encoding="utf-8")
JUDGED = (Path(__file__).parent / "data/judged-scripts.jsonl").read_text(encoding="utf-8")
NEED_A_SITE = {"memory-over-node", "time-over-partition-limit", "unknown-partition"}
NEED_A_SITE |= {"gpu-on-cpu-partition"}


def found(text, *severities):
    findings = check_script(text).of(*severities or ("error", "warning"))
    assert all(f.message and f.fix and f"`{f.code}`" in MANUAL for f in findings)
    return [(finding.line, finding.severity, finding.code) for finding in findings]


@pytest.mark.parametrize("case", sorted(SCRIPTS.keys() - NEED_A_SITE))
def test_the_sample_scripts(case):
    sample = SCRIPTS[case]
    check = check_script(sample["script"])
    assert check.ok == (sample["sbatch"] == "accepts")
    if check.ok:
        expected = [TRAPS[case]] if "trap" in sample else []
        assert [finding.code for finding in check.of("warning")] == expected


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("--cpu-per-task=2", "unknown-option"),
        ("--job-name=my job", "stray-word"),
        ("--mem", "missing-value"),
        ("--hold=yes", "unexpected-value"),
        ("--job-name='pi", "unmatched-quote"),
        ("\u2013mem=1G", "pasted-character"),
        ("--ntasks=<N>", "invalid-count"),
        ("--mem=lots", "invalid-memory"),
        ("--mem=4.2G", "mem-fraction"),
        ("--time=1h", "invalid-time"),
        ("--array=1..9", "invalid-array"),
        ("--open-mode=keep", "invalid-value"),
        ("--mem=1G --mem-per-cpu=1G", "mem-options-conflict"),
    ],
)
def test_errors(options, code):
    assert found(script(options)) == [(2, "error", code)]


@pytest.mark.parametrize(
    ("options", "commands", "line", "code"),
    [
        ("-o ~/pi.out", "python pi.py", 2, "unexpanded-variable"),
        ("--account=<project>", "python pi.py", 2, "unfilled-placeholder"),
        ("--job-name --hold", "python pi.py", 2, "missing-value"),
        ("-o ./", "python pi.py", 2, "log-is-a-folder"),
        ("--mail-user=a@example.org", "python pi.py", 2, "mail-type-missing"),
        ("--mail-type=END,FAILED", "python pi.py", 2, "mail-type-unknown"),
        ("--mem=4", "python pi.py", 2, "memory-without-unit"),
        ("--test-only", "python pi.py", 2, "never-submitted"),
        ("--nodes=2", "python pi.py", 2, "idle-nodes"),
        ("--nodes=2 --ntasks=1", "srun python pi.py", 2, "idle-nodes"),
        ("--ntasks=4", "echo srun\npython pi.py", 2, "idle-tasks"),
        ("--ntasks=4", "mpirun -np 2 ./pi", 3, "idle-tasks"),
        ("--ntasks=2", "mpirun -np 8 ./pi", 3, "more-tasks-than-requested"),
        ("--ntasks=2", "srun mpirun ./pi", 3, "two-launchers"),
        ("-c 2", "labkit pi --workers 8", 3, "more-threads-than-cpus"),
        ("", "module load python\nconda activate x", 4, "nothing-to-do conda-not-initialised"),
        ("", "# python pi.py", 1, "nothing-to-do"),
        ("", "python pi.py $SLURM_ARRAY_TASK_ID", 3, "unset-variable"),
        ("", "cd $PBS_O_WORKDIR\npython pi.py", 3, "unset-variable"),
        ("--gres=gpu:1", "CUDA_VISIBLE_DEVICES=0 python pi.py", 3, "gpu-chosen-by-hand"),
        ("", "nvidia-smi", 3, "no-gpu-requested"),
        ("", "apptainer exec --nv torch.sif python train.py", 3, "no-gpu-requested"),
        ("--gpus=1", "torchrun --nproc_per_node=4 train.py", 3, "more-ranks-than-gpus"),
        ("-c2", "./pi $SLURM_CPU_PER_TASK", 3, "unset-variable"),
        ("-a 1-2", "./pi ${SLURM_ARRAY_TASKID}", 3, "unset-variable"),
        ("", "n = 5\n./pi $n", 3, "spaced-assignment"),
        ("", "export N = 5\n./pi", 3, "spaced-assignment"),
        ("", "./pi \\ \n  --samples 5", 3, "space-after-backslash"),
        ("", "import numpy as np", 3, "python-run-by-shell"),
        ("", "SBATCH --mem=1G", 3, "ignored-directive"),
        ("", "sudo apt install gcc", 3, "needs-root"),
        ("", "srun --pty python pi.py", 3, "needs-terminal"),
        ("", "python pi.py \u2013samples 9", 3, "pasted-character"),
        ("", "for i in 1 2; do\n  python pi.py &\ndone", 4, "no-wait"),
    ],
)
def test_warnings(options, commands, line, code):
    assert found(script(options, commands)) == [(line, "warning", c) for c in code.split()]


@pytest.mark.parametrize(
    ("options", "commands"),
    [
        ("-N2 --ntasks-per-node=4", "module load mpi\nmpirun -np $SLURM_NTASKS ./pi"),
        ("-n2 -c4", "export OMP_NUM_THREADS=4\nsrun ./pi -n 1000"),
        ("-n2", "srun -n1 --exact ./a &\nsrun -n1 --exact ./b &\nwait"),
        ("-n4", "parallel -j4 ./pi ::: 1 2 3 4"),
        ("--array=0-9 -o %A_%a.out", 'python pi.py "$SLURM_ARRAY_TASK_ID"'),
        ("", "export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}\n./pi"),
        ("", 'eval "$(conda shell.bash hook)"\nconda activate x\npython pi.py'),
        ("", "source ~/.bashrc\nconda activate x\npython pi.py"),
        ("-p gpu --gpus=1", "nvidia-smi -l 5 > gpu.log &\npython train.py"),
        ("", "cat > next.sh <<EOF\n#SBATCH --mem=1G\nsudo x &\nEOF\nsbatch next.sh"),
        ("", "echo 'sudo \u2013 OMP_NUM_THREADS=9'\n./pi 2>&1  # nvidia-smi &"),
        ("--mail-user=a@example.org --mail-type=end,FAIL", "./pi"),
        ("-n2", "/opt/orca/orca water.inp"),
        ("-n2 --gpus-per-task=1", "srun torchrun --nproc_per_node=2 train.py"),
        ("", "for ((i = 0; i < 3; i++)); do ./pi $SLURM_JOBID $SLURM_JOB_UID; done"),
        ("", "[[ -n $a && b = c ]] || echo = x\n./pi a\\ b \\\n  -n 1"),
        ("", "python - <<EOF\nimport numpy as np\nn = 1\nEOF"),
        ("-o /scratch/elsewhere/%j.out", "./pi"),
    ],
)
def test_a_correct_script_gets_no_error_or_warning(options, commands):
    assert found(script(options, commands)) == []


@pytest.mark.parametrize("case", [*map(json.loads, JUDGED.splitlines())], ids=lambda c: c["case"])
def test_scripts_that_were_once_misjudged(case):
    check = check_script(case["script"], case["scheduler"])
    assert [f"{f.severity} {f.code}" for f in check.findings] == case["findings"]
    assert case["says"] in str(check)


def codes(text, scheduler="slurm"):
    return [finding.code for finding in check_script(text, scheduler).of("error", "warning")]


@pytest.mark.parametrize(
    ("options", "commands", "code"),
    [
        ("-N2 --ntasks-per-node=2", "srun -N1 ./pi", "step-too-large"),
        ("-N2 -n2 -c2", "srun -n1 -c4 ./pi", "step-too-large"),
        ("-N1 -n2", "srun -N2 ./pi", "step-too-large"),
        ("-n2", "N=8\nmpirun --mca btl self -np $N ./pi", "more-tasks-than-requested"),
        ("-N2 --ntasks-per-node=2", "mpiexec -ppn 4 ./pi", "more-tasks-than-requested"),
        ("-N1 -n4", "export OMP_NUM_THREADS=$SLURM_NTASKS\nsrun ./pi", "more-threads-than-cpus"),
        ("-n2 -c4", "OMP_NUM_THREADS=4 srun -c2 ./pi", "more-threads-than-cpus"),
        ("-c2", "make -j16", "more-threads-than-cpus"),
        ("-N2 --gpus=2", "srun torchrun --nproc_per_node=2 a.py", "more-ranks-than-gpus"),
        ("-n2", "RANK=$SLURM_PROCID\nsrun ./pi --rank $RANK", "expanded-too-early"),
        ("", "sbatch <<EOF\n#!/bin/bash\n./pi $SLURM_JOB_ID\nEOF", "expanded-too-early"),
        ("-N1", "./pi $SLURM_NTASKS", "unset-variable"),
        ("--mem=1G", "./pi $((SLURM_MEM_PER_CPU / 2))", "unset-variable"),
        ("--gres=gpu:1", "./pi $SLURM_GPUS", "unset-variable"),
        ("-n2", "srun ./pi $SLRUM_NPROCS", "unset-variable"),
        ("", "OUT_DIR=results\n./pi $OUTDIR", "unset-variable"),
        ("--cpus-per-gpu=2", "./pi", "no-gpu-requested"),
        ("", "cd ${0%/*}\n./pi", "script-folder"),
        ("", 'cd "$(dirname "$(readlink -f "$0")")"\n./pi', "script-folder"),
        ("", "./pi \\\n  # --fast \\\n  --samples 5", "stray-option"),
        ("", "./pi \\ # fast\n  --samples 5", "space-after-backslash"),
        ("", "n =5\n./pi", "spaced-assignment"),
        ("", "$N=5\n./pi", "spaced-assignment"),
        ("", 'if ["$A" = b ]; then ./pi; fi', "shell-syntax"),
        ("", 'if [ -z "A" ]; then ./pi; fi', "shell-syntax"),
        ("", "cat <<EOF\ntext\n EOF\n./pi", "shell-syntax"),
        ("", "source set-up.csh\n./pi", "shell-syntax"),
        ("", 'cd "~/work"\n./pi', "unexpanded-variable"),
        ("", "./pi --size={{ size }}", "unfilled-placeholder"),
        ("", "cd /home/<user>/work\n./pi", "unfilled-placeholder"),
        ("-J @NAME@", "./pi", "unfilled-placeholder"),
        ("-A your_project", "./pi", "example-value"),
        ("", "python /path/to/pi.py", "example-value"),
        ("", "#SBATCH -output=pi.out\n./pi", "stray-word"),
        ("#SBATCH --mem=1G", "./pi", "ignored-directive"),
        ("", "#SBTACH --mem=1G\n./pi", "ignored-directive"),
    ],
)
def test_lines_that_fail_in_the_job(options, commands, code):
    assert codes(script(options, commands)) == [code]
    assert f"`{code}`" in MANUAL


HARMLESS = [
    "echo $SLURM_NTASKS tasks on $SLURM_JOB_NODELIST",
    "echo SLURM_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-none}",
    "which mpirun",
    "mpirun --version",
    "srun hostname",
    "module load parallel",
    "export OMP_NUM_THREADS=1",
    "FIRST=$(scontrol show hostnames | head -n 1)",
    "vmstat 5 > load.log &",
    "source venv/bin/activate",
    'eval "$(ssh-agent)"',
]


@pytest.mark.parametrize("harmless", HARMLESS)
@pytest.mark.parametrize(
    ("options", "commands", "code"),
    [
        ("-N2 -n2", "python pi.py", "idle-nodes"),
        ("-n4", "python pi.py", "idle-tasks"),
        ("-n4", "mpirun -n 2 ./pi", "idle-tasks"),
        ("-n2 -c2", "OMP_NUM_THREADS=4 srun ./pi", "more-threads-than-cpus"),
        ("-n1", "./pi $SLURM_CPUS_PER_TASK", "unset-variable"),
        ("-n1", "conda activate work\n./pi", "conda-not-initialised"),
        ("-n1", "./pi &\necho started\nexit 0", "no-wait"),
    ],
)
def test_a_harmless_line_switches_no_check_off(options, commands, code, harmless):
    assert codes(script(options, f"{harmless}\n{commands}")) == [code]


@pytest.mark.parametrize(
    ("options", "commands"),
    [
        ("--nodes=-2", "./pi"),
        ("--gpus-per-task=0 --nice=x", "./pi"),
        ("--nodes=1-0 --array='1, 2%2,5'", "./pi $SLURM_ARRAY_TASK_ID"),
        ("-N1 -n8", "NUMBA_NUM_THREADS=8 python pi.py"),
        ("-N1 -n8", "./align -t $SLURM_NTASKS"),
        ("-N1 -n8", "g16 water.com"),
        ("-N2 -n2", "parallel --sshloginfile nodes.txt -j4 ./pi ::: 1 2"),
        ("-n4", 'RUN="srun ./pi"\n$RUN'),
        ("-n4", "OMP_NUM_THREADS=4 srun -n1 -c4 ./a\nOMP_NUM_THREADS=1 srun ./b"),
        ("-n4", "N=1\nwhile [ $N -le 4 ]; do mpirun -n $N ./pi; N=$((N * 2)); done"),
        ("-n2", "mpirun --oversubscribe -n 8 ./pi"),
        ("-N2 --exclusive", "srun -n 128 ./pi"),
        ("-n2", "srun bash -c './pi $SLURM_PROCID'\nsrun bash -c \"./pi \\$SLURM_PROCID\""),
        ("", 'cd "${SLURM_SUBMIT_DIR:-$(dirname "$0")}"\n./pi'),
        ("", "[ -f a ] ||\n  exit 1\n(exit 0)\n./pi"),
        ("", "LC_ALL= /usr/bin/sort a\n./pi < input > /dev/null"),
        ("", "sizes=(1 2)\n./pi <in.txt> out.txt"),
        ("", "ls | xargs -I{} ./pi {} ${HOME}\nawk '{print}' a\n{ ./pi; }"),
        ("", "./pi\nexit 0\nsudo (old notes"),
        ("--array=[1-3] -w cpu[1]", "./pi $SLURM_ARRAY_TASK_ID"),
        ("", "# SBATCH --time=9\n./pi\n# sbatch --array=1-5 job.sh"),
    ],
)
def test_what_only_looks_wrong(options, commands):
    assert codes(script(options, commands)) == []


@pytest.mark.parametrize(
    "line",
    [
        "source a",
        "[[ -e a ]]",
        "a=(1 2)",
        "./pi &> log",
        "echo {1..3}",
        "set -o pipefail",
        "((a = 1))",
    ],
)
def test_bash_under_sh(line):
    assert codes(f"#!/bin/sh\n{line}\n./pi\n") == ["bash-under-sh"]
    assert codes(f"#!/bin/bash\n{line}\n./pi\n") == []


def test_plain_sh_is_left_alone():
    assert codes("#!/bin/sh\n. ./a\nN=$((1 + 2))\n./pi \"${N:-1}\" '{1..3}' > log 2>&1\n") == []


@pytest.mark.parametrize("first", ["#!/usr/bin/env bash -l", "#!/bin/bash #SBATCH -t 5"])
def test_a_first_line_with_too_much_on_it(first):
    assert codes(f"{first}\n./pi\n") == ["bad-interpreter"]


@pytest.mark.parametrize(
    ("chunk", "commands", "expected"),
    [
        ("select=2:ncpus=2", "./pi", ["idle-nodes"]),
        ("select=1:ncpus=2", "OMP_NUM_THREADS=4 ./pi", ["more-threads-than-cpus"]),
        ("select=1:ncpus=2:ompthreads=4", "./pi", ["more-threads-than-cpus"]),
        ("select=1:ncpus=2", "./pi $PBS_ARRAY_INDEX", ["unset-variable"]),
        ("select=1:ncpus=2", "./pi $PBS_JOB_ID", ["unset-variable"]),
        ("select=1:ncpus=2", "cd $(dirname $0)\n./pi", ["script-folder"]),
        ("select=1:ncpus=2", "for a in b; do ./pi", ["shell-syntax"]),
        ("nodes=2:ppn=4", "mpirun -n 16 ./pi", ["more-tasks-than-requested"]),
        ("nodes=1:ppn=4", "./pi", []),
        ("select=2:system=big", "nvidia-smi\nmpiexec -n 64 ./pi", []),
    ],
)
def test_a_pbs_script_gets_the_same_checks_with_or_without_the_flag(chunk, commands, expected):
    text = f"#!/bin/bash\n#PBS -l {chunk}\ncd $PBS_O_WORKDIR\n{commands}\n"
    assert codes(text, "pbs") == codes(text) == expected


def test_a_pbs_script_can_still_be_read_as_sbatch_would():
    Path("job.sh").write_text("#!/bin/bash\n#PBS -N pi\ncd $PBS_O_WORKDIR\n./pi\n")
    assert labkit_json("check", "job.sh", "--offline")["program"] == "qsub"
    as_slurm = labkit_json("check", "job.sh", "--scheduler", "slurm")
    assert as_slurm["findings"][0]["code"] == "unset-variable"


def test_bash_runs_nothing_and_need_not_be_there(monkeypatch):
    text = script("", "touch ran\nif true; then")
    assert codes(text) == ["shell-syntax"]
    assert not Path("ran").exists()
    monkeypatch.setenv("PATH", "")
    assert codes(text) == []


def test_the_commands_of_another_language_are_not_read_as_bash():
    assert found("#!/usr/bin/env python\n#SBATCH -t 5\nsudo = 1 & 2\n") == []


def test_a_first_line_or_line_ends_that_only_the_node_refuses():
    assert found("#!bin/bash\n./pi\n") == [(1, "warning", "bad-interpreter")]
    assert found("#!/bin/bash\r./pi\r") == [(1, "warning", "script-cr")]


@pytest.mark.parametrize(("ending", "code"), [("\r", "script-cr"), ("\r\n", "script-crlf")])
def test_wrong_line_ends_on_pbs_can_be_repaired(ending, code):
    check = check_script(ending.join(["#!/bin/bash", "#PBS -l walltime=1:0:0", "true"]), "pbs")
    assert ([finding.code for finding in check.findings], check.repairable) == ([code], True)


def test_style_is_a_note():
    assert found("#!/bin/bash\n./pi\n", "note") == [(1, "note", "no-time-limit")]
    assert (2, "note", "time-is-minutes") in found(script("-t 10:00"), "note")


def test_a_pbs_line_that_beats_a_directive():
    text = "#!/bin/bash\n#SBATCH --time=5\n#PBS -l walltime=01:00:00\n./pi\n"
    assert found(text) == [(2, "warning", "set-twice")]
    assert check_script(text).request.time_seconds == 3600


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"cpus_per_task": 4},
        {"tasks": 4, "nodes": 2},
        {"gpus": 1},
        {"shards": 2},
        {"array": "0-9%2"},
        {"mail": "a@example.org"},
    ],
    ids=str,
)
def test_labkits_own_scripts_are_correct(fields):
    site = Site(version=1, name="s", partitions={"cpu": "normal", "gpu": "gpu"})
    assert found(render(Job("labkit pi", **fields), site)) == []


def test_a_mistake_on_every_line_is_listed_only_a_few_times():
    assert len(found(script("", "sudo x\n" * 5000))) == 10


def test_a_scripts_words_stay_text():
    check = check_script(script("--account=<b>\x1b[2J"))
    assert "<b>'" not in check.html()
    assert "&lt;b&gt;" in check.html()
    assert "\x1b" not in str(check_script(script("--\x1b[2J")))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "Is a directory"),
        (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        ("#!/bin/bash\n".encode("utf-16"), "UTF-16"),
        (b"#!/bin/bash\n" + b"#" * 2**22, "4 MiB"),
    ],
    ids=["folder", "picture", "utf-16", "large"],
)
def test_what_is_no_script(content, words):
    file = Path("job.sh")
    file.mkdir() if content is None else file.write_bytes(content)
    for function in (labkit.check_file, labkit.fix_script):
        with pytest.raises(BadInput, match=words):
            function(file)


CLEAN = "#!/bin/bash\n#SBATCH --mem=4301M -n 1 -J 'a \u2013 b'  # \u2013 4.2G\n\necho \u2013\n"


@pytest.mark.parametrize(
    "damaged",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("4301M", "4.2G"),
        CLEAN.replace("--mem", "\u2013mem").replace("-n", "\u2013n"),
        CLEAN.replace("#SBATCH ", "#SBATCH\u00a0").replace("\n\n", "\n\u200b\n"),
    ],
    ids=repr,
)
def test_a_repair_gives_the_clean_script_and_keeps_the_original(damaged):
    file = Path("job.sh")
    file.write_bytes(damaged.encode())
    file.chmod(0o750)
    Path("job.sh.orig").write_text("an earlier original")
    assert "--fix" in str(labkit.check_file(file))
    repair = labkit.fix_script(file)
    assert file.read_bytes() == CLEAN.encode()
    assert file.stat().st_mode & 0o777 == 0o750
    assert repair.original.read_bytes() == damaged.encode()
    assert re.search("Removed|Changed|Line 2", repair.difference)
    assert Path("job.sh.orig").read_text() == "an earlier original"
    assert repair.original.stat().st_mode & 0o777 == 0o750
    assert labkit.fix_script(file).original is None
    assert "--fix" not in str(labkit.check_file(file))


def test_a_repair_does_not_guess():
    Path("job.sh").write_text(script("--time=1h --cpu-per-task=2 --mem=4"))
    assert labkit.fix_script("job.sh").original is None


@pytest.mark.parametrize("option", ["--container-image=a.sqsh", "--uenv=gnu", "--view=default"])
def test_srun_may_have_options_from_a_sites_plug_ins(option):
    assert codes(f"#!/bin/bash\n#SBATCH --time=5\nsrun {option} ./pi\n") == []


@pytest.mark.parametrize(
    ("resources", "meant"),
    [
        ("select=1:ncpu=2", "ncpus"),
        ("select=1:ncpus=2:memory=1gb", "mem"),
        ("select=1:ncpus=2+1:mpiproc=2", "mpiprocs"),
        ("waltime=00:10:00", "walltime"),
        ("time=00:10:00", "walltime"),
        ("select=1:mme=1gb", "mem"),
        ("palce=scatter", "place"),
        ("pmem=1gb,vmem=1gb", None),
        ("select=1:ncpus=2:ngpus=1:scratch_local=1gb:gpu_mem=1gb", None),
        ("min_walltime=00:10:00,cput=00:10:00,jobfs=1gb", None),
    ],
)
def test_a_misspelt_pbs_resource(resources, meant):
    findings = check_script(f"#!/bin/bash\n#PBS -l {resources}\nhostname\n", "pbs").findings
    fixes = [finding.fix for finding in findings if finding.code == "unknown-resource"]
    assert fixes == ([f"Did you mean {meant}?"] if meant else [])


@pytest.mark.parametrize(
    ("option", "fix"),
    [("-np 2", "-n."), ("--cpus=2", "--cpus-per-task?"), ("--cpubind=cores", "--cpu-bind?")],
)
def test_the_fix_for_an_srun_option(option, fix):
    [finding] = check_script(script("", f"srun {option} ./pi")).findings
    assert finding.fix.endswith(f" {fix}")


def test_a_pbs_job_that_shrinks_to_fit_needs_no_walltime():
    text = "#!/bin/bash\n#PBS -l min_walltime=01:00:00,max_walltime=02:00:00\nhostname\n"
    assert check_script(text, "pbs").findings == ()


@pytest.mark.parametrize(("shell", "found"), [("csh", []), ("bash", ["shell-syntax"])])
def test_a_jobs_warnings_follow_the_shell_that_pbs_is_told_to_use(shell, found):
    text = f"#PBS -S /bin/{shell}\n#PBS -l walltime=00:10:00\nforeach n (1 2)\necho $n\nend\n"
    assert [finding.code for finding in warnings_in(text, "pbs")] == found
