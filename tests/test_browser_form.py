"""The form keeps its job, a dead view looks dead, and a waiting cell shows its job. In Chromium."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

from tests.jupyterlab import jupyterlab
from tests.waiting import eventually

pytestmark = pytest.mark.needs("Chromium")

CELLS = [
    "import labkit\n%load_ext labkit\nlab = labkit.connect()",
    "program = 'import time; print(6 * 7); time.sleep(300)'\n"
    "job = labkit.Job(f'python -c \"{program}\"', name='kept', memory='200M')\n"
    "form = labkit.job_form(job, lab)\nform",
    "first_run = form.submitted or form.submit()\nfirst_run.wait()",
]
# The contrast of an element's text with the page, as WCAG defines it.
CONTRAST = """element => {
    const pen = document.createElement("canvas").getContext("2d");
    const light = colour => {
        pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(c => (c / 255) ** 2.2);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const page = light(getComputedStyle(element.closest(".jp-Notebook")).backgroundColor);
    const text = light(getComputedStyle(element).color);
    return Math.max(page / text, text / page);
}"""
# For each comment that wraps, how many pixels its rest is indented.
HANGING = """comments => comments.filter(each => each.getClientRects().length > 1).map(
    each => each.getClientRects()[1].left - each.closest("pre").getBoundingClientRect().left)"""


def menu(page, *entries):
    page.get_by_role("menuitem", name=entries[0], exact=True).click()
    for entry in entries[1:]:  # a click on a submenu can race with its opening
        (item := page.locator(".lm-Menu-itemLabel").get_by_text(entry, exact=True)).hover()
    item.click()


def run_cell(page, number):
    page.locator(".jp-CodeCell .cm-content").nth(number).click()
    page.keyboard.press("Control+Enter")


def restart_kernel(page):
    menu(page, "Kernel", "Restart Kernel…")
    page.get_by_role("button", name="Confirm Kernel Restart").click()


@pytest.fixture
def page(browser, local, folder, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)  # the job would inherit it
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, folder / "00_start.ipynb")
    with jupyterlab(browser, tmp_path, "lab", folder, "--site", "practice") as page:
        page.set_viewport_size({"width": 1280, "height": 720})
        expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
        yield page


def test_a_day_with_the_form(page, local, folder):
    memory, progress = page.get_by_label("Memory"), page.locator(".labkit-progress")
    remark, dead = page.locator(".labkit-memory").get_by_role("alert"), page.locator(".labkit-dead")
    waiting = page.locator(".jp-CodeCell").nth(2).locator(".jp-OutputArea")
    run_cell(page, 0)
    run_cell(page, 1)
    memory.fill("4")
    expect(remark).to_contain_text("this is 4M")
    hanging = page.locator(".labkit-script i").evaluate_all(HANGING)
    assert min(hanging) > 100
    memory.fill("4.2G")
    expect(remark).to_contain_text("has 4G")
    assert remark.evaluate(CONTRAST) > 4.5
    menu(page, "Settings", "Theme", "JupyterLab Dark")
    expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    assert eventually(lambda: remark.evaluate(CONTRAST) > 4.5)

    # Submit, and at once Shift+Enter twice: the form's cell runs again, and then the next.
    memory.fill("300M")
    page.get_by_role("button", name="Submit").click()
    page.keyboard.press("Shift+Enter")
    page.keyboard.press("Shift+Enter")
    expect(waiting).to_contain_text(re.compile(r"Waiting for job \d+: RUNNING on cpu\d.\s*42"))
    [job] = local.jobs()
    assert "--mem=300M" in local.job(job.id).script
    expect(memory).to_have_value("300M")
    expect(dead).to_be_hidden()

    menu(page, "Kernel", "Interrupt Kernel")
    expect(waiting).to_have_text(
        f"Job {job.id} goes on. To stop it: lab.cancel({job.id})\n"
        f"To wait for it again: lab.job({job.id}).wait()"
    )
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator(".labkit-notices")).to_contain_text("Saved as")
    expect(progress).to_contain_text(re.compile(rf"Job {job.id}: RUNNING on cpu\d\s*42"))

    restart_kernel(page)
    expect(dead).to_be_visible()
    expect(progress).to_be_hidden()
    page.keyboard.press("Control+s")
    eventually(lambda: "labkit-dead" in (folder / "00_start.ipynb").read_text())
    page.reload()  # as on the next day
    expect(dead).to_be_visible()
    expect(page.get_by_text("model not found")).to_be_attached()
    expect(page.get_by_text("model not found")).to_be_hidden()

    run_cell(page, 0)
    run_cell(page, 1)
    expect(memory).to_have_value("300M")
    expect(dead).to_be_hidden()
    page.get_by_role("button", name="Cancel job").click()
    expect(progress).to_contain_text(re.compile(rf"Job {job.id}: CANCELLED[\s\S]*42"))
    assert [each.id for each in local.jobs(ended=True) if each.name == "kept"] == [job.id]
    page.get_by_role("button", name="Reset").click()
    expect(memory).to_have_value("200M")
