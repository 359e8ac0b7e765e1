"""A real Slurm with PrivateData=nodes. Its owner is exempt, so sinfo and scontrol run as nobody."""

from pathlib import Path

import pytest

import labkit
from labkit import Job
from tests import course, strict_site
from tests.commands import json_here, run_here
from tests.sites import like_practice

pytestmark = pytest.mark.root

PRIVATE = {"slurm.conf": {"MailProg=": "PrivateData=nodes\nMailProg="}}
AS_NOBODY = (
    "setpriv --reuid=65534 --regid=65534 --clear-groups "
    "--inh-caps=+dac_override --ambient-caps=+dac_override"
)


@pytest.fixture(scope="module")
def private_bin(practice_cluster, tmp_path_factory):
    start = ("-c", f"from tests.strict_site import start; start({PRIVATE!r}, [])")
    with strict_site.second_cluster(tmp_path_factory.mktemp("private"), start) as folder:
        for wrapper in (folder / "bin/sinfo", folder / "bin/scontrol"):
            wrapper.write_text(wrapper.read_text().replace("\nexec ", f"\nexec {AS_NOBODY} "))
        yield folder / "bin"


@pytest.fixture
def private(private_bin, local, monkeypatch):
    site = like_practice("practice", path=[str(private_bin), local.site.path[1]])
    monkeypatch.setenv("LABKIT_SITE", str(Path(site).resolve()))
    return labkit.connect()


def test_the_hardware_comes_from_the_partitions(private, local):
    assert "Access/permission denied" in private.shell("sinfo").stderr

    def figures(cluster):
        return [
            (n.name, n.cpus, n.memory_bytes, n.gpus, n.shards) for n in cluster.hardware().nodes
        ]

    assert figures(private) == figures(local)
    assert "averages" in run_here("hardware").stdout
    assert "does not show its nodes" in run_here("map").stdout
    assert labkit.job_form(Job("true", cpus_per_task=5)).problems == {}
    assert run_here("site", "init", "--site", "uni.toml").returncode == 0
    assert labkit.connect("site.toml").site.partitions == {"cpu": "normal", "gpu": "gpu"}
    assert json_here("doctor")["ok"]
    job = private.submit(Job("echo $MASTER_ADDR", template="torch")).wait()
    assert (job.report().state, job.output().split()[-1]) == ("COMPLETED", "cpu1")


def test_the_lesson_on_hardware_runs(private, folder):
    lesson = course.LESSONS[2]
    notebook = course.run_lesson(lesson, folder.parent / lesson.name, folder, True, quick=True)
    assert course.faults(lesson, notebook) == []
