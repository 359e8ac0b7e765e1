"""Take pictures of widgets in a real JupyterLab. A static page has no kernel to drive them."""

import base64
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

from labkit.course.editions import Json
from labkit.practice.processes import wait_until
from labkit.practice.state import port_is_free

WIDGET = "application/vnd.jupyter.widget-view+json"
WIDGET_STATE = "application/vnd.jupyter.widget-state+json"
NOTEBOOK = "widgets.ipynb"
AS_IF_LIVE = ".jupyter-widgets-disconnected::before { display: none }"  # no "broken link" icons
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def replace_by_pictures(notebooks: list[Json], states: Json, browser: str) -> None:
    """Turn each widget among these notebooks' outputs into a picture of it."""
    cells = (cell for notebook in notebooks for cell in notebook["cells"])
    outputs = [o for cell in cells for o in cell.get("outputs", []) if WIDGET in o.get("data", {})]
    if not outputs:
        return
    _save_in_one_notebook(outputs, states)
    with _jupyterlab() as address, sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser, args=QUIET)
        page = chromium.new_page(viewport={"width": 1300, "height": 1000 * len(outputs)})
        page.set_default_timeout(120_000)
        page.goto(address)
        for number, output in enumerate(outputs):
            cell = page.locator(".jp-CodeCell").nth(number)
            picture = cell.locator(".jupyter-widgets").first.screenshot(style=AS_IF_LIVE)
            output["data"] = {"image/png": base64.b64encode(picture).decode()}
            output["metadata"] = {"is_widget": True}


def _save_in_one_notebook(outputs: list[Json], states: Json) -> None:
    """JupyterLab draws widgets from the state in a notebook's metadata, if it trusts the file."""
    models = {
        key: {name: state[f"_{name}"] for name in ("model_name", "model_module")}
        | {"model_module_version": state["_model_module_version"], "state": state}
        for key, state in states.items()
    }
    shown = [nbformat.v4.new_output("display_data", output["data"]) for output in outputs]
    cells = [nbformat.v4.new_code_cell(outputs=[each]) for each in shown]
    notebook = nbformat.v4.new_notebook(cells=cells)
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python"}
    notebook.metadata.widgets = {WIDGET_STATE: {"version_major": 2, "state": models}}
    nbformat.write(notebook, NOTEBOOK)
    trust = [sys.executable, "-m", "jupyter", "trust", NOTEBOOK]
    subprocess.run(trust, check=True, capture_output=True)


@contextmanager
def _jupyterlab() -> Iterator[str]:
    """Run JupyterLab on this computer alone, and yield the notebook's address in it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, token = probe.getsockname()[1], secrets.token_hex()
    settings = Path(".jupyter/lab/user-settings/@jupyterlab/apputils-extension")
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    command = ["env", f"JUPYTER_TOKEN={token}", sys.executable, "-m", "jupyterlab", "--no-browser"]
    command += ["--ip=127.0.0.1", f"--port={port}", "--log-level=CRITICAL"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: server.poll() is not None or not port_is_free(port), 120)
            yield f"http://127.0.0.1:{port}/lab/tree/{NOTEBOOK}?token={token}"
        finally:
            server.terminate()
