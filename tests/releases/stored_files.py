"""Pack the files that a release stored into an archive, and unpack them in another place.

They are kept in an archive so that no formatter, and no hook that strips notebooks, changes them.
"""

import io
import os
import re
import socket
import tarfile
from pathlib import Path

ARCHIVE = "stored.tar.xz"
PLACEHOLDER = "@STORED@"  # stands for the folder that holds home/ and work/
# These are large, secret or about this computer, and labkit downloads or makes them again.
LEFT_OUT = re.compile(
    r"home/compiled|home/practice/(programs|spool/\w+/hwloc)|.*/__pycache__"
    r"|home/practice/(etc/(munge\.key|\w+_key|known_hosts)|run/munged\.seed|.*/authorized_keys)"
)


def pack(root, release):
    """Write the folders and plain files below `root` into the release's archive."""
    with tarfile.open(release / ARCHIVE, "w:xz") as archive:
        for file in sorted(root.rglob("*")):
            name = file.relative_to(root).as_posix()
            if LEFT_OUT.match(name) or file.is_symlink() or file.is_socket():
                continue
            entry = archive.gettarinfo(file, name)
            entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
            content = _replace(file.read_bytes(), root, PLACEHOLDER) if file.is_file() else b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def unpack(release, root, *folders):
    """Put the stored files, or only these folders of them, below `root`."""
    for entry, content in _entries(release / ARCHIVE):
        if folders and not entry.name.startswith(folders):
            continue
        file = root / entry.name
        if entry.isdir():
            file.mkdir(parents=True, exist_ok=True)
        else:
            file.write_bytes(_replace(content, PLACEHOLDER, root))
            os.utime(file, (entry.mtime, entry.mtime))  # the latest job is the newest receipt
        file.chmod(entry.mode)


def _entries(file):
    with tarfile.open(file) as archive:
        for entry in archive:
            yield entry, archive.extractfile(entry).read() if entry.isfile() else b""


def _replace(content, old, new):
    """Replace a path in a text file. In a binary one that would move everything after it."""
    return content if b"\0" in content else content.replace(str(old).encode(), str(new).encode())


def files_with(pattern, release):
    """Name the release's files, also those in its archive, that match this regular expression."""
    contents = {file.name: file.read_bytes() for file in release.glob("*.json")}
    contents |= {entry.name: content for entry, content in _entries(release / ARCHIVE)}
    return [name for name, content in contents.items() if re.search(pattern.encode(), content)]


def traces_of_this_machine(release):
    """List the files that name this computer, its user's home or this clone."""
    words = {socket.gethostname(), str(Path.home()), str(Path(__file__).resolve().parents[2])}
    return [
        f"{name} has {word}"
        for word in sorted(words - {"localhost"})
        for name in files_with(rf"(?<![\w/+]){re.escape(word)}(?![\w+])", release)
    ]
