"""`labkit lab`, the form and the live views, in real JupyterLab in Chromium."""

import nbformat
import pytest
from playwright.sync_api import expect

import labkit
from tests.jupyterlab import jupyterlab, run_all_cells
from tests.sample_jobs import submit
from tests.waiting import eventually

pytestmark = pytest.mark.needs("Chromium")


@pytest.fixture
def page(browser, cluster, folder, tmp_path):
    """The start page of a JupyterLab that `labkit lab` has started."""
    with jupyterlab(browser, tmp_path, "lab", folder, "--site", cluster.site.name) as page:
        yield page


def tab_to(control):
    """Go there with the Tab key alone."""
    for _ in range(60):
        if control.evaluate("control => control === document.activeElement"):
            return
        control.page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {control}")


def press(control, key="Enter"):
    tab_to(control)
    control.page.keyboard.press(key)


def start_from_the_cell(page, text):
    """With a cell selected, as it is after Shift+Enter, Tab goes on to the outputs."""
    page.locator(".jp-CodeCell .cm-content", has_text=text).click()
    page.keyboard.press("Escape")


def test_from_the_first_click_to_the_jobs_output(page, cluster, folder):
    run_all_cells(page)
    script, progress = page.locator(".labkit-script"), page.locator(".labkit-progress")
    submit = page.get_by_role("button", name="Submit")
    expect(script).to_contain_text("#SBATCH --mem=500M")

    start_from_the_cell(page, "job_form")
    for arrow, partition in (("ArrowDown", "gpu"), ("ArrowUp", "normal")):
        press(page.get_by_label("Partition"), "Space")
        page.keyboard.press(arrow)
        page.keyboard.press("Enter")
        expect(script).to_contain_text(f"--partition={partition}")
    tab_to(page.get_by_label("Memory"))
    page.keyboard.type("1.5G")
    expect(page.locator(".labkit-memory").get_by_role("alert")).to_contain_text("write 1536M")
    expect(submit).to_be_disabled()
    expect(page.get_by_label("Memory")).to_be_focused()

    name = f"click-{cluster.site.name}"
    page.get_by_label("Memory").fill("600M")
    page.get_by_label("Job name").fill(name)
    page.get_by_label("CPUs per task").fill("2")
    expect(script).to_contain_text("#SBATCH --cpus-per-task=2")
    press(page.get_by_role("button", name="Save", exact=True))
    expect(page.locator(".labkit-notices")).to_contain_text(f"Saved as {name}.sh")
    assert labkit.parse_script((folder / f"{name}.sh").read_text()).request.cpus_per_task == 2

    submit.dblclick()
    expect(progress).to_contain_text("COMPLETED")
    expect(progress).to_contain_text("hits in 100,000,000 samples")
    assert [job.state for job in cluster.jobs(ended=True) if job.name == name] == ["COMPLETED"]

    # While a job runs its output arrives, stays text, and the kernel still answers the form.
    page.get_by_label("Command", exact=True).fill("echo '<b>$1 and $2</b>'; sleep 300")
    expect(script).to_contain_text("sleep 300")
    press(submit)
    expect(page.get_by_role("alert").filter(has_text="RUNNING")).to_be_attached()
    expect(progress).to_contain_text("<b>$1 and $2</b>")
    expect(page.get_by_role("button", name="Wait ...")).to_be_focused()
    page.get_by_label("Time limit").fill("7")
    expect(script).to_contain_text("--time=00:07:00")
    press(cancel := page.get_by_role("button", name="Cancel job"), "Space")
    expect(progress).to_contain_text("CANCELLED")
    expect(submit).to_be_visible()
    expect(cancel).to_be_focused()


@pytest.mark.parametrize("cluster", ["practice"], indirect=True)
def test_plain_sbatch_works_in_jupyterlabs_terminal(page, folder):
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    page.get_by_role("menuitem", name="File", exact=True).click()
    for entry in ("New", "Terminal"):
        page.locator(".lm-Menu-itemLabel").get_by_text(entry, exact=True).click()
    page.locator(".jp-Terminal .xterm").click()
    page.wait_for_timeout(2000)  # keys that are typed before the shell is connected are dropped
    page.keyboard.type("sbatch --output=typed.out --wrap='labkit pi --samples 1000'\n")
    log = folder / "typed.out"
    assert eventually(lambda: log.exists() and "783 hits" in log.read_text(), seconds=30)


@pytest.mark.parametrize("cluster", ["practice-ssh"], indirect=True)
def test_the_dashboard_and_the_map(page, cluster, folder):
    eventually(lambda: not cluster.jobs())
    running = submit(cluster, "-c3 -J '<b>name</b>'", "echo '<i>$1 and $2</i>'; sleep 300")
    failed = submit(cluster, "", "pyhton").wait()
    cells = ["import labkit; labkit.cluster_map()", "labkit.dashboard()"]
    cells.append("labkit.check_answer('02.1', max)")
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.metadata = nbformat.read(folder / "00_start.ipynb", as_version=4).metadata
    nbformat.write(notebook, folder / "views.ipynb")
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    page.goto(page.url.partition("/lab")[0] + "/lab/tree/views.ipynb?reset")
    run_all_cells(page)

    row, detail = page.locator(f".labkit-job-{running.id}"), page.locator(".labkit-detail")
    expect(row).to_contain_text("<b>name</b>RUNNING on cpu")
    expect(page.locator(".labkit-map")).to_contain_text("1 of 4 free")
    start_from_the_cell(page, "cluster_map")
    press(log := row.get_by_role("button", name="Log"))
    expect(log).to_have_accessible_description(f"Job {running.id}")
    expect(detail).to_contain_text("<i>$1 and $2</i>")
    held = submit(cluster, "--hold", "true")  # its row goes above the one that has the focus
    expect(page.locator(f".labkit-job-{held.id}")).to_contain_text("on hold")
    expect(log).to_be_focused()
    held.cancel()
    press(row.get_by_role("button", name="Report"), "Space")
    expect(detail).to_contain_text("figures so far")
    page.locator(f".labkit-job-{failed.id}").get_by_role("button", name="Why?").click()
    expect(detail).to_contain_text("no command called pyhton")

    row.get_by_role("button", name="Report").focus()
    press(cancel := row.get_by_role("button", name="Cancel"))
    expect(sure := row.get_by_role("button", name="Sure?")).to_be_focused()
    assert running.id in [job.id for job in cluster.jobs()]
    press(sure)
    expect(row).to_contain_text("CANCELLED")
    expect(page.locator(".labkit-map")).to_contain_text("with 8 CPUs free")
    expect(page.locator(".labkit-freshness").last).to_contain_text("not asked again")
    expect(cancel).to_be_focused()

    press(page.get_by_text("Hint", exact=True))
    expect(page.locator(".jp-OutputArea details")).to_have_attribute("open", "")
