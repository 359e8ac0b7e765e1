"""One real practice cluster for each pytest process, in a LABKIT_HOME of its own."""

import os
import secrets
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import labkit
from labkit import practice
from labkit.files.folders import example_sites
from labkit.model.site_choice import PRACTICE_SITES
from tests import strict_site
from tests.commands import run_here
from tests.grading import Graded
from tests.pbs_server import Server
from tests.run_elsewhere import holding_to_its_commands
from tests.tools import find_browser, has, need

# As in lesson 05, kernels that run in this process use the simulator.
os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

# These need a PBS server, which labkit cannot start. docs/testing.md says how to run them.
collect_ignore = [] if os.environ.get("LABKIT_TEST_PBS") else ["test_pbs_live.py"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def labkit_home(tmp_path_factory):
    """A space, an accent and a long path: each has broken a Slurm before."""
    home = tmp_path_factory.mktemp("home") / ("můj labkit " + "long" * 15)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LABKIT_HOME", str(home))
        patch.delenv("LABKIT_SITE", raising=False)
        yield home


@pytest.fixture(scope="session")
def practice_cluster(labkit_home):
    yield practice.up()
    practice.down()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The student's current folder."""
    path = tmp_path / "my lessons é"
    path.mkdir()
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def local(practice_cluster, folder):
    cluster = labkit.connect("practice")
    yield cluster
    cluster.shell('scancel --user="$USER"')


@pytest.fixture(params=PRACTICE_SITES)
def cluster(request, local):
    """Each test that takes this runs once for each connection."""
    return labkit.connect(request.param)


@pytest.fixture(scope="module")
def strict_cluster(practice_cluster, tmp_path_factory):
    need("Lmod")
    with strict_site.second_cluster(tmp_path_factory.mktemp("strict")) as folder:
        strict_site.write_site_file(folder)
        yield folder


@pytest.fixture
def strict(strict_cluster, local):
    """The strict site, with an empty queue."""
    cluster = labkit.connect("strict")
    yield cluster
    cluster.ask('scancel --user="$USER"')
    cluster.wait_for_room(4, timeout=60)


@pytest.fixture(scope="session")
def screen(tmp_path_factory):
    """A virtual X11 screen that wants a cookie, as a desktop's does. None if there is no Xvfb."""
    if not (has("Xvfb") and has("xauth")):
        yield None
        return
    cookies = tmp_path_factory.mktemp("screen") / "Xauthority"
    cookies.touch()
    cookie = secrets.token_hex(16)
    add = ["xauth", "-f", cookies, "add"]
    subprocess.run([*add, ":0", ".", cookie], check=True)  # the server takes any number's cookie
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-auth", cookies]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            display = f":{int(server.stdout.readline())}"
            subprocess.run([*add, display, ".", cookie], check=True)
            patch.setenv("DISPLAY", display)
            patch.setenv("XAUTHORITY", str(cookies))
            yield display
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    need("Chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=find_browser(), args=quiet)
        yield chromium
        chromium.close()


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    path = tmp_path / "home"
    path.mkdir()
    monkeypatch.setenv("HOME", str(path))
    # Keep Matplotlib's list of fonts, which is slow to make, from one lesson to the next.
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path.parent / "matplotlib"))
    return path


@pytest.fixture
def grade_here(tmp_path):
    return lambda path, *options: Graded(path, tmp_path / "grades", *options, run=run_here)


@pytest.fixture
def server(tmp_path, folder, monkeypatch):
    """A played-back PBS server, which is the default site."""
    (tools := tmp_path / "pbs").mkdir()
    for name, body in (("module", ":"), ("clean_scratch", 'rm -r "${SCRATCHDIR:?}"/*')):
        (tools / name).write_text(f"#!/bin/sh\n{body}\n")
        (tools / name).chmod(0o755)
    local = f"path = ['{tools}', '{Path(sys.executable).parent}']\npoll_seconds = 0.1"
    text = example_sites()["pbs"].read_text().replace('host = "login.pbs.example.org"', local)
    (folder / "pbs.toml").write_text(text)
    monkeypatch.setenv("LABKIT_SITE", "pbs.toml")
    for name in ("BASH_ENV", "BASH_FUNC_module%%"):  # this computer's Lmod is not the server's
        monkeypatch.delenv(name, raising=False)
    return Server(tools)


def pytest_collection_modifyitems(items):
    """The files that run the lessons are the longest, so each process starts on one at once."""
    items.sort(key=lambda item: not item.path.name.startswith("test_lessons_"))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        need(*marker.args)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    with holding_to_its_commands(f"{item.path.name}::{item.originalname}"):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    may_skip = item.get_closest_marker("gpu") or item.get_closest_marker("public")
    if report.skipped and os.environ.get("CI") and not may_skip:
        report.outcome = "failed"
        report.longrepr = f"CI may skip only tests marked gpu or public: {report.longrepr[2]}"
    return report
