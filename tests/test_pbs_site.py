"""labkit's commands on a PBS site, whose own commands are played back from recordings."""

import pytest

import labkit
from labkit import Job
from labkit.errors import CommandFailed, JobRefused, SiteUnreachable
from labkit.model.replies import UserLimits
from labkit.schedulers.choice import scheduler_named
from tests.commands import json_here, run_here
from tests.notebook_runs import notebook
from tests.pbs_server import said
from tests.recordings import PBS
from tests.sampling import sample


@pytest.mark.slow
def test_a_job_with_scratch_from_submission_to_report(server, folder, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("SCRATCHDIR", str(tmp_path / "scratch"))
    server.play({"qsub": PBS["qsub_good"] | {"log": "good.o0"}})
    server.knows("qstat_x_finished_0")
    job = Job('touch "$TMPDIR/a"; ls "$SCRATCHDIR"/*; pwd', name="good", scratch="1G")
    run = labkit.connect().submit(job).wait()
    assert "#PBS -l select=1:ncpus=1:scratch_local=1gb" in run.script
    assert (run.id, run.sbatch_line, run.state) == ("0.node01", "qsub good.sh", "COMPLETED")
    assert run.output() == f"a\n{folder}\n"
    assert not any((tmp_path / "scratch").iterdir())
    assert json_here("wait")["output"] == run.output()
    report = json_here("report", "0")
    assert (report["peak_memory_bytes"], report["cpu_efficiency"]) == (64960 * 1024, 0.375)
    assert report["lines"] == [
        "#PBS -l select=1:ncpus=2:scratch_local=1gb:mem=100mb",
        "#PBS -l walltime=00:01:00",
    ]
    assert "Slurm" not in str(run.report())


@pytest.mark.parametrize(
    ("case", "code", "fix"),
    sample(
        [
            ("walltime_exceeded", "time-limit", "-l walltime="),
            ("mem_exceeded", "out-of-memory", "mem="),
            ("queued_never_ncpus", "pbs-can-never-run", "qdel"),
            ("queued_insufficient", "pbs-waiting-for-nodes", ""),
            ("held_user", "held-by-user", "qrls 53.node01"),
            ("held_dependency", "waiting-dependency", "qstat -f"),
            ("waiting_start_time", "waiting-begin-time", "qsub -a"),
            ("deleted_while_running", "cancelled", "qstat -xf"),
            ("dependency_failed", "dependency-never-satisfied", "PBS has deleted it"),
            ("output_dir_missing", "log-not-writable", "before qsub"),
        ],
        3,
    ),
)
def test_explain(server, case, code, fix):
    explanation = labkit.connect().explain(server.knows(f"qstat_x_{case}"))
    assert (explanation.causes[0].code, fix in explanation.causes[0].fix) == (code, True)
    assert "squeue" not in str(explanation)


@pytest.mark.slow
def test_jobs_cancel_and_the_dashboard(server):
    assert json_here("jobs") == {"jobs": []}
    server.knows("qstat_x_array_subjobs_running")
    assert [job["id"] for job in json_here("jobs")["jobs"]][-1] == "57[4].node01"
    [line] = json_here("dashboard")["jobs"]
    assert (line["id"], sum(line["tasks"].values())) == ("57[].node01", 4)
    board = labkit.dashboard()
    assert "57[].node01 array: RUNNING" in str(board)
    board.close()
    server.play({"qdel": "qdel_finished"})
    assert len(json_here("cancel", "57")["jobs"]) == 4
    assert "qdel 57[].node01" in server.asked
    with pytest.raises(CommandFailed, match="no job 99"):
        labkit.connect().cancel(99)


@pytest.mark.slow
def test_hardware_check_and_the_form(server, folder):
    [node] = json_here("hardware")["nodes"]
    assert (node["name"], node["cpus"], node["gpus"]) == ("node01", 8, 2)
    assert json_here("map")["nodes"][0]["free_cpus"] == 2
    form = labkit.job_form(Job("true", gpus=1, time="2-0"))
    assert form.problems == {"time": "gpu allows 1-00:00:00 at most."}
    assert "ngpus=1" in form.set(time="10").script
    (folder / "a.sh").write_text("#PBS -l select=1:mem=4.2gb\ntrue\n")
    for options in ([], ["--offline"], ["--scheduler", "pbs"]):
        finding = json_here("check", "a.sh", *options, status=1)["findings"][0]
        assert finding["fix"] == "Write mem=4301mb."
    with pytest.raises(JobRefused, match="Not submitted"):
        labkit.connect().submit_script("a.sh")
    server.play({"qsub": "qsub_unknown_queue"})
    with pytest.raises(JobRefused, match=r"(?s)qsub did not take.*Unknown queue.*Fix:"):
        labkit.connect().submit(Job("true", partition="nosuch"))


def test_a_server_that_is_down_is_not_an_empty_queue(server):
    server.knows("qstat_x_running")
    server.play({"qstat": "qstat_server_down", "qsub": "qsub_server_down"})
    for ask in (labkit.connect().jobs, lambda: labkit.connect().submit(Job("true"))):
        with pytest.raises(SiteUnreachable, match="PBS does not answer"):
            ask()


@pytest.mark.slow
@pytest.mark.parametrize(("code", "state"), [(0, "COMPLETED"), (3, "FAILED")])
def test_with_no_history_a_job_notes_its_own_end(server, empty_home, code, state):
    server.play({"qsub": PBS["qsub_good"] | {"log": "good.o0"}, "qstat": "qstat_x_stock_server"})
    server.play({"qstat -B": "qstat_text_stock_server"})
    run = labkit.connect().submit(Job(f"echo done; exit {code}", name="good")).wait()
    assert (run.state, run.exit_code, run.output()[-5:]) == (state, code, "done\n")
    assert run.sbatch_line.startswith(f"qsub -S {empty_home}/.labkit-pbs/")


def test_several_jobs_on_a_server_whose_json_has_only_the_first(server):
    ids = PBS["qstat_text_three_ids"]["command"].split()[-3:]
    server.play({"qselect": said("\n".join(ids)), "qstat -x -t -f": "qstat_text_three_ids"})
    server.play({"qstat -x -t -f -F": "qstat_json_three_ids"})
    assert [job.id for job in labkit.connect().jobs()] == ids


def test_limits(server):
    server.play({"qstat -Q": "qstat_queues_with_limits", "qstat -B": "qstat_server_with_limits"})
    assert labkit.connect().limits("workq") == UserLimits(submitted_jobs=15, running_jobs=2)


def test_repeated_directives():
    record = PBS["qstat_repeated_directives"]
    script = scheduler_named("pbs").parse_script(record["script"])
    names = {"Job_Name": "job-name", "queue": "partition", "Account_Name": "account"}
    for key, name in (names | {"Join_Path": "join", "Resource_List.walltime": "walltime"}).items():
        assert f"    {key} = {script.options[name]}\n" in record["stdout"]


def test_a_pbs_that_prints_only_text(server):
    job_id = server.knows("qstat_x_text_finished_0")
    server.play({"qstat -x -f -F": "qstat_json_without_f"})
    assert labkit.connect().explain(job_id).state == "COMPLETED"
    assert f"qstat -x -f {job_id}" in server.asked


@pytest.mark.slow
def test_a_notebook_runs_from_a_pbs_script(server, folder):
    server.play({"qsub": PBS["qsub_good"] | {"log": "any.log"}})
    server.knows("qstat_x_finished_0")
    [row] = json_here("run", notebook("n * 2"), "-p", "n", "21", "--wait")["rows"]
    assert (row["state"], row["result"]) == ("COMPLETED", "42")


def test_site_init(server, folder):
    (folder / "way.toml").write_text(f"version = 1\npath = ['{server.file.parent}']")
    assert run_here("site", "init", "--site", "way.toml").returncode == 0
    site = labkit.connect("site.toml").site
    assert (site.scheduler, site.partitions) == ("pbs", {"cpu": "default", "gpu": "gpu"})
