"""Copy files so that a copy which is cut off never replaces a good file."""

import io
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from labkit.errors import CommandFailed
from labkit.files.script_files import is_a_windows_script, with_linux_line_ends

# A file of this name goes last, since tar cannot tell a stream that was cut between two files.
_LAST = ".labkit-complete"

# On the site: unpack beside the target, and move the files in only when all have come.
RECEIVE = f"""\
draft=$(mktemp -d .labkit-XXXXXX) || exit 1
trap 'rm -rf -- "$draft"' EXIT
trap 'exit 1' HUP PIPE TERM
tar -xmf - --no-same-owner -C "$draft" && rm "$draft/{_LAST}" || exit 1
(cd "$draft" && find . -type d -print0) | while IFS= read -r -d '' folder; do
    mkdir -p -- "$folder" &&
    find "$draft/$folder" -maxdepth 1 ! -type d -exec mv -f -t "$folder" -- {{}} + || exit 1
done
"""


def pack(here: Path, names: Sequence[str], stream: IO[bytes]) -> None:
    """Write the files to a stream as a tar archive, which ends in a mark that it is whole."""
    with tarfile.open(
        fileobj=stream, mode="w|", dereference=True, format=tarfile.GNU_FORMAT
    ) as tar:
        for name in names:
            tar.add(here / name, name, filter=partial(_unless_a_windows_script, here, tar))
        tar.addfile(tarfile.TarInfo(_LAST))


def _unless_a_windows_script(
    here: Path, tar: tarfile.TarFile, member: tarfile.TarInfo
) -> tarfile.TarInfo | None:
    """Add such a script ourselves, as Linux needs it: with its line ends, and free to run."""
    if not is_a_windows_script(file := here / member.name):
        return member
    content = with_linux_line_ends(file.read_bytes())
    member.size, member.mode = len(content), 0o755
    tar.addfile(member, io.BytesIO(content))
    return None


def unpack(stream: IO[bytes], names: Sequence[str], folder: Path) -> None:
    """Unpack a tar stream into a folder: only plain files and folders that were asked for."""
    asked = set(map(PurePosixPath, names))
    with tarfile.open(fileobj=stream, mode="r|") as tar:
        for member in tar:
            path = PurePosixPath(member.name)
            if ".." in path.parts or asked.isdisjoint([path, *path.parents]):
                raise CommandFailed(f"The site sent {member.name!r}, which was not asked for.")
            target = folder / path
            (target if member.isdir() else target.parent).mkdir(parents=True, exist_ok=True)
            if member.isfile() and (content := tar.extractfile(member)):
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
                target.chmod(member.mode & 0o755 | 0o600)


def copy_files(source: Path, names: Iterable[str], target: Path) -> None:
    """Copy files or folders into `target`, each with the path that it has below `source`."""
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if (source / name).is_dir():
            shutil.copytree(source / name, target / name, dirs_exist_ok=True)
        else:
            shutil.copy(source / name, target / name)


@contextmanager
def arriving_in(folder: Path) -> Iterator[Path]:
    """Yield a temporary folder. Its files move to `folder` if the block ends without an error."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".labkit-", dir=folder) as name:
            yield Path(name)
            _move_in(Path(name), folder)
    except OSError as error:
        raise CommandFailed(
            f"Cannot copy files into {folder}: {cause_of(error)}\nThe originals are unharmed. "
            "Check the names, the permissions and the free space, and try again."
        ) from None


def cause_of(error: OSError) -> str:
    """The reason for a failed copy. copytree reports a list of failures, so take its first."""
    is_a_list = isinstance(error, shutil.Error) and isinstance(error.args[0], list)
    return str(error.args[0][0][2] if is_a_list else error)


def _move_in(draft: Path, folder: Path) -> None:
    for path in sorted(draft.rglob("*")):
        target = folder / path.relative_to(draft)
        if path.is_dir():
            target.mkdir(exist_ok=True)
        elif target.is_dir():
            raise CommandFailed(f"Cannot copy the file {target}: a folder has that name.")
        else:
            shutil.move(path, target)
