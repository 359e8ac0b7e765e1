"""The exact commands that labkit runs. Each can be typed in a terminal on the site."""

import re
import shlex
from collections.abc import Iterable

from labkit.errors import BadInput
from labkit.model.script import Script

NEXT_REPLY = "====="
# Jobs are listed as text: with -F json, OpenPBS since late 2023 prints only the first id's.
# qstat -u prints no full records, so qselect finds the ids. With history off, -x finds none.
QUEUE = (
    'set -f; live=$(qselect -u "$USER") || exit; '
    'ended=$(qselect -x -u "$USER" 2>/dev/null | tail -n 10); '
    '[ -z "$live$ended" ] || qstat ${ended:+-x} -t -f $live $ended'
)
SERVER = "qstat -B -f -F json"
HARDWARE = f" && echo {NEXT_REPLY} && ".join(["pbsnodes -a -F json", "qstat -Q -f -F json", SERVER])
LIMITS = f"qstat -Q -f -F json && echo {NEXT_REPLY} && {SERVER}"
VERSION = "qsub --version"

# qstat and qdel end with these when one id of several has finished, or is unknown.
SOME_IDS_ARE_GONE = (35, 153)


def check_id(job_id: object) -> str:
    text = re.sub(r"^([0-9]+)(\[\])?(\.\S+)?_([0-9]+)$", r"\1[\4]\3", str(job_id).strip())
    if not re.fullmatch(r"[0-9]{1,12}(\[[0-9]{0,9}\])?(\.[\w.@-]+)?", text):
        raise BadInput(f"{text!r} is not a job id such as 12 or '12[3]'. List yours: labkit jobs")
    return text


def submit(script_file: str, options: Iterable[str] = ()) -> str:
    file = f"./{script_file}" if script_file[0] == "-" else script_file
    return shlex.join(["qsub", *options, file])


def _spelled_out(ids: Iterable[str]) -> str:
    """Name both 12 and 12[] for a plain number, since qstat knows an array only as 12[]."""
    return shlex.join(n for i in ids for n in ([i, f"{i}[]"] if i.isdigit() else [i]))


def queue_of(job_id: str) -> str:
    return f"qstat -t -f {_spelled_out([job_id])}"


def accounting(ids: Iterable[str]) -> str:
    return f"qstat -x -t -f {_spelled_out(ids)}"


def jobs_named(name: str) -> str:
    select = f'qselect -x -u "$USER" -N {shlex.quote(name)}'
    return f'set -f; ids=$({select}) || exit; [ -z "$ids" ] || qstat -x -t -f $ids'


def show_job(job_id: str) -> str:
    return shlex.join(["qstat", "-x", "-f", "-F", "json", job_id])


def without_json(command: str, complaint: str) -> str | None:
    """The command without -F json, if that is why it failed. PBS before 18 prints only text."""
    is_too_old = " -F json" in command and "usage:" in complaint.lower()
    return command.replace(" -F json", "") if is_too_old else None


def cancel(ids: Iterable[str]) -> str:
    return shlex.join(["qdel", *ids])


def log_patterns(script: Script, job_id: str, default_name: str) -> list[str]:
    """Shell patterns for the .o and .e files, which PBS brings back when the job has ended."""
    number, name = re.split(r"[\[.]", job_id)[0], script.request.name or default_name
    index = ".^array_index^" if script.request.array else ""
    paths = {
        key: script.options.get(option) or f"{name}.{key}{number}{index}"
        for key, option in (("o", "output"), ("e", "error"))
    }
    return _patterns(paths, script.options.get("join", ""), job_id)


def logs_in_details(details: dict[str, str], job_id: str) -> list[str]:
    """The same patterns, from the job's record in qstat -f."""
    paths = {"o": details.get("Output_Path", ""), "e": details.get("Error_Path", "")}
    return _patterns(paths, details.get("Join_Path", ""), job_id)


def _patterns(paths: dict[str, str], join: str, job_id: str) -> list[str]:
    patterns = []
    for key in {"oe": "o", "eo": "e"}.get(join, "oe"):
        path = re.sub(r"^[\w.-]+:", "", paths[key])  # the host to which it is copied
        if path.endswith("/"):
            path += job_id.replace("[]", "[^array_index^]") + {"o": ".OU", "e": ".ER"}[key]
        # Some releases garble each accented letter as ^ and one more byte.
        pieces = re.split(r"\^array_index\^|(?:\^[^ -~])+", path)
        if path:
            patterns.append(("" if path[0] == "/" else "./") + "*".join(map(shlex.quote, pieces)))
    return patterns
