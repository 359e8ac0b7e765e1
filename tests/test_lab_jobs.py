"""`Lab` finds real jobs, and the grader holds their records against real accounting."""

import json
import re
import secrets
from pathlib import Path
from random import Random

import papermill
import pytest

import labkit
from labkit.errors import BadInput
from labkit.exercises import Exercise
from labkit.exercises.verdict import judge
from labkit.model.lab_record import job_name_for
from tests import course
from tests.commands import ROOT, before_each_command
from tests.grading import grade_notebooks
from tests.lab_records import holding, with_jobs
from tests.manual import blocks
from tests.recordings import PBS
from tests.sites import like_practice
from tests.solutions.labs import LAB_10_FOR_PBS, lab_cells
from tests.waiting import eventually


@pytest.fixture
def name():
    """A student who has run no job yet."""
    return f"student {secrets.token_hex(4)}"


def run_lab_03(cluster, student, command="", memory="250M"):
    lab = labkit.Lab("03.6", cluster, student)
    [program] = (c.source for c in course.read(course.LESSONS[3]).cells if c.id == "cell-03-13")
    Path("pi_loop.py").write_text(program.partition("\n")[2])
    reply = cluster.shell(
        f"sbatch --job-name={lab.name} --cpus-per-task=1 --mem={memory} --time=2 "
        f"--wrap='{command or f'python pi_loop.py 100000 {lab.seed}'}'"
    )
    assert reply.exit_code == 0, reply.stderr
    return lab


def outcome(lab):
    return labkit.check_answer("03.6", lab.record()).outcome


def test_the_latest_job_counts_and_its_record_outlives_the_log_and_the_site(local, name):
    assert outcome(labkit.Lab("03.6", local, name)) == "not yet"
    assert outcome(run_lab_03(local, name, "exit 1")) == "wrong"
    record = run_lab_03(local, name).record()
    assert labkit.check_answer("03.6", record).outcome == "passed"
    Path(f"slurm-{record.job.id}.out").unlink()
    assert labkit.Lab("03.6", local, name).record() == record
    gone = like_practice("practice", setup=[], path=["/nowhere"])
    assert labkit.Lab("03.6", labkit.connect(gone), name).record() == record


def test_a_failed_job_after_a_good_one_gets_a_warning(local, name, monkeypatch):
    monkeypatch.setattr("labkit.runs.lab.show_outputs", (shown := []).append)
    good = run_lab_03(local, name).record()
    assert outcome(run_lab_03(local, name, "exit 1")) == "wrong"
    assert f"Your earlier job {good.job.id} completed, but only" in shown[-1]["text/plain"]


def test_with_no_accounting_the_log_is_kept_for_a_person(local, name, monkeypatch):
    refusal = 'sacct() { echo "Slurm accounting storage is disabled" >&2; return 1; }'
    before_each_command(local, monkeypatch, refusal)
    assert outcome(labkit.Lab("03.6", local, name)) == "not yet"
    lab = run_lab_03(local, name)
    eventually(lambda: lab.name not in [job.name for job in local.jobs()])
    assert outcome(lab) == "not checked"
    assert "pi is about" in "".join(lab.record().results.values())


def test_grading_against_accounting(local, name, tmp_path):
    real = run_lab_03(local, name).record()
    too_large = run_lab_03(local, f"{name}b", memory="300M").record()
    forged = with_jobs(too_large, memory_bytes=real.job.memory_bytes)
    [log] = real.results.values()
    unknown = with_jobs(real, id="99999999").model_copy(update={"results": {"s-99999999.out": log}})
    records = {"real": real, "forged": forged, "unknown": unknown}
    notebooks = {key: holding(record, record.student) for key, record in records.items()}

    def points(graded):
        return [graded.points[key]["exercise 03.6"] for key in records]

    assert points(grade_notebooks(tmp_path, notebooks)) == ["4", "4", "4"]  # as the manual warns
    notebooks["twin"] = notebooks["real"]
    graded = grade_notebooks(tmp_path, notebooks, "--accounting", "practice-ssh")
    assert points(graded) == ["4", "0", "0"]
    assert f"confirms the job, of the user '{real.job.user}'" in graded.feedback("real")
    assert f"job {forged.job.id}: memory bytes." in graded.row("forged")["status"]
    assert "shows no job 99999999" in graded.row("unknown")["status"]
    assert "also ran another student's job" in graded.row("twin")["status"]


def test_the_manuals_own_lab(local, name):
    exec(blocks(ROOT / "docs/labs.md", "python")[0], names := {})
    [exercise] = names["EXERCISES"]
    assert isinstance(exercise, Exercise)
    lab = labkit.Lab(exercise.id, local, name)
    local.shell(f"sbatch --job-name={lab.name} -c 2 --wrap='echo {lab.seed**2}'")
    assert judge(exercise, lab.record(), Random(0)).outcome == "passed"


@pytest.mark.slow
def test_lab_10_on_a_pbs_site(server, folder, tmp_path, monkeypatch):
    """The script really runs. PBS's reply is a recording, with this job's name and request."""
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("SCRATCHDIR", str(tmp_path / "scratch"))
    monkeypatch.setenv("PBS_JOBID", server.knows("qstat_x_finished_0"))
    reply = json.loads(PBS["qstat_x_finished_0"]["stdout"])
    [job] = reply["Jobs"].values()
    job["Job_Name"] = job_name_for("10.7", course.STUDENT)
    job["Resource_List"] |= {"mem": "200mb", "ncpus": 1}
    finished = PBS["qstat_x_finished_0"] | {"stdout": json.dumps(reply, indent=4)}
    server.play({"qsub": PBS["qsub_good"] | {"log": "lab.o0"}, "qstat": finished})

    notebook = course.with_model_answers(course.read(course.LESSONS[10]))
    notebook.cells[4:] = [cell for cell in notebook.cells if re.match(r"\w+-10-7\b", cell.id)]
    for cell in notebook.cells:
        cell.source = lab_cells("10.7", *LAB_10_FOR_PBS).get(cell.id, cell.source)
    ran = papermill.execute_notebook(notebook, None, cwd=folder, progress_bar=False)
    assert course.outcomes(ran) == {"10.7": "passed"}, course.printed(ran)
    assert any(line.startswith(f"qsub -N {job['Job_Name']} ") for line in server.asked)


@pytest.mark.parametrize(("exercise", "student"), [(3.6, "a"), ("../x", "a"), ("03.6", "a" * 101)])
def test_a_lab_refuses_a_bad_id_or_name(exercise, student):
    with pytest.raises(BadInput):
        labkit.Lab(exercise, None, student)
