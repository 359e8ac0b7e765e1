"""Print a notebook as plain text, cell by cell. git runs this to show readable differences.

Usage: python .ci/notebook_as_text.py FILE
"""

import json
import sys
from pathlib import Path
from typing import Any


def cell_as_text(cell: dict[str, Any]) -> str:
    """Return a heading that names the cell and sums up all but its source, and then the source."""
    heading = ["# %%", cell["cell_type"], cell.get("id", "")]
    if cell.get("metadata"):
        heading.append(json.dumps(cell["metadata"], ensure_ascii=False))
    if cell.get("outputs"):
        heading.append(f"(outputs: {len(cell['outputs'])})")
    return f"{' '.join(heading)}\n{''.join(cell['source'])}\n"


def notebook_as_text(content: bytes) -> bytes:
    """Return the notebook as text. A damaged one, as in a merge conflict, is returned as it is."""
    try:
        notebook = json.loads(content)
        parts = [f"# {json.dumps(notebook['metadata'])}\n", *map(cell_as_text, notebook["cells"])]
        return "\n".join(parts).encode()
    except (ValueError, KeyError, TypeError):
        return content


if __name__ == "__main__":
    sys.stdout.buffer.write(notebook_as_text(Path(sys.argv[1]).read_bytes()))
