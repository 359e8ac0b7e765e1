"""What every install must be able to do: JupyterLab, a lesson, a job, a grade, and tidying up.

It needs nothing of the checkout. Run it with the installed Python, in an empty folder.

Usage: python main_job.py ANSWERED_LESSON ...
"""

import csv
import json
import os
import secrets
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import papermill

import labkit

LABKIT = [sys.executable, "-m", "labkit"]


def ask(*arguments):
    return json.loads(subprocess.check_output([*LABKIT, *arguments, "--json"]))


@contextmanager
def jupyterlab():
    """Yields the names of the files that it shows."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, token = probe.getsockname()[1], secrets.token_hex()
    command = [*LABKIT, "lab", "mine", "--no-browser", "--ip=127.0.0.1", f"--port={port}"]
    with subprocess.Popen(command, env=os.environ | {"JUPYTER_TOKEN": token}) as lab:
        try:
            while lab.poll() is None:
                with suppress(OSError):
                    address = f"http://127.0.0.1:{port}/api/contents?token={token}"
                    listing = json.load(urllib.request.urlopen(address))
                    break
                time.sleep(0.2)
            assert lab.poll() is None, "labkit lab ended"
            yield [file["name"] for file in listing["content"]]
        finally:
            lab.terminate()


def main(lessons):
    with jupyterlab() as files:
        assert {"00_start.ipynb", *(lesson.name for lesson in lessons)} <= set(files)
        for lesson in lessons:
            options = {"parameters": {"quick": True}, "cwd": "mine", "progress_bar": False}
            papermill.execute_notebook(lesson, Path("mine", lesson.name).resolve(), **options)
        Path("job.sh").write_text("#!/bin/bash\nlabkit pi --samples 1000 --seed 0 --json\n")
        assert json.loads(ask("submit", "job.sh", "--wait")["output"])["hits"] == 783
    assert not labkit.practice.status().running

    ask("grade", "mine", "--out", "grades", *(f"--lesson={each.name[:2]}" for each in lessons))
    with Path("grades/scores.csv").open(encoding="utf-8-sig") as sheet:
        marks = {row["notebook"]: row for row in csv.DictReader(sheet)}
    for row in (marks[lesson.stem] for lesson in lessons):
        assert row["score"] == row["max_score"] != "0", row

    work = {file: file.read_bytes() for file in Path("mine").glob("*.ipynb")}
    subprocess.run([*LABKIT, "uninstall"], check=True)
    assert not Path(labkit.practice.status().folder, "programs").exists()
    assert work == {file: file.read_bytes() for file in work}
    print(f"The main job ran from {Path(labkit.__file__).parent}, Python {sys.version.split()[0]}")


if __name__ == "__main__":
    main([Path(name).resolve() for name in sys.argv[1:]])
