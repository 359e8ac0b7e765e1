"""Time the way from `git clone` to a finished job in the browser, beside an earlier commit.

Each run has an empty home folder, and so empty caches. It needs a network and Chromium.

Usage: python -m benchmarks.first_job [EARLIER_COMMIT] [ROUNDS]
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from labkit.practice.processes import wait_until
from labkit.practice.state import port_is_free

ROOT = Path(__file__).parent.parent


def seconds_to_a_first_job(commit: str, browser: Browser) -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, token = probe.getsockname()[1], secrets.token_hex()
    with tempfile.TemporaryDirectory() as home:
        variables = {
            k: v for k, v in os.environ.items() if not k.startswith(("LABKIT", "XDG", "MAKE"))
        }
        variables |= {"HOME": home, "JUPYTER_TOKEN": token, "PATH": os.defpath}
        began, kit = time.monotonic(), Path(home, "kit")
        subprocess.run(["git", "clone", "--quiet", ROOT, kit], check=True)
        subprocess.run(["git", "checkout", "--quiet", commit], cwd=kit, check=True)
        command = ["make", "lab", "CONDA=", f"ARGS=--no-browser --port={port}"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            command, cwd=kit, env=variables, stdout=quiet, stderr=quiet, start_new_session=True
        ) as make:
            try:
                wait_until(lambda: make.poll() is not None or not port_is_free(port), 900, 0.1)
                _submit(browser, f"http://127.0.0.1:{port}/?token={token}")
                return time.monotonic() - began
            finally:
                os.killpg(make.pid, signal.SIGTERM)
                stop = [str(kit / ".venv/bin/labkit"), "cluster", "down"]
                subprocess.run(stop, env=variables, stderr=quiet)


def _submit(browser: Browser, address: str) -> None:
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.goto(address)
    page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()
    page.get_by_role("button", name="Submit").click()
    page.locator(".labkit-progress", has_text="COMPLETED").wait_for()
    page.close()


def main(earlier: str = "91d7386", rounds: str = "2") -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(int(rounds)):
            before, now = (seconds_to_a_first_job(each, browser) for each in (earlier, "HEAD"))
            print(
                f"{earlier}: {before:.0f} s   HEAD: {now:.0f} s   ratio: {now / before:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
