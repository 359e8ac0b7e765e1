"""labkit on the strict site, whose real Slurm enforces its limits and reservations."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import labkit
from labkit import Job
from labkit.errors import BadInput, JobRefused
from labkit.model.replies import UserLimits
from tests.commands import json_here, run_here
from tests.notebook_runs import notebook
from tests.sample_jobs import script
from tests.sites import like_practice
from tests.solutions import model_answers
from tests.strict_site import USER
from tests.waiting import eventually

pytestmark = pytest.mark.needs("Lmod")

SAY = 'echo "$SLURM_JOB_PARTITION in ${SLURM_JOB_RESERVATION:-none}"'
RANKS = "from mpi4py import MPI; print('size', MPI.COMM_WORLD.size)"


def in_a_terminal(cluster, lines):
    """Type into a login shell over plain ssh, in the work folder."""
    site, folder = cluster.site, cluster.ask("pwd").strip()
    typed = f"cd {shlex.quote(folder)}\n{lines}"
    command = [site.ssh_program, "-F", site.ssh_config, site.host, f"bash -lc {shlex.quote(typed)}"]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def test_site_init_and_the_doctor_report_the_limits_and_the_reservation(strict):
    allowed = (
        "You may have 4 jobs in the queue, array tasks included; 2 jobs running at once; 00:30"
    )
    draft = run_here("site", "init", "--site", "strict").stdout
    assert allowed in draft and '# cpu = "class"' in draft and "--mpi=pmi2" in draft
    assert labkit.connect("site.toml").site.whole_node_by_default
    checks = {c["name"]: c["message"] for c in json_here("doctor", "--site", "strict")["checks"]}
    assert allowed in checks["limits"] and "class holds cpu[1-2]" in checks["reservations"]
    forgotten = like_practice("strict", reservations={})
    [check] = json_here("site", "install", "--use", sys.prefix, "--site", forgotten, status=1)[
        "checks"
    ]
    assert check["fix"].endswith('cpu = "class"')
    wrong = like_practice("strict", reservations={"cpu": "clas"}, limits={"running_jobs": 1})
    checks = json_here("doctor", "--site", wrong, status=1)["checks"]
    assert {c["name"] for c in checks if not c["ok"]} == {"reservations", "limits", "account"}


def test_the_limits_are_those_that_sbatch_enforces(strict):
    """A partition's QOS wins over the job's, even where it allows more."""
    strict.ask("sacctmgr -i add qos wide MaxSubmitJobsPerUser=6")
    strict.ask("scontrol update PartitionName=gpu QOS=wide")
    try:
        for role, most in (("cpu", 4), ("gpu", 6)):
            assert strict.limits(role) == UserLimits(most, 2, 1800)
            job = Job("sleep 100", partition=role, memory="100M")
            with pytest.raises(JobRefused, match="limit on submitted jobs"):
                strict.submit(job.replace(array=f"0-{most}"))
            strict.submit(job.replace(array=f"1-{most}")).cancel()
            strict.wait_for_room(4)
    finally:
        strict.ask("scontrol update PartitionName=gpu QOS=")
    with pytest.raises(BadInput, match="5 never fit"):
        strict.wait_for_room(5)


def test_jobs_of_every_kind_get_their_roles_reservation(strict):
    for gpus, where in ((0, "batch in class\n"), (1, "gpu in none\n")):
        assert strict.submit(Job(SAY, gpus=gpus)).wait().output().endswith(where)
    for directives, options, where in (
        ("", [], "batch in class\n"),
        ("-p batch", [], "batch in class\n"),
        ("--gres=gpu:1", [], "gpu in none\n"),
        ("-p batch", ["--part", "gpu"], "gpu in none\n"),
        ("-p gpu", ["-pbatch"], "batch in class\n"),
    ):
        Path("a.sh").write_text(script(f"--mem=100M -o a.out {directives}", SAY))
        assert strict.submit_script("a.sh", options=options).wait().output().endswith(where)
        typed = strict.shell(f"sbatch --test-only {shlex.join(options)} a.sh").stderr
        assert f"partition {where.split()[0]}" in typed and strict.check("a.sh").ok


@pytest.mark.parametrize("run", [in_a_terminal, labkit.Cluster.shell])
def test_typed_commands_get_it_too(strict, run):
    run_here("site", "env", "--site", "strict")
    say, small = shlex.quote(SAY), "--mem=100M -t 1"
    said = run(
        strict,
        f"""set -e; source labkit-env.sh
        srun {small} -p batch --quiet bash -c {say}
        srun {small} -Q --partition gpu --gres=gpu:1 bash -c {say} | tail -n 1
        salloc {small} -p batch srun bash -c {say}
        printf '#!/bin/bash\\n%s\\n' {say} | sbatch {small} -p batch -Q --wait -o a.out; cat a.out
        sbatch {small} -p batch --reservation=other --wrap=true 2>&1 | grep -o 'is invalid'
        """,
    )
    assert said.stdout == "batch in class\ngpu in none\n" + "batch in class\n" * 2 + "is invalid\n"


def test_a_full_marks_script_works_in_a_plain_terminal(strict):
    names = {}
    exec(model_answers()["06.4"], names)
    answer = names["hybrid_script"].lstrip()
    assert labkit.check_answer("06.4", answer.replace("\nsrun", "\nsource labkit-env.sh\nsrun"))
    Path("mine.sh").write_text(answer)
    Path("pi_hybrid.py").write_text(RANKS)
    labkit.made_with(strict, "Ada")
    generated = strict.save(Job("python pi_hybrid.py", nodes=2, tasks=4))
    strict.send("mine.sh", "pi_hybrid.py", generated.name)
    submit = "sbatch -Q --wait -p batch -o a.out {}; cat a.out"
    bare = in_a_terminal(strict, submit.format("--reservation=class mine.sh")).stdout
    assert "size 4" not in bare and "python" in bare
    sourced = in_a_terminal(strict, "source labkit-env.sh; " + submit.format("mine.sh")).stdout
    assert sourced.count("size 4") == 4


def test_a_generated_script_needs_nothing_from_its_terminal(strict):
    """The job starts with no variables, and so do its steps, unless the script says otherwise."""
    site = labkit.connect(like_practice("strict", setup=[]))
    Path("ranks.py").write_text(RANKS)
    file = site.save(Job("python ranks.py", tasks=2))
    site.send(file.name, "ranks.py")
    said = in_a_terminal(
        site, f"echo $SBATCH_EXPORT; sbatch -Q --wait -o a.out {file.name}; cat a.out"
    )
    assert said.stdout.split("\n") == ["NONE", "size 2", "size 2", ""]


def test_explain_names_the_reservation(strict):
    def explained(flags):
        sbatch = f"command sbatch --parsable --mem=100M -t 1 {flags} --wrap=true"
        job_id = strict.shell(sbatch).stdout.strip()
        eventually(lambda: next(job for job in strict.jobs() if job.id == job_id).reason)
        return job_id, strict.explain(job_id)

    _, outside = explained("-p batch")
    assert outside.causes[0].code == "outside-reservation" and "class holds cpu" in str(outside)
    strict.ask(str(outside).split("To move the job into it: `")[1].split("`")[0])
    eventually(lambda: not strict.jobs())
    later = "ReservationName=exam Nodes=gpu1 StartTime=now+1hour Duration=10"
    strict.ask(f"scontrol create reservation {later} Users={USER}")
    try:
        early = explained("-p gpu --reservation=exam")[1]
    finally:
        strict.ask('scancel --user="$USER"; scontrol delete ReservationName=exam')
    assert "reservation exam holds gpu1" in str(early) and "has not begun." in str(early)


def test_a_sweep_fits_itself_to_the_limits(strict):
    """One job is there already. Point 3 fails, and takes no other with it."""
    strict.submit(Job("sleep 500", memory="100M", time="10"))
    arguments = ["run", notebook("12 // (n - 3)"), "--sweep", "n", "1..4,6", "--site", "strict"]
    result = run_here(*arguments, "--wait", "--out", "t.csv")
    assert "you have 1 there. So the 5 points share 3 tasks, of 00:30:00 each" in result.stderr
    rows = json_here("wait", "--site", "strict", status=1)["rows"]
    assert [row.get("result") or row["state"] for row in rows] == ["-6", "-12", "FAILED", "12", "4"]


def test_points_that_a_time_limit_leaves_get_another_job(local, capsys):
    cluster = labkit.connect(like_practice("practice", limits={"submitted_jobs": 1}))
    slow = "import os, time\nif n == 1 and not os.path.exists('x'): open('x', 'w'); time.sleep(500)"
    run = labkit.run_notebook(notebook(slow, "n"), sweep={"n": range(3)}, cluster=cluster)
    eventually((run.folder / "points/1/x").exists)
    local.ask(f"scontrol update JobId={run.id} EndTime=now+2")
    assert [row["result"] for row in run.wait().rows] == ["0", "1", "2"]
    assert (run.state, len(run.jobs)) == ("COMPLETED", 2)
    assert "takes the 2 points left" in capsys.readouterr().err


def test_a_cancelled_sweep_is_not_submitted_again(local):
    cluster = labkit.connect(like_practice("practice", limits={"submitted_jobs": 1}))
    slow = "import time\nif n: open('x', 'w'); time.sleep(500)"
    run = labkit.run_notebook(notebook(slow), sweep={"n": range(3)}, cluster=cluster)
    eventually((run.folder / "points/1/x").exists)
    run.jobs[0].cancel()
    assert [row["state"] for row in run.wait().rows] == ["COMPLETED", "CANCELLED", "CANCELLED"]
    assert (run.state, len(run.jobs)) == ("CANCELLED", 1)
