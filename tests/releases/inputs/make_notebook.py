"""Write a small notebook for `labkit run`."""

from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

cells = [
    new_code_cell("n = 0", metadata={"tags": ["parameters"]}),
    new_code_cell("square = n * n\nprint(square, file=open('square.txt', 'w'), flush=True)"),
]
nbformat.write(new_notebook(cells=cells), Path("square.ipynb"))
