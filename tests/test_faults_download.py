"""The machine's own apt, downloading from a mirror on this machine that breaks off."""

import hashlib
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from labkit.errors import PracticeError
from labkit.practice import apt, packages, programs
from tests.faults import in_a_terminal, stopped_cleanly

pytestmark = pytest.mark.network

NAME = "labkit-made-up"
CONTROL = f"Package: {NAME}\nVersion: 1\nArchitecture: all\nDescription: made up\n"
CONTENT = os.urandom(200_000)


class Mirror(ThreadingHTTPServer):
    def __init__(self, package):
        super().__init__(("127.0.0.1", 0), Download)
        index = f"{CONTROL}Filename: ./a.deb\nSize: {len(package)}\n"
        index += f"SHA256: {hashlib.sha256(package).hexdigest()}\n"
        self.files = {"Packages": index.encode(), "a.deb": package}
        self.breaks_off = True
        self.half_way, self.hang_up = threading.Event(), threading.Event()


class Download(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        content = self.server.files.get(name, b"")
        self.send_response(200 if content else 404)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Connection", "close")
        self.end_headers()
        if name == "a.deb" and self.server.breaks_off:
            self.wfile.write(content[: len(content) // 2])
            self.server.half_way.set()
            self.server.hang_up.wait()
        else:
            self.wfile.write(content)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """It is apt's only source, and has the only package that labkit then asks for."""
    source, etc = tmp_path / "source", tmp_path / "etc"
    for folder in (source / "DEBIAN", etc / "apt.conf.d", etc / "preferences.d"):
        folder.mkdir(parents=True)
    (source / "DEBIAN").chmod(0o755)
    (source / "DEBIAN/control").write_text(CONTROL)
    (source / "program").write_bytes(CONTENT)
    subprocess.run(["dpkg-deb", "--build", source, tmp_path / "a.deb"], check=True)
    with Mirror((tmp_path / "a.deb").read_bytes()) as server:
        address = f"http://127.0.0.1:{server.server_port}/"
        (etc / "sources.list").write_text(f"deb [trusted=yes] {address} ./\n")
        (etc / "apt.conf").write_text(
            f'Dir::Etc "{etc}"; Dir::State::status "/dev/null";\n'
            'Acquire::http::Proxy "DIRECT"; Acquire::Retries::Delay "false";\n'
        )
        monkeypatch.setenv("APT_CONFIG", str(etc / "apt.conf"))
        monkeypatch.setattr(packages, "PACKAGES", (NAME,))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.hang_up.set()
        server.shutdown()


def fetches_all_next_time(mirror, unpacked):
    assert not unpacked.exists()
    mirror.breaks_off = False
    packages.fetch(unpacked, print)
    return (unpacked / "program").read_bytes() == CONTENT


def test_a_download_that_breaks_off_is_reported_and_begun_again(mirror, tmp_path):
    mirror.hang_up.set()
    with pytest.raises(PracticeError, match=r"(?s)Failed to fetch.*Check your network"):
        packages.fetch(tmp_path / "programs", print)
    assert mirror.half_way.is_set()
    assert fetches_all_next_time(mirror, tmp_path / "programs")


def test_a_download_that_stalls_is_given_up(mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(apt, "SECONDS_WITHOUT_PROGRESS", 5)
    with pytest.raises(PracticeError, match="Nothing arrived for 5 seconds"):
        packages.fetch(tmp_path / "programs", print)


@pytest.mark.needs("bubblewrap")
@pytest.mark.parametrize(("megabytes", "least_room"), [(40, "packages.LEAST_ROOM"), (20, "0")])
def test_a_nearly_full_disk_is_named(tmp_path, megabytes, least_room):
    """With no check beforehand, the disk fills as the machine's real package lists arrive."""
    program = "from labkit.cli import main; from labkit.practice import packages, programs\n"
    program += f"programs.DAEMONS = ['absent']; packages.LEAST_ROOM = {least_room}; main()"
    small = ["bwrap", "--dev-bind", "/", "/", "--size", f"{megabytes}000000", "--tmpfs", tmp_path]
    result = subprocess.run(
        [*small, sys.executable, "-c", program, "cluster", "up"],
        env=os.environ | {"LABKIT_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert "too little room" in result.stderr and "network" not in result.stderr


def test_ubuntu_pros_sources_are_passed_over(mirror, tmp_path):
    """Here such a source is a damaged file, which would stop apt."""
    mirror.breaks_off = False
    (parts := tmp_path / "etc/sources.list.d").mkdir()
    (tmp_path / "etc/sources.list").rename(parts / "ubuntu.list")
    (parts / "ubuntu-esm-apps.list").write_text("unreadable")
    assert fetches_all_next_time(mirror, tmp_path / "programs")


def test_a_slurm_that_is_too_old_is_not_downloaded(mirror, tmp_path, monkeypatch):
    old = mirror.files["Packages"].replace(NAME.encode(), b"slurmctld")
    mirror.files["Packages"] = old.replace(b"Version: 1", b"Version: 21.08.5-2ubuntu1")
    monkeypatch.setattr(packages, "PACKAGES", ("slurmctld",))
    with pytest.raises(PracticeError, match=r"(?s)has Slurm 21\.08.*docker compose up"):
        packages.fetch(tmp_path / "programs", print)


def test_a_mariadb_that_apparmor_confines_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(packages, "APPARMOR_PROFILES", tmp_path)
    monkeypatch.setattr(programs, "installed", lambda name, *_: tmp_path / name)
    for profile, is_used in (
        ("# empty, as on Debian {\n", True),
        ("/usr/sbin/mariadbd {\n}", False),
    ):
        (tmp_path / "usr.sbin.mariadbd").write_text(profile)
        assert bool(programs.find("mariadbd", tmp_path)) == is_used


def test_ctrl_c_during_the_download(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("LABKIT_HOME", str(tmp_path / "home"))
    program = "from labkit.cli import main; from labkit.practice import packages, programs\n"
    program += f"packages.PACKAGES = programs.DAEMONS = ({NAME!r},); main()"
    with in_a_terminal(sys.executable, "-c", program, "cluster", "up") as up:
        assert mirror.half_way.wait(timeout=60)
        os.killpg(up.pid, signal.SIGINT)
        stopped_cleanly(up)
    assert fetches_all_next_time(mirror, tmp_path / "home/practice/programs")
