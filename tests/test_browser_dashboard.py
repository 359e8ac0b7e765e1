"""The dashboard and the map on a small laptop's screen, in real JupyterLab in Chromium."""

import nbformat
import pytest
from playwright.sync_api import expect

from labkit import practice
from tests.jupyterlab import jupyterlab, run_all_cells
from tests.sample_jobs import submit

pytestmark = pytest.mark.needs("Chromium")

CELLS = [
    "import labkit, labkit.widgets.dashboard\nlabkit.widgets.dashboard.SECONDS_TO_CONFIRM = 4",
    "labkit.cluster_map()",
    "labkit.dashboard()",
]


@pytest.fixture
def page(browser, local, folder, tmp_path):
    """A notebook with both views, which has not been run."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    with jupyterlab(browser, tmp_path, "lab", folder, "--site", "practice") as page:
        nbformat.write(notebook, folder / "views.ipynb")
        page.set_viewport_size({"width": 1280, "height": 720})
        page.goto(page.url.partition("/lab")[0].partition("/?")[0] + "/lab/tree/views.ipynb?reset")
        yield page


def row_of(page, job):
    return page.locator(f".labkit-job-{job.id}")


def button(row, name):
    return row.get_by_role("button", name=name)


def test_the_dashboard_through_a_failure_a_mistyped_task_and_a_restart(page, local, folder):
    long = submit(local, "-J long", "until [ -e go ]; do sleep 0.5; done; pyhton")
    array = submit(local, "-J sweep --hold --array=0-9%2", "true")
    for job in [submit(local, "-J short", "true") for _ in range(6)]:
        job.wait()
    run_all_cells(page)
    answer = page.locator(".labkit-detail")

    # The oldest job keeps its row when it fails.
    expect(row := row_of(page, long)).to_contain_text("RUNNING")
    (folder / "go").touch()
    expect(row).to_contain_text("FAILED")

    # The answer comes into view, even from a row at the bottom edge of the window.
    row.evaluate("row => row.scrollIntoView({block: 'end'})")
    button(row, "Why?").click()
    expect(answer).to_contain_text("no command called pyhton")
    expect(answer).to_be_in_viewport(ratio=0.99, timeout=10_000)
    expect(button(row, "Why?")).to_be_in_viewport()
    expect(button(row, "Why?")).to_be_focused()

    # "Sure?" lapses, and a task that does not exist is not cancelled.
    button(row := row_of(page, array), "Cancel").click()
    expect(button(row, "Sure?")).to_be_visible()
    expect(button(row, "Cancel")).to_be_visible()
    row.get_by_placeholder("task").fill("99")
    button(row, "Cancel").click()
    button(row, "Sure?").click()
    expect(answer).to_contain_text("are 0-9.")
    expect(row).to_contain_text("10 PENDING")

    # Nothing is pressed from here on.
    running = submit(local, "-c3", "sleep 300")
    expect(page.locator(".labkit-map")).to_contain_text("1 of 4 free")
    expect(row_of(page, running)).to_contain_text("RUNNING")
    freshness = page.locator(".labkit-freshness")
    try:
        # Unlike `down` alone, this leaves the views no moment in which to see the jobs end.
        local.ask("scontrol shutdown slurmctld")
        expect(freshness.last).to_contain_text("labkit cluster up")
        practice.down()
    finally:
        practice.up()
    expect(row_of(page, running)).not_to_contain_text("RUNNING")
    expect(page.locator(".labkit-map")).to_contain_text("with 8 CPUs free")
    expect(freshness).to_contain_text(["As of", "As of"])

    local.cancel(array.id)
    expect(row).to_contain_text("10 CANCELLED")
    row.get_by_placeholder("task").fill("")
    button(row, "Why?").click()
    expect(answer).to_contain_text("with 10 tasks: 10 CANCELLED")
