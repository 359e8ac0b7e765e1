"""Write, submit and follow cluster jobs. docs/python.md lists the stable interface."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labkit.advice.arrays import estimate_memory
    from labkit.advice.check import check_script
    from labkit.cluster import Cluster, connect
    from labkit.errors import LabkitError
    from labkit.exercises import check_answer
    from labkit.job import Job
    from labkit.lessons import seed_for
    from labkit.provenance import made_with
    from labkit.runs.submit import run_notebook
    from labkit.schedulers.slurm.script import parse_script
    from labkit.submitted import SubmittedJob
    from labkit.widgets.cluster_map import cluster_map
    from labkit.widgets.dashboard import dashboard
    from labkit.widgets.form import job_form
    from labkit.workflows.check import check_file
    from labkit.workflows.explain import explain_file, explain_text
    from labkit.workflows.fix import fix_script
    from labkit.workflows.right_size import right_size

__all__ = [
    "Cluster",
    "Job",
    "LabkitError",
    "SubmittedJob",
    "check_answer",
    "check_file",
    "check_script",
    "cluster_map",
    "connect",
    "dashboard",
    "estimate_memory",
    "explain_file",
    "explain_text",
    "fix_script",
    "job_form",
    "made_with",
    "parse_script",
    "right_size",
    "run_notebook",
    "seed_for",
]

# Each name is imported when it is first used. A program on a node needs only labkit.montecarlo,
# and its hundred ranks should not each load templates and widgets.
_MODULES = {
    "Cluster": "cluster",
    "Job": "job",
    "LabkitError": "errors",
    "SubmittedJob": "submitted",
    "check_answer": "exercises",
    "check_file": "workflows.check",
    "check_script": "advice.check",
    "cluster_map": "widgets.cluster_map",
    "connect": "cluster",
    "dashboard": "widgets.dashboard",
    "estimate_memory": "advice.arrays",
    "explain_file": "workflows.explain",
    "explain_text": "workflows.explain",
    "fix_script": "workflows.fix",
    "job_form": "widgets.form",
    "made_with": "provenance",
    "parse_script": "schedulers.slurm.script",
    "right_size": "workflows.right_size",
    "run_notebook": "runs.submit",
    "seed_for": "lessons",
}


def __getattr__(name: str) -> Any:
    if name in ("errors", "ladder", "montecarlo", "practice"):
        return importlib.import_module(f"labkit.{name}")
    if name not in _MODULES:
        raise AttributeError(f"labkit has no {name!r}. It has: {', '.join(__all__)}")
    return getattr(importlib.import_module(f"labkit.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext labkit` adds the cell magics %%site and %%laptop."""
    from labkit.widgets.magics import register

    register(shell)
