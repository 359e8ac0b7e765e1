"""Write a notebook for `labkit run`, and read where its run stopped."""

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from labkit.runs.stop_marker import TAG


def notebook(*sources, name="můj pokus.ipynb", kernel="python3"):
    first = new_code_cell("n = 1\nword: str = 'a'  # any text", metadata={"tags": ["parameters"]})
    content = new_notebook(cells=[first, *map(new_code_cell, sources)])
    content.metadata.kernelspec = {"name": kernel, "display_name": kernel, "language": "python"}
    nbformat.write(content, name)
    return name


def where_it_stopped(file):
    """labkit's note, and the code of the next cell to have run."""
    content = nbformat.read(file, as_version=4)
    nbformat.validate(content)
    [place] = [n for n, cell in enumerate(content.cells) if TAG in cell.metadata.get("tags", [])]
    return content.cells[place].source, content.cells[place + 1], content
