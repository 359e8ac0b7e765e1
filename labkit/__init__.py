"""Write, submit and follow cluster jobs. docs/python.md lists the stable interface."""

import importlib
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labkit.advice.check.checking import check_script
    from labkit.advice.check.fix import fix_script
    from labkit.advice.explain.explaining import explain_file, explain_text
    from labkit.advice.usage.array_memory import estimate_memory
    from labkit.any_jupyter import connect
    from labkit.cluster import Cluster, SubmittedJob, check_file, right_size
    from labkit.errors import LabkitError
    from labkit.exercises import check_answer
    from labkit.model.job import Job
    from labkit.model.seeds import seed_for
    from labkit.runs.lab import Lab
    from labkit.runs.provenance import made_with
    from labkit.runs.submit_notebook import run_notebook
    from labkit.schedulers.slurm.sbatch_script import parse_script
    from labkit.widgets.cluster_map import cluster_map
    from labkit.widgets.dashboard import dashboard
    from labkit.widgets.form import job_form

__all__ = [
    "Cluster",
    "Job",
    "Lab",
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
    "Job": "model.job",
    "Lab": "runs.lab",
    "LabkitError": "errors",
    "SubmittedJob": "cluster",
    "check_answer": "exercises",
    "check_file": "cluster",
    "check_script": "advice.check.checking",
    "cluster_map": "widgets.cluster_map",
    "connect": "any_jupyter",
    "dashboard": "widgets.dashboard",
    "estimate_memory": "advice.usage.array_memory",
    "explain_file": "advice.explain.explaining",
    "explain_text": "advice.explain.explaining",
    "fix_script": "advice.check.fix",
    "job_form": "widgets.form",
    "made_with": "runs.provenance",
    "parse_script": "schedulers.slurm.sbatch_script",
    "right_size": "cluster",
    "run_notebook": "runs.submit_notebook",
    "seed_for": "model.seeds",
}


def __getattr__(name: str) -> Any:
    """Import a public name, or a module such as `labkit.exercises`, when it is first used."""
    if name in _MODULES:
        return getattr(importlib.import_module(f"labkit.{_MODULES[name]}"), name)
    if name.isidentifier() and name != "__main__" and find_spec(f"labkit.{name}"):
        return importlib.import_module(f"labkit.{name}")
    raise AttributeError(f"labkit has no {name!r}. It has: {', '.join(__all__)}")


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext labkit` adds the cell magics %%site and %%laptop."""
    from labkit.widgets.magics import register

    register(shell)
