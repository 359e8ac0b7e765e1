"""The image of a handout: a first job in a browser, a grade with no network, and a hub."""

import json
import os
import re
import secrets
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from labkit.practice.state import port_is_free
from tests.answer import write_answered
from tests.commands import ROOT
from tests.images import LIMITS, container, free_port, image_of, podman, unpacked_handout
from tests.jupyterlab import run_all_cells
from tests.waiting import eventually

pytestmark = [
    pytest.mark.root,
    pytest.mark.network,
    pytest.mark.cluster,
    pytest.mark.needs("podman", "runc", "mmdebstrap"),
    pytest.mark.timeout(1200),
]

STRANGER = 1500  # a user id that the image's /etc/passwd lacks
UNPRIVILEGED = [f"--user={STRANGER}:{STRANGER}", "--passwd=false", "--cap-drop=ALL"]
UNPRIVILEGED += ["--security-opt=no-new-privileges"]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    with image_of(unpacked_handout(tmp_path_factory.mktemp("kit"))) as name:
        yield name


@pytest.fixture
def mounted(folder):
    os.chown(folder, STRANGER, STRANGER)
    return f"--volume={folder}:/home/student/course"


def submit_the_first_job(page):
    run_all_cells(page)
    page.get_by_role("button", name="Submit").click()
    expect(page.locator(".labkit-progress")).to_contain_text("COMPLETED")


def test_a_first_job_in_a_browser_and_a_clean_stop(image, mounted, browser, folder):
    """It starts as root, as under compose.yaml, and becomes the folder's owner."""
    port = free_port()
    lab = ["labkit", "lab", "--no-browser", "--ip=127.0.0.1", f"--port={port}"]
    with container("--network=host", "--user=0", mounted, image, *lab) as name:
        address = eventually(lambda: re.search(r"http://127\S+token=\w+", podman("logs", name)))[0]
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(f"http://127.0.0.1:{port}/api/contents")
        page = browser.new_page()
        page.goto(address)
        submit_the_first_job(page)
        page.close()
        typed = "labkit site env; source labkit-env.sh; sbatch --wrap='sleep 500'"
        podman("exec", f"--user={STRANGER}", name, "bash", "-ec", typed)
        podman("stop", "--time=30", name)
        assert "The practice cluster is stopped" in podman("logs", name)
        assert podman("inspect", "--format={{.State.ExitCode}}", name) == "0\n"
    [log] = folder.glob("my-lessons/first-job-*.out")
    assert (log.stat().st_uid, "3.141" in log.read_text()) == (STRANGER, True)


def test_a_lesson_mpi_and_a_grade_with_no_network_no_privilege_and_no_name(image, mounted, folder):
    write_answered(folder / "blank", "01")
    lines = [
        "mkdir -p class/ada work",
        "papermill --cwd work blank/01_ssh.ipynb class/ada/01_ssh.ipynb",
        "srun --nodes=2 labkit pi --backend mpi --samples 1000 --seed 42 --json >mpi.json",
        "labkit grade class --no-sandbox --json >grades.json",
    ]
    run = ["run", "--rm", "--network=none", *LIMITS, *UNPRIVILEGED, mounted, image]
    podman(*run, "bash", "-ec", "\n".join(lines))
    graded = json.loads((folder / "grades.json").read_text())
    assert (graded["notebooks"], graded["to_look_at"]) == (1, 0)
    counted = json.loads((folder / "mpi.json").read_text())
    assert (counted["workers"], counted["hits"]) == (2, 794)
    lessons = "".join(file.read_text() for file in folder.glob("class/ada/*"))
    assert set(re.findall(r'"outcome": "([\w ]+)"', lessons)) == {"passed", "written"}


def log_in(browser, name, password, port):
    page = browser.new_context().new_page()
    page.goto(f"http://127.0.0.1:{port}/")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    return page


def test_two_students_on_a_hub(image, browser):
    """The image stands in for the server, with the manual's packages and configuration."""
    port, password = free_port(), secrets.token_hex()
    manual = (ROOT / "docs/classroom.md").read_text(encoding="utf-8")
    [for_the_hub] = re.findall(r"(?m)^\.venv/bin/pip install .*", manual)
    script = f"""
        apt-get update -qq
        apt-get install -qqy --no-install-recommends node-configurable-http-proxy
        cd /opt/labkit && {for_the_hub} --quiet
        dpkg --purge libnss-unknown
        groupadd students
        for name in ada ben; do
            useradd --create-home --key HOME_MODE=0700 --groups students --shell /bin/bash $name
            echo $name:{password} | chpasswd
        done
        mkdir /srv/hub && cd /srv/hub
        sed 's/:8000/:{port}/; s/= 3600/= 45/' /opt/labkit/hosting/jupyterhub_config.py >config.py
        exec jupyterhub -f config.py --JupyterHub.hub_port={free_port()} \\
            --JupyterHub.last_activity_interval=5 \\
            --ConfigurableHTTPProxy.api_url=http://127.0.0.1:{free_port()}
    """
    as_a_server = ["--network=host", "--user=0", "--entrypoint=tini", image, "--", "bash", "-ec"]
    with container(*as_a_server, script) as name:

        def as_user(user, line):
            return podman("exec", name, "runuser", "-l", user, "-c", line, check=False)

        eventually(lambda: not port_is_free(port), 400)
        eventually(lambda: "JupyterHub is now running" in podman("logs", name))
        pages = [log_in(browser, user, password, port) for user in ("ada", "ben")]
        for page in pages:
            submit_the_first_job(page)
        assert "first-job" in as_user("ada", "labkit jobs --all")
        assert "denied" in as_user("ben", "ls /home/ada/my-lessons")
        config = as_user("ada", "echo /tmp/labkit-*/c/etc/slurm.conf").strip()
        assert "denied" in as_user("ben", f"cat {config}")
        assert pages[1].goto(f"http://127.0.0.1:{port}/user/ada/lab").status in (403, 404)
        for page in pages:
            page.context.close()
        eventually(lambda: podman("logs", name).count("The practice cluster is stopped") == 2, 240)
        eventually(lambda: not podman("exec", name, "pgrep", "-u", "ada,ben", check=False))
