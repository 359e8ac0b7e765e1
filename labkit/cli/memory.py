"""labkit estimate, watch-memory and right-size."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from labkit.advice.usage.array_memory import estimate_memory
from labkit.advice.usage.memory_trace import MemoryTrace, trace_memory
from labkit.cli.terminal import (
    STOPPED_BY_CTRL_C,
    InputsOption,
    JobIdArgument,
    JsonOption,
    ScriptArgument,
    SiteOption,
    print_json,
    reporting_errors,
    say,
)
from labkit.cluster import connect, right_size, session_of
from labkit.display.plots import Plotted
from labkit.errors import BadInput
from labkit.model.units import describe_memory
from labkit.text import text_bar

PlotOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Save the plot: .png, .svg or .pdf.")
]


def estimate(
    shape: Annotated[str, typer.Argument(help="As in 1e8 or 20000x3000.")],
    dtype: Annotated[str, typer.Option(help="A NumPy type.")] = "float64",
    copies: Annotated[int, typer.Option(help="How many such arrays exist at once.")] = 1,
    as_json: JsonOption = False,
) -> None:
    """Work out the memory of arrays from their shape and type."""
    with reporting_errors(as_json):
        result = estimate_memory(shape, dtype, copies)
    if as_json:
        sizes = {"bytes": result.bytes, "suggested_memory_bytes": result.suggested_memory_bytes}
        print_json(asdict(result) | sizes)
    else:
        print(result)


def watch_memory(
    job_id: JobIdArgument,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
    plot: PlotOption = None,
    site: SiteOption = None,
    as_json: JsonOption = False,
) -> None:
    """Follow a running job's memory until it ends. Ctrl-C stops watching, not the job."""
    with reporting_errors(as_json):
        _check_plot(plot)
        session = session_of(connect(site))
        trace = trace_memory(session, session.scheduler.check_id(job_id), seconds, _say_reading)
        print_json(asdict(trace)) if as_json else print(trace)
    _save_plot(trace, plot)


def _say_reading(trace: MemoryTrace) -> None:
    when, size = trace.samples[-1]
    share = size / trace.requested_bytes if trace.requested_bytes else None
    say(f"{when:6.0f} s {text_bar(share, 40)} {describe_memory(size)}")


def right_size_script(
    script: ScriptArgument,
    tries: Annotated[int, typer.Option(help="The most runs before the one that confirms.")] = 6,
    inputs: InputsOption = None,
    plot: PlotOption = None,
    site: SiteOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a script again and again to find its --mem. The file is not changed."""
    try:
        with reporting_errors(as_json):
            _check_plot(plot)
            sizing = right_size(script, connect(site), tries=tries, inputs=inputs or (), say=say)
    except KeyboardInterrupt as interrupt:
        say(f"\nStopped by Ctrl-C. {interrupt}")
        raise typer.Exit(STOPPED_BY_CTRL_C) from None
    print_json(asdict(sizing) | {"memory": sizing.memory}) if as_json else print(sizing)
    _save_plot(sizing, plot)
    raise typer.Exit(0 if sizing.memory else 1)


def _check_plot(file: Path | None) -> None:
    """Before the jobs run, not after."""
    if file and (file.suffix.lower() not in (".png", ".svg", ".pdf") or not file.parent.is_dir()):
        raise BadInput(
            f"Cannot save a plot as {file}. Name a .png, .svg or .pdf in a folder that exists."
        )


def _save_plot(result: Plotted, file: Path | None) -> None:
    if file:
        with reporting_errors():
            result.plot().savefig(file)
