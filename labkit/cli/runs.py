"""labkit run and labkit wait."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labkit.cli.ctrl_c import saying_what_goes_on
from labkit.cli.jobs import job_keys, show_end
from labkit.cli.terminal import (
    InputsOption,
    JsonOption,
    SiteOption,
    print_json,
    reporting_errors,
    say,
)
from labkit.cluster import connect
from labkit.errors import BadInput
from labkit.jobs.logs import LONGEST_OUTPUT
from labkit.runs.sweep_values import typed, typed_values
from labkit.text import a_few_of, printable

if TYPE_CHECKING:
    from labkit.runs.notebook_run import NotebookRun

SHOWN_BYTES = 10_000  # the notebook has all of it
_PAIRS: dict[str, Callable[[str], Any]] = {
    "-p": typed,
    "--parameters": typed,
    "-r": str,
    "--sweep": typed_values,
}


def _option(*names: str, help: str) -> Any:
    return typer.Option(*names, metavar="VALUE", help=help, show_default=False)


def run(
    words: Annotated[
        list[str], typer.Argument(metavar="NOTEBOOK [-p NAME VALUE]... [--sweep NAME VALUES]...")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For the notebook, or for a sweep's table.")
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait, and fetch what comes of it.")] = False,
    inputs: InputsOption = None,
    results: Annotated[
        list[str] | None,
        typer.Option("--result", metavar="FILE", help="Fetch this too. May be repeated."),
    ] = None,
    no_folder: Annotated[
        bool, typer.Option("--no-folder", help="Send only the files that are named.")
    ] = False,
    collect: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A variable for a sweep's table. May be repeated."),
    ] = None,
    at_once: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Points of an array that run together.")
    ] = None,
    kernel: Annotated[str | None, _option(help="In place of the notebook's own.")] = None,
    partition: Annotated[str | None, _option(help="A role or a name.")] = None,
    nodes: Annotated[str | None, _option(help="The notebook runs on the first.")] = None,
    tasks: Annotated[str | None, _option("--tasks", "--ntasks", help="For its own srun.")] = None,
    cpus_per_task: Annotated[str | None, _option("--cpus-per-task", "--cpus", help="1.")] = None,
    memory: Annotated[str | None, _option("--mem", "--memory", help="1G by default.")] = None,
    gpus: Annotated[str | None, _option(help="Whole GPUs.")] = None,
    shards: Annotated[str | None, _option(help="Shares of a GPU.")] = None,
    scratch: Annotated[str | None, _option(help="Room in $TMPDIR, as in 10G.")] = None,
    time: Annotated[str | None, _option(help="00:30:00 by default.")] = None,
    mail: Annotated[str | None, _option(help="An address.")] = None,
    site: SiteOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a notebook on a compute node, with papermill.

    -p sets a parameter, and -r sets one as text. --sweep runs it for each of 1,2,5 or 1..100.
    """
    from labkit.runs.submit_notebook import run_notebook

    resources = {
        **{"partition": partition, "nodes": nodes, "tasks": tasks or nodes, "memory": memory},
        **{"cpus_per_task": cpus_per_task, "gpus": gpus, "shards": shards, "scratch": scratch},
        **{"time": time, "mail": mail, "inputs": inputs, "results": results},
    }
    with reporting_errors(as_json):
        notebook, parameters, sweep = _read_words(words)
        with saying_what_goes_on():
            submitted = run_notebook(
                notebook,
                parameters,
                sweep=sweep,
                collect=collect or (),
                out=out,
                kernel=kernel,
                at_once=at_once,
                cluster=connect(site),
                whole_folder=not no_folder,
                **{name: value for name, value in resources.items() if value},
            )
        if submitted.inputs:
            say(f"Sent with it: {a_few_of(submitted.inputs, 20)}")
        for job in submitted.jobs:
            say(f"$ {job.sbatch_line}\nSubmitted batch job {job.id}")
        _show_run(submitted, wait, as_json)


def _read_words(words: list[str]) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """Pick out the notebook, -p and --sweep. Typer cannot repeat an option with two values."""
    notebooks, parameters, sweep = [], dict[str, Any](), dict[str, Any]()
    while words:
        if (word := words.pop(0)) in _PAIRS:
            if len(words) < 2 or "=" in words[0]:
                raise BadInput(f"{word} takes a name and a value, as in: {word} seed 42")
            name, value = words.pop(0), words.pop(0)
            if word == "--sweep" and name in sweep:
                raise BadInput(f"{name} is swept twice. List all of its values once.")
            (sweep if word == "--sweep" else parameters)[name] = _PAIRS[word](value)
        elif word.startswith("-"):
            raise BadInput(f"There is no option {word}. See: labkit run --help")
        else:
            notebooks.append(word)
    if len(notebooks) > 1 and sweep and sum(name.endswith(".ipynb") for name in notebooks) == 1:
        raise BadInput("Write a sweep's values as one word, with commas: --sweep seed 1,2,5")
    if len(notebooks) != 1:
        raise BadInput("Name one notebook. For the executed one, use --out FILE.")
    return notebooks[0], parameters, sweep


def _show_run(submitted: "NotebookRun", wait: bool, as_json: bool) -> None:
    try:
        status = (submitted.wait() if wait else submitted).status()
    except KeyboardInterrupt:
        say(f"\nIt goes on without you. To pick it up again: labkit wait {submitted.id}")
        raise
    output = (
        submitted.jobs[0].output(LONGEST_OUTPUT if as_json else SHOWN_BYTES)
        if wait and not submitted.is_sweep
        else ""
    )
    if as_json:
        for note in submitted.notes:
            say(note)
        ids = [job.id for job in submitted.jobs]
        paths = {"out": str(submitted.out), "folder": str(submitted.folder)}
        print_json(
            {**job_keys(status.id, status, output), "ids": ids, **paths, "rows": submitted.rows}
        )
    else:
        print(printable(f"{output.rstrip()}\n{submitted}").lstrip("\n"), flush=True)
    if wait and status.state != "COMPLETED":
        if why := submitted.why_it_failed():
            say(why)
        raise typer.Exit(1)


def wait(
    job_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="By default your latest job.")
    ] = None,
    site: SiteOption = None,
    as_json: JsonOption = False,
) -> None:
    """Pick up a job that labkit submitted: wait for its end, and fetch its results."""
    from labkit.runs.notebook_run import run_of

    with reporting_errors(as_json):
        cluster = connect(site)
        job = cluster.job(job_id)
        if submitted := run_of(job, cluster):
            _show_run(submitted, True, as_json)
        else:
            show_end(job, True, as_json)
