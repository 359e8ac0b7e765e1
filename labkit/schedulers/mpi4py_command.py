"""Start an mpi4py program so that an error in one rank ends them all.

After an uncaught error, Python calls MPI_Finalize, which waits for the other ranks. They in turn
wait for a message from this one, until the time limit. `python -m mpi4py` calls MPI_Abort instead.
"""

import re
from pathlib import Path

_PYTHON_AND_FILE = re.compile(r"([\w./-]*python[\d.]*(?: +-[uBO]+)*) +([\w./-]+\.py)(?!\S)")
_IMPORT = re.compile(rb"(?m)^(\xef\xbb\xbf)?(from|import) +mpi4py\b")
_MOST_READ = 100_000


def through_mpi4py(command: str) -> str:
    """Add `-m mpi4py` if the command runs a file that imports it, which proves that it is there."""
    found = _PYTHON_AND_FILE.match(command)
    if found and _imports_mpi4py(Path(found[2])):
        return f"{found[1]} -m mpi4py {command[found.start(2) :]}"
    return command


def _imports_mpi4py(file: Path) -> bool:
    try:
        with file.open("rb") as program:
            return bool(_IMPORT.search(program.read(_MOST_READ)))
    except OSError:  # it may exist only on the site
        return False
