"""Run a command on the site at most once, even if the SSH connection drops and it is sent again.

Each command gets a token, and a folder of that name on the site. Only the try that makes the folder
runs the command. It saves the reply there, and any later try reads that.
"""

import hashlib
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from labkit.connection.shell import Reply
from labkit.errors import LabkitError, SiteUnreachable
from labkit.files.folders import labkit_home
from labkit.files.whole_writes import write_whole

PAUSES = (0, 1, 3)  # before each try
NO_RESULT = 253

_AT_MOST_ONCE = """\
receipt=.labkit/{token}
mkdir -p .labkit || exit 1
if mkdir "$receipt" 2>/dev/null; then
    # On a full disk, stop here rather than make a job whose id cannot be written down.
    echo >"$receipt/new" || {{ rm -rf "$receipt"; exit 1; }}
    (trap '' HUP PIPE; {{ {command}
     }} >"$receipt/out" 2>"$receipt/err"
     echo $? >"$receipt/new" && mv "$receipt/new" "$receipt/status") >/dev/null 2>&1 &
    wait $!
    find .labkit -mindepth 1 -maxdepth 1 -mtime +30 -exec rm -rf {{}} +
fi
[ -d "$receipt" ] || {{ mkdir "$receipt"; exit 1; }}
for _ in {{1..300}}; do [ -f "$receipt/status" ] && break; sleep 0.2; done
[ -f "$receipt/status" ] || exit {no_result}
cat "$receipt/out"; cat "$receipt/err" >&2; exit "$(cat "$receipt/status")"
"""


class MaybeSubmitted(SiteUnreachable):
    """The connection dropped, and it is not yet known whether the command ran."""


def run_once(run: Callable[[str], Reply], command: str, what: str) -> Reply:
    """Run `command` through `run`, and try again if the connection drops.

    `what` describes the submission. If every try fails, a later call with the same `what` uses the
    same token, and so finds the first job instead of making a second.
    """
    note = labkit_home() / "unanswered" / hashlib.sha256(ascii(what).encode()).hexdigest()[:32]
    token = _take(note) or secrets.token_hex(8)
    try:
        reply = _keep_trying(
            run, _AT_MOST_ONCE.format(token=token, command=command, no_result=NO_RESULT)
        )
    except (SiteUnreachable, KeyboardInterrupt):
        with suppress(LabkitError):
            write_whole(note, token)
        raise
    if reply.exit_code == NO_RESULT:
        raise SiteUnreachable(
            f"`{command}` was started, and has not answered. Before you submit again, see whether "
            "the job exists: labkit jobs --all"
        )
    return reply


def _keep_trying(run: Callable[[str], Reply], script: str) -> Reply:
    for pause in PAUSES:
        time.sleep(pause)
        try:
            return run(script)
        except SiteUnreachable as error:
            last = error
    raise MaybeSubmitted(
        f"{last}\nThe job may have been submitted. When the site answers again, submit the same "
        "script: labkit then finds that job, and does not make a second."
    ) from last


def _take(note: Path) -> str | None:
    try:
        token = note.read_text()
        note.unlink()
    except FileNotFoundError:
        return None
    return token if token.isalnum() else None
