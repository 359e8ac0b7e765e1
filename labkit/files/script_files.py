"""Save and read batch scripts without ever overwriting a student's own edits."""

import itertools
import os
from pathlib import Path

from labkit.errors import BadInput
from labkit.files.whole_writes import draft_of

LARGEST_SCRIPT = 4 * 2**20  # Slurm's own default, max_script_size
# On Windows, even %%writefile ends each line with CRLF, which bash and sbatch cannot read.
WRITES_CRLF = os.linesep != "\n"
TOO_LARGE = "This script is over 4 MiB, which Slurm refuses. Keep data in other files."


class ScriptSaver:
    """Saves scripts, and remembers what it wrote, so that it overwrites only its own files."""

    def __init__(self) -> None:
        self._written: dict[Path, bytes] = {}

    def save(self, job_name: str, script: str) -> Path:
        """Write NAME.sh in the current folder, or NAME-2.sh if that holds someone's work."""
        stem, content = job_name.replace(" ", "_"), script.encode()
        numbered = (f"{stem}-{number}.sh" for number in itertools.count(2))
        files = map(Path, itertools.chain([f"{stem}.sh"], numbered))
        try:
            file = next(file for file in files if self._may_write(file, content))
            if not file.exists() or file.read_bytes() != content:
                with draft_of(file) as draft:
                    draft.write_bytes(content)
        except OSError as error:
            raise BadInput(
                f"Cannot save the script in {Path.cwd()}: {error.strerror}. "
                "Work in a folder that you can write to, on a disk with free space."
            ) from None
        self._written[file.resolve()] = content
        return file

    def _may_write(self, file: Path, content: bytes) -> bool:
        if not file.exists():
            return True
        return file.is_file() and file.read_bytes() in (content, self._written.get(file.resolve()))


def read_script(file: Path) -> str:
    """The text exactly as sbatch will see it, with any byte-order mark left in."""
    return as_it_is_sent(_read_bytes(file))


def as_it_is_sent(content: bytes) -> str:
    return (with_linux_line_ends(content) if WRITES_CRLF else content).decode(errors="replace")


def is_a_windows_script(file: Path) -> bool:
    """Whether this is Windows, and the file a script or a modulefile. Data is sent unchanged."""
    if not (WRITES_CRLF and file.is_file() and file.stat().st_size <= LARGEST_SCRIPT):
        return False
    with file.open("rb") as start:
        return file.suffix in (".sh", ".sbatch", ".slurm", ".pbs") or start.read(2) in (
            b"#!",
            b"#%",
        )


def with_linux_line_ends(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")


def text_bytes(file: Path) -> bytes:
    """A script's bytes. A binary file, such as a picture or a program, raises BadInput."""
    content = _read_bytes(file)
    if b"\0" in content and not content.startswith(b"#!"):
        raise BadInput(
            f"{file} is a binary file, or text saved as UTF-16. Name the file with the #SBATCH "
            "lines, or save it again as UTF-8."
        )
    return content


def _read_bytes(file: Path) -> bytes:
    try:
        with file.open("rb") as script:
            content = script.read(LARGEST_SCRIPT + 1)
    except OSError as error:
        raise BadInput(
            f"Cannot read the script {str(file)!r}: {error.strerror}. Check its name and folder."
        ) from None
    if len(content) > LARGEST_SCRIPT:
        raise BadInput(TOO_LARGE)
    return content
