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
from labkit.practice import packages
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


def fetches_all_next_time(mirror, programs):
    assert not programs.exists()
    mirror.breaks_off = False
    packages.fetch(programs, print)
    return (programs / "program").read_bytes() == CONTENT


def test_a_download_that_breaks_off_is_reported_and_begun_again(mirror, tmp_path):
    mirror.hang_up.set()
    with pytest.raises(PracticeError, match=r"(?s)Failed to fetch.*Check your network"):
        packages.fetch(tmp_path / "programs", print)
    assert mirror.half_way.is_set()
    assert fetches_all_next_time(mirror, tmp_path / "programs")


def test_ctrl_c_during_the_download(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("LABKIT_HOME", str(tmp_path / "home"))
    program = "from labkit.cli import main; from labkit.practice import packages, programs\n"
    program += f"packages.PACKAGES = programs.DAEMONS = ({NAME!r},); main()"
    with in_a_terminal(sys.executable, "-c", program, "cluster", "up") as up:
        assert mirror.half_way.wait(timeout=60)
        os.killpg(up.pid, signal.SIGINT)
        stopped_cleanly(up)
    assert fetches_all_next_time(mirror, tmp_path / "home/practice/programs")
