"""What to type in order to cancel, wait for or explain a job: Python in a cell, else a command."""

from contextlib import suppress

from labkit.display.live_output import in_a_cell, notebook_variables
from labkit.errors import LabkitError
from labkit.model.site import Site, load_site


def to_cancel(site: Site, *ids: str) -> str:
    if in_a_cell():
        return f"{_cluster_of(site)}.cancel({', '.join(map(_in_python, ids))})"
    return f"labkit cancel {' '.join(ids)}"


def to_wait(site: Site, job_id: str) -> str:
    if in_a_cell():
        return f"{_cluster_of(site)}.job({_in_python(job_id)}).wait()"
    return f"labkit wait {job_id}"


def to_explain(site: Site, job_id: str) -> str:
    if in_a_cell():
        return f"{_cluster_of(site)}.explain({_in_python(job_id)})"
    return f"labkit explain {job_id}"


def _cluster_of(site: Site) -> str:
    """The notebook's variable for this site's cluster, or a call that connects to it."""
    for name, value in notebook_variables().items():
        is_ours = type(value).__name__ == "Cluster" and getattr(value, "site", None) == site
        if is_ours and not name.startswith("_"):  # IPython keeps old results under such names
            return name
    with suppress(LabkitError):  # a course's site.toml is found by default, but not by its name
        if load_site().name == site.name:
            return "labkit.connect()"
    return f'labkit.connect("{site.name}")'


def _in_python(job_id: str) -> str:
    return job_id if job_id.isdigit() else f'"{job_id}"'
