"""Let a job note its own end, on a server whose job history is off, as it is by default.

Such a server forgets a job the moment that it ends. `qsub -S` names the shell that starts the
script, so we name a small program which starts that shell, and then writes a record in the form
of `qstat -f`. (`qsub -W block=true` also reports the end, but deletes the job if qsub is stopped.)
"""

import re
import shlex
from collections.abc import Iterable

from labkit.model.records import job_number

FOLDER = "~/.labkit-pbs"
NO_HISTORY = "not configured to maintain job history"

_STARTER = r"""
# labkit names this file with qsub -S, so that a job's exit status outlives the job.
trap 'stopped=yes' TERM  # PBS sends it to the script too
(exec -l "$SHELL" "$@")
status=$? ended=$? substate=92
if [ -n "$stopped" ]; then
    case $([ -f /proc/$$/fd/2 ] && tail -c 2000 /proc/$$/fd/2) in
        *"job killed: walltime"*) ended=-29 ;;
        *"job killed: mem"*) ended=-27 ;;
        *) substate=91 ;;
    esac
fi
printf '%s\n' "Job Id: $PBS_JOBID" "    Job_Name = $PBS_JOBNAME" "    queue = $PBS_QUEUE" \
    "    job_state = F" "    substate = $substate" "    Exit_status = $ended" \
    "    resources_used.walltime = $SECONDS" > "${0%/*}/$PBS_JOBID"
exit $status
"""

_PREPARE = """\
server=$(qstat -B -f) || exit
grep -q 'job_history_enable.*True' <<<"$server" && exit
shell={shell}
starter={folder}/start-$(printf %s "$shell" | tr -c A-Za-z0-9 -)
mkdir -p {folder} && find {folder} -name '[0-9]*' -mtime +30 -delete &&
    printf '#!/bin/bash\\nexport SHELL=%q%s' "$shell" {starter} >"$starter.$$" &&
    chmod 700 "$starter.$$" && mv "$starter.$$" "$starter" && echo "$starter" || true
"""


def prepare(own_shell: str | None) -> str:
    """A command that writes the program, and prints its path, if the server needs it."""
    shell = shlex.quote(own_shell) if own_shell else '"${SHELL:-/bin/bash}"'
    return _PREPARE.format(shell=shell, folder=FOLDER, starter=shlex.quote(_STARTER))


def options_in(reply: str) -> list[str]:
    """qsub's options for that path. qsub would misread one with a space, a comma or an @."""
    return ["-S", reply.strip()] if re.fullmatch(r"/[^\s,@]+\n", reply) else []


def read(ids: Iterable[str]) -> str:
    """A command that prints the records of these jobs, and of an array's tasks."""
    patterns = (f"{FOLDER}/{_file_pattern(job_id)}" for job_id in ids)
    return f"grep -hs '' {' '.join(patterns)}"


def _file_pattern(job_id: str) -> str:
    task = re.search(r"\[[0-9]+\]", job_id)
    return f"{job_number(job_id)}{shlex.quote(task[0]) if task else '[.[]'}*"


def note_deleted(ids: Iterable[str]) -> str:
    """A command that writes the records of deleted jobs. One that never started cannot."""
    record = r"'Job Id: %s\n    job_state = F\n    substate = 91\n'"
    return (
        f"for id in {shlex.join(ids)}; do "
        f'(set -C; printf {record} "$id" > {FOLDER}/"$id") 2>/dev/null; done; true'
    )
