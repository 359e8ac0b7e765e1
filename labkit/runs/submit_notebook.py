"""Put a run's folder together, send it, and submit as few jobs as the site allows."""

import json
import os
import re
import secrets
import shlex
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from labkit.cluster import Cluster, SubmittedJob, connect, session_of
from labkit.connection.at_most_once import MaybeSubmitted
from labkit.connection.copying import cause_of
from labkit.errors import BadInput, JobRefused, LabkitError, SiteUnreachable
from labkit.files.toml_files import nearest
from labkit.jobs.interrupts import holding_ctrl_c, when_stopped
from labkit.jobs.notices import tell
from labkit.model.job import Job
from labkit.model.site import ON_THE_SITE
from labkit.runs.fitting import lay_out_the_sweep, with_a_time_that_fits
from labkit.runs.inputs import (
    RUNS,
    TOO_MUCH,
    check_inputs,
    choose_inputs,
    copy_inputs,
    named_in,
    place_of,
)
from labkit.runs.notebook_run import NotebookRun
from labkit.runs.parameters import check_names, points_of, read_notebook
from labkit.runs.plan import Plan
from labkit.runs.provenance import site_and_versions
from labkit.runs.table import COLLECTED_MIME_TYPE
from labkit.schedulers.templates import render
from labkit.text import a_few_of

DEFAULTS = {"memory": "1G", "time": "00:30:00"}

_LIST_KERNELS = """python -c 'import importlib.util, sys
sys.exit(9) if not importlib.util.find_spec("papermill") else None
from jupyter_client.kernelspec import find_kernel_specs
print(*find_kernel_specs())'"""
_COLLECT = """\
# Added by `labkit run --collect`.
import json as _json

_text = _json.dumps(dict({pairs}), default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))
display({{"{mime}": _json.loads(_text, parse_constant=str)}}, raw=True)"""


def run_notebook(
    notebook: str | Path,
    parameters: Mapping[str, Any] | None = None,
    *,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    collect: Sequence[str] = (),
    out: str | Path | None = None,
    kernel: str | None = None,
    at_once: int | None = None,
    cluster: Cluster | None = None,
    whole_folder: bool = True,
    **resources: Any,
) -> NotebookRun:
    """Submit a notebook, once or for each combination in `sweep`. `resources` are a Job's."""
    file, parameters, sweep = Path(notebook), dict(parameters or {}), dict(sweep or {})
    content = read_notebook(file)
    check_names(content, file, [*parameters, *sweep])
    _add_collecting_cell(content, [collect] if isinstance(collect, str) else collect)
    job, folder = _job_for(file, resources)
    check_inputs(job.inputs)
    points, place = points_of(sweep), place_of(file)
    values = [value for point in (parameters, *points) for value in point.values()]
    named = named_in(content, values, place)
    unasked = choose_inputs(file, named, {*job.inputs, *job.results, str(out)}, whole_folder)
    plan = _plan(
        notebook=file.name,
        kernel=kernel or content.metadata.get("kernelspec", {}).get("name") or "python3",
        parameters=parameters,
        swept=list(sweep),
        points=points,
        inputs=sorted({*job.inputs, *unasked.names}),
        left_out={
            name: why
            for name, why in unasked.left_out.items()
            if not any(map(Path(name).is_relative_to, job.inputs))
        },
        out=out and _checked_out(Path(out), [file, *map(Path, job.inputs)]),
        place=place.as_posix(),
        results=list(job.results),
        collects=bool(collect),
    )
    cluster = cluster or connect()
    _check_kernel(cluster, plan.kernel)
    _tell_what_stays(plan.left_out)
    job = with_a_time_that_fits(session_of(cluster), job, is_chosen="time" in resources)
    job = lay_out_the_sweep(session_of(cluster), job, plan) if plan.swept else job
    with _whole_or_not_at_all(folder):
        _write_folder(folder, content, plan, cluster)
        copy_inputs(job.inputs, unasked, [*named, *job.results], folder / "inputs")
        scripts = _write_scripts(folder, job, plan, cluster, at_once)
        cluster.send(folder.as_posix())
    return NotebookRun(folder.resolve(), plan, _submit_all(cluster, folder, scripts, plan), cluster)


def _plan(**fields: Any) -> Plan:
    if twice := fields["parameters"].keys() & set(fields["swept"]):
        raise BadInput(f"{min(twice)} is both fixed and swept. Remove one of the two.")
    try:
        return Plan(**fields)
    except ValidationError:
        raise BadInput("A parameter must be a number, a text, a list or a dict.") from None


def _tell_what_stays(left_out: dict[str, str]) -> None:
    """Name what was too large, and a few of the others, which are seldom needed."""
    for why in sorted(set(left_out.values()), key=lambda why: why != TOO_MUCH):
        names = [name for name in left_out if left_out[name] == why]
        tell(f"Left out, because {why}: {a_few_of(names, 20 if why == TOO_MUCH else 5)}")
    if left_out:
        tell("If the notebook needs one of these, add --input NAME (in Python, inputs=[NAME]).")


def _job_for(file: Path, resources: dict[str, Any]) -> tuple[Job, Path]:
    if taken := resources.keys() & {"command", "array", "log_folder"}:
        raise BadInput(f"A notebook's run sets its own {min(taken)}. Leave that out.")
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", file.stem).strip("-")[:40] or "notebook"
    folder = Path(RUNS, f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")
    usual = DEFAULTS | ({"memory": None} if resources.get("memory_per_cpu") else {})
    logs = f"{folder.as_posix()}/logs"
    return Job("true", **{"name": stem, **usual, **resources}, log_folder=logs), folder


def _checked_out(out: Path, sources: list[Path]) -> Path:
    out = out.resolve()
    if out in [source.resolve() for source in sources]:
        raise BadInput(f"--out would replace {out} itself. Choose another name.")
    nearest_folder = next(folder for folder in out.parents if folder.exists())
    if out.is_dir() or not nearest_folder.is_dir() or not os.access(nearest_folder, os.W_OK):
        raise BadInput(f"Cannot write the file {out}. Give --out a file in a folder of your own.")
    return out


def _add_collecting_cell(notebook: Any, names: Sequence[str]) -> None:
    import nbformat

    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    words = set(re.findall(r"[^\W\d]\w*", text))
    for name in (name for name in names if name not in words):
        raise BadInput(f"The notebook has no variable {name!r} to collect.{nearest(name, words)}")
    if names:
        pairs = ", ".join(f"{name}={name}" for name in dict.fromkeys(names))
        source = _COLLECT.format(mime=COLLECTED_MIME_TYPE, pairs=pairs)
        notebook.cells.append(nbformat.v4.new_code_cell(source))


def _check_kernel(cluster: Cluster, kernel: str) -> None:
    reply, site = cluster.shell(_LIST_KERNELS), cluster.site.name
    if reply.exit_code:
        raise LabkitError(
            f"The `python` of {site} has no papermill. {reply.stderr.strip()[-500:]}\n"
            "Build the course's environment there: labkit site install"
        )
    if kernel.lower() not in (kernels := reply.stdout.split()):
        raise BadInput(
            f"The notebook needs the kernel {kernel!r}, and {site} has only: {', '.join(kernels)}. "
            "Choose one with --kernel, or install it there."
        )


@contextmanager
def _whole_or_not_at_all(folder: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if not isinstance(error, OSError):
            raise
        raise LabkitError(
            f"Cannot put the run together in {folder.absolute().parent}: {cause_of(error)}\n"
            "Nothing was submitted. Check the permissions and the free space, and run it again."
        ) from None


def _write_folder(folder: Path, notebook: Any, plan: Plan, cluster: Cluster) -> None:
    for name in ("logs", "points", *["claims"] * bool(plan.tasks)):
        (folder / name).mkdir(parents=True)
    language = notebook.metadata.get("language_info", {}).get("name", "python")
    usual = {"display_name": plan.kernel, "language": language}
    notebook.metadata["kernelspec"] = (
        usual | notebook.metadata.get("kernelspec", {}) | {"name": plan.kernel}
    )
    notebook.metadata["labkit_run"] = site_and_versions(cluster)  # papermill adds the parameters
    (folder / "input.ipynb").write_text(json.dumps(notebook))
    shutil.copy(Path(__file__).with_name("on_node.py"), folder)
    # A lesson submits jobs of its own, to the same site as seen from inside.
    site = cluster.site.model_dump(exclude_defaults=True) | {"name": cluster.site.name}
    if cluster.site.templates:
        site["templates"] = Path(shutil.copytree(site["templates"], folder / "templates")).name
    site.pop("work_folder", None)
    (folder / "site.toml").write_text(tomli_w.dumps(site), encoding="utf-8")
    plan.save(folder)


def _write_scripts(
    folder: Path, job: Job, plan: Plan, cluster: Cluster, at_once: int | None
) -> list[Path]:
    """Write the run's batch script, or several if a sweep is longer than an array may be."""
    count, there = len(plan.points), shlex.quote(folder.as_posix())
    # With `exec`, the job lasts until papermill has saved. A scratch folder's trap needs its bash.
    python = "python" if job.scratch else "exec python"
    scripts = []
    for first in range(0, count, plan.array_size):
        last = (plan.tasks or min(plan.array_size, count - first)) - 1
        part = job.replace(
            command=f'export {ON_THE_SITE}=1 LABKIT_SITE="$PWD"/{there}/site.toml\n'
            f"{python} {there}/on_node.py {'shared' if plan.tasks else first}",
            array=f"0-{last}{f'%{at_once}' if at_once else ''}" if plan.swept else None,
        )
        scripts.append(folder / f"job-{first}.sh")
        scripts[-1].write_bytes(render(part, cluster.site, launch=False).encode())
    return scripts


def _submit_all(
    cluster: Cluster, folder: Path, scripts: list[Path], plan: Plan
) -> list[SubmittedJob]:
    jobs: list[SubmittedJob] = []
    try:
        # `labkit wait` can gather only the jobs that the plan lists.
        with when_stopped(lambda: _what_goes_on(jobs, plan)), holding_ctrl_c():
            for script in scripts:
                jobs.append(cluster.submit_sent(script))
                plan.jobs.append(jobs[-1].id)
                plan.save(folder)
    except MaybeSubmitted as error:  # its own advice would not do: each run is a new script
        raise SiteUnreachable(
            f"{error.__cause__}\nA job may have been submitted. Before you run it again, look: "
            f"labkit jobs --all\nIt would write to {folder.as_posix()}, in the site's work folder."
            f"\n{_what_goes_on(jobs, plan) if jobs else ''}".rstrip()
        ) from None
    except LabkitError as error:
        if isinstance(error, JobRefused) and not jobs:  # the script is ours, and not theirs to mend
            advice = "Change the options if they are the cause, and run the same command again."
            raise JobRefused(re.sub(r"Your script is kept as .*", advice, str(error))) from None
        if not jobs:
            raise
        raise LabkitError(f"{error}\n{_what_goes_on(jobs, plan)}") from None
    return jobs


def _what_goes_on(jobs: list[SubmittedJob], plan: Plan) -> str:
    if not jobs:
        return "A job may have been submitted. To see: labkit jobs --all"
    if (sent := len(jobs) * plan.array_size) >= len(plan.points):
        return f"It was submitted, and goes on. To pick it up: labkit wait {jobs[0].id}"
    return (
        f"The first {sent:,} points were submitted, and go on. "
        f"To gather them: labkit wait {jobs[0].id}"
    )
