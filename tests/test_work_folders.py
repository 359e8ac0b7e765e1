"""Each local folder has a folder of its own on the site, and a waiting job's inputs are watched."""

from pathlib import Path

import pytest

import labkit
from labkit import Job
from labkit.cluster import Cluster
from labkit.jobs.work_folders import OWNER
from tests.commands import json_here, run_here
from tests.sites import like_practice
from tests.widget_parts import shown


@pytest.fixture(params=["practice-ssh", "practice"])
def site(request, local, tmp_path):
    """A site file whose work folder is tmp_path/there, which nobody has used."""
    return like_practice(request.param, tmp_path / "uni.toml", work_folder=str(tmp_path / "there"))


@pytest.fixture
def go_to(tmp_path, monkeypatch):
    def go(name):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
        monkeypatch.chdir(tmp_path / name)

    return go


def in_a_new_process(site):
    return Cluster(labkit.connect(site).site)


def held(cluster, text, command="cat in.txt > out.txt"):
    Path("in.txt").write_text(text)
    Path("job.sh").write_text(f"#!/bin/bash\n#SBATCH --hold -t 5 --mem=100M\n{command}\n")
    return cluster.submit_script("job.sh", ["in.txt"], ["out.txt"])


def test_two_folders_of_one_name_keep_their_own_files(site, go_to, tmp_path, capsys):
    jobs = {}
    for name in ("a/můj $x", "b/můj $x", "c/můj $x"):
        go_to(name)
        jobs[name] = held(in_a_new_process(site), name)
    assert capsys.readouterr().err == ""
    for name, job in jobs.items():
        labkit.connect(site).ask(f"scontrol release {job.id}")
        assert json_here("wait", job.id, "--site", site)["state"] == "COMPLETED"
        assert (tmp_path / name / "out.txt").read_text() == name
    for name in jobs:
        go_to(name)
        assert in_a_new_process(site).shell("cat in.txt").stdout == name
    assert (tmp_path / "there/in.txt").read_text() == "a/můj $x"


def test_looking_at_a_site_takes_no_folder(site, go_to, tmp_path):
    Path("job.sh").write_text("#!/bin/bash\n#SBATCH -t 5 -o logs/a\ntrue\n")
    for command in (["jobs"], ["check", "job.sh"], ["site", "install", "--use", "/nowhere"]):
        run_here(*command, "--site", site)
    assert list((tmp_path / "there").iterdir()) == []


def test_files_from_before_there_were_owners_are_found(site, go_to, tmp_path, capsys):
    go_to("old")
    held(in_a_new_process(site), "old").cancel()
    (tmp_path / "there" / OWNER).unlink()
    go_to("new")
    other = in_a_new_process(site)
    assert other.shell("ls").stdout == ""
    other.fetch("in.txt")
    assert (Path("in.txt").read_text(), "used to share" in capsys.readouterr().err) == ("old", True)
    go_to("old")
    assert in_a_new_process(site).shell("cat in.txt; sleep 1; echo later > in.txt").stdout == "old"
    go_to("new")
    with pytest.raises(labkit.LabkitError):
        other.fetch("in.txt")


def test_replacing_a_waiting_jobs_input_gives_a_warning(site, capsys):
    cluster = labkit.connect(site)
    Path("data").mkdir()
    for name in ("data/a", "data/b", "named.txt", "other.txt"):
        Path(name).write_text("1")
    cluster.send("named.txt", "other.txt")
    gate = held(cluster, "1", "cat named.txt")
    waiting = cluster.submit(Job("true", inputs=["data"], after=gate))
    cluster.send("in.txt", "data", "named.txt")
    assert capsys.readouterr().err == ""
    for name, job in (("in.txt", gate), ("named.txt", gate), ("data/b", waiting)):
        Path(name).write_text("2")
        in_a_new_process(site).send(name.partition("/")[0])
        assert (
            f"job {job.id} still waits, and will now read the new {name}."
            in capsys.readouterr().err
        )
    form = labkit.job_form(Job("true", inputs=["in.txt"]), cluster)
    Path("in.txt").write_text("3")
    form.submit().wait()
    assert f"job {gate.id} still waits" in shown(form)
    gate.cancel()
    for name in ("in.txt", "other.txt"):
        Path(name).write_text("4")
    cluster.send("in.txt", "other.txt")
    assert capsys.readouterr().err == ""


def test_results_follow_a_renamed_folder_and_replace_no_later_edit(site, go_to, tmp_path):
    go_to("a")
    job = held(labkit.connect(site), "the job's")
    Path("out.txt").write_text("my notes")
    (tmp_path / "a").rename(tmp_path / "b")
    labkit.connect(site).ask(f"scontrol release {job.id}")
    assert "had changed" in run_here("wait", "--site", site).stderr
    kept = {file.name: file.read_text() for file in (tmp_path / "b").glob("out*")}
    assert kept == {"out.txt": "the job's", f"out.txt.before-{job.id}": "my notes"}
    assert not (tmp_path / "a").exists()
