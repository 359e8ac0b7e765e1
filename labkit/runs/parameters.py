"""A notebook and the values to run it with. Every mistake here is found before submitting."""

import ast
import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from labkit.errors import BadInput
from labkit.files.toml_files import nearest
from labkit.text import quoted

LARGEST_NOTEBOOK = 100 * 10**6
MOST_POINTS = 100_000

_ASSIGNED = re.compile(r"(?m)^[ \t]*([\w.]+) *(?:=(?!=)|<-)")


def read_notebook(file: Path) -> Any:
    """Read and validate a notebook, and clear its outputs."""
    import nbformat  # it takes over a second to load

    try:
        if file.stat().st_size > LARGEST_NOTEBOOK:
            raise BadInput(f"{file} is over 100 MB. Clear its outputs, and keep data in files.")
        content = file.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}. Check its name.") from None
    try:
        notebook = nbformat.convert(nbformat.reader.reads(json.dumps(json.loads(content))), 4)
        notebook = nbformat.v4.upgrade(notebook)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.update(outputs=[], execution_count=None)
        notebook = nbformat.validator.normalize(notebook, relax_add_props=True)[1]
        nbformat.validate(notebook, relax_add_props=True)
    except Exception as error:  # nbformat raises whatever a missing or odd key happens to cause
        why = str(error).partition("\n")[0][:200]
        raise BadInput(
            f"{file} is not a whole notebook ({why}). Open it in Jupyter, and save it again."
        ) from None
    return notebook


def check_names(notebook: Any, file: Path, names: Iterable[str]) -> None:
    """Refuse a parameter that the notebook lacks. papermill would only warn, and run anyway."""
    cells = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    known = _assigned_in(cells[0].source) if cells else []
    for name in (name for name in names if name not in known):
        if not cells:
            raise BadInput(
                f"{file} has no parameters, so {quoted(name)} would do nothing. Put its values in "
                "one cell, and give that the tag `parameters`."
            )
        raise BadInput(
            f"{file} has no parameter {quoted(name)}.{nearest(name, known)} "
            f"It has: {', '.join(known) or 'none'}."
        )


def _assigned_in(source: str) -> list[str]:
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # a magic, or another language
        return _ASSIGNED.findall(source)
    stored = (n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    return list(dict.fromkeys(stored))


def points_of(sweep: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """Every combination of the swept values. With nothing to sweep, that is one empty point."""
    values = {}
    for name, given in sweep.items():
        values[name] = list(itertools.islice(given, MOST_POINTS + 1))
        if isinstance(given, str) or not values[name]:
            raise BadInput(f"Give {name} a list of values to sweep, as in 1,2,5 or 1..10.")
    if math.prod(map(len, values.values())) > MOST_POINTS:
        raise BadInput(f"That is over {MOST_POINTS:,} points. Let each run do several.")
    return [dict(zip(values, point, strict=True)) for point in itertools.product(*values.values())]
