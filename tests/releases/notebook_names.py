"""Find the names in labkit that notebooks use, also in the programs that their cells write."""

import re

import nbformat

IMPORT = re.compile(r"from (labkit[\w.]*) import (\w+(?:, \w+)*)")
DOTTED = re.compile(r"(?<![\w./-])labkit(?:\.\w+)+")


def names_in(notebooks):
    """List the dotted names. The cells are searched as text, since some are bash or magics."""
    found = set()
    for file in notebooks:
        cells = nbformat.read(file, as_version=4).cells
        code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
        found |= set(DOTTED.findall(code))
        for module, names in IMPORT.findall(code):
            found |= {f"{module}.{name}" for name in names.split(", ")}
        if "%load_ext labkit" in code:
            found.add("labkit.load_ipython_extension")
    return sorted(found)
