"""Drive a real JupyterLab, which a labkit command has started, in Chromium."""

import os
import secrets
import socket
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect

from labkit.practice.state import port_is_free
from tests.waiting import eventually

expect.set_options(timeout=90_000)


@contextmanager
def jupyterlab(browser, tmp_path, *words, height=1000):
    """Yield the first page of the JupyterLab that `labkit WORDS` starts."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    private = {f"JUPYTER_{part}_DIR": str(tmp_path / part) for part in ("CONFIG", "DATA")}
    command = [sys.executable, "-m", "labkit", *map(str, words)]
    command += ["--no-browser", "--ip=127.0.0.1", f"--port={port}"]
    with subprocess.Popen(command, env=os.environ | private | {"JUPYTER_TOKEN": token}) as lab:
        try:
            eventually(lambda: lab.poll() is not None or not port_is_free(port))
            page = browser.new_page(viewport={"width": 1320, "height": height})
            page.goto(f"http://127.0.0.1:{port}/?token={token}")
            yield page
            page.close()
        finally:
            lab.terminate()


def run_all_cells(page):
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()
